/* The trace that an earlier run left under the name given to `memtrace run -o`. The tracer replaces
 * it, but only if the program gets as far as CUDA. Main thread only. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_EARLIER_H
#define MEMTRACE_TOOLS_MEMTRACE_EARLIER_H

#include "trace/reader.h"

typedef struct {
    char *path; /* NULL if there is no such trace; the caller frees it */
    mt_file_header header;
} mt_earlier_trace;

/* Before the run. `output` is a value of MEMTRACE_OUTPUT, or NULL. */
mt_earlier_trace mt_find_earlier_trace(const char *output);

/* After the run. If the trace is still there, moves it to a new folder beside it, and says so. */
void mt_retire_earlier_trace(const mt_earlier_trace *earlier);

#endif
