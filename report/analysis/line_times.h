/* Adds up the time that samples place at each Python line. A line is given as its origin: see
 * report/symbols/sites.h. One thread at a time. */
#ifndef MEMTRACE_REPORT_ANALYSIS_LINE_TIMES_H
#define MEMTRACE_REPORT_ANALYSIS_LINE_TIMES_H

#include "report/containers.h"

typedef struct {
    size_t origin;
    uint64_t ns;
} mt_line_time;

/* A zeroed one is empty, and setting `lines.count` to 0 empties it again. */
typedef struct {
    MT_ARRAY(mt_line_time) lines;
    MT_ARRAY(size_t) positions; /* by origin: where in `lines` it was last put */
} mt_line_times;

void mt_line_times_add(mt_line_times *times, size_t origin, uint64_t ns);
uint64_t mt_line_times_get(const mt_line_times *times, size_t origin);
void mt_line_times_release(mt_line_times *times);

#endif
