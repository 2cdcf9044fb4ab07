/* How long at least one of many intervals was open within any stretch of time, in bounded memory.
 * Past some thousands of separate intervals it keeps evenly spaced sums, and interpolates between
 * them. One thread at a time. */
#ifndef MEMTRACE_REPORT_ANALYSIS_BUSY_H
#define MEMTRACE_REPORT_ANALYSIS_BUSY_H

#include "report/containers.h"

typedef struct {
    uint64_t at_ns;
    uint64_t busy_ns; /* before then */
} mt_busy_point;

/* Zeroed at first. The caller frees `points.items`. */
typedef struct {
    MT_ARRAY(mt_busy_point) points;
    mt_busy_point last;
    uint64_t spacing_ns; /* the least between points */
    uint64_t due_ns;     /* of the next point */
} mt_busy;

/* Intervals must come in order of start. */
void mt_busy_add(mt_busy *busy, uint64_t start_ns, uint64_t end_ns);

double mt_busy_between_ns(const mt_busy *busy, uint64_t from_ns, uint64_t to_ns);

#endif
