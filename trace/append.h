/* Adds definitions to a trace whose process has ended. Any thread. */
#ifndef MEMTRACE_TRACE_APPEND_H
#define MEMTRACE_TRACE_APPEND_H

#include "trace/reader.h"

/* Each definition must fit in a chunk. On failure the file is as it was. `trace` itself does not
 * change: open the file again to see the additions. */
bool mt_trace_append(const mt_trace *trace, const mt_definition *definitions, size_t count,
                     mt_error *error);

/* Whether a process is still writing the trace that is open as `fd`. If not, `fd` may hold a lock
 * until it is closed. */
bool mt_trace_has_writer(int fd, const mt_file_header *header);

#endif
