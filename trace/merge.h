/* The events of a trace as one stream, in order of start time. Only chunks whose time ranges
 * overlap the current time are in memory. One thread at a time; the trace outlives the stream. */
#ifndef MEMTRACE_TRACE_MERGE_H
#define MEMTRACE_TRACE_MERGE_H

#include "trace/reader.h"

typedef struct mt_merge mt_merge;

mt_merge *mt_merge_open(mt_trace *trace, mt_error *error);

/* The next event, valid until the next call; only the fields of its type may be read. NULL at the
 * end, and on failure. Damaged chunks are left out and counted in the trace. */
const mt_event *mt_merge_next(mt_merge *merge);

/* Bytes of records read so far, out of the trace's event_bytes. */
uint64_t mt_merge_progress_bytes(const mt_merge *merge);

/* False if the stream stopped early. */
bool mt_merge_close(mt_merge *merge, mt_error *error);

#endif
