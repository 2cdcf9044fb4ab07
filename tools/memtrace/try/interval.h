/* The mean of a series, and Student's confidence interval for it. Any thread. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_TRY_INTERVAL_H
#define MEMTRACE_TOOLS_MEMTRACE_TRY_INTERVAL_H

#include <stddef.h>

/* A zeroed series is empty. */
typedef struct {
    size_t count;
    double mean;
    double squares; /* the sum of the squared distances from the mean */
} mt_series;

void mt_series_add(mt_series *series, double value);

/* The value that Student's t exceeds with the probability `tail`, which is under 0.5. */
double mt_student_quantile(size_t degrees, double tail);

/* The true mean is more than this below the series' with the probability `tail`, and likewise
 * above. The series needs two values. */
double mt_series_half_width(const mt_series *series, double tail);

#endif
