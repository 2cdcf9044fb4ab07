/* A test program's own count of its transfers, which the trace must match. One thread. */
#ifndef MEMTRACE_TESTS_GPU_PROGRAMS_TALLY_H
#define MEMTRACE_TESTS_GPU_PROGRAMS_TALLY_H

#include <stdio.h>

/* `route` is the direction, the source's kind and the destination's, as a report names them. */
static inline void tally(const char *route, size_t bytes)
{
    printf("copy %s %zu\n", route, bytes);
}

#endif
