/* The events of one chunk, in order of start time. They are decoded a piece at a time, because a
 * whole chunk's take megabytes, and would have left the CPU's cache before they were used.
 *
 * One thread at a time. The trace outlives the cursor. */
#ifndef MEMTRACE_TRACE_CURSOR_H
#define MEMTRACE_TRACE_CURSOR_H

#include "trace/reader.h"

typedef struct mt_cursor mt_cursor;

/* Copies the chunk's records. NULL if out of memory. The caller frees the cursor with free. */
mt_cursor *mt_cursor_new(const mt_trace *trace, const mt_chunk_header *chunk,
                         const uint8_t *records);

/* Valid until the next call; only the fields of its type may be read. NULL at the end. */
const mt_event *mt_cursor_next(mt_cursor *cursor);

/* At the end: false if the events stopped at a malformed record. */
bool mt_cursor_was_whole(const mt_cursor *cursor);

/* The memory that it takes. */
size_t mt_cursor_bytes(const mt_cursor *cursor);

#endif
