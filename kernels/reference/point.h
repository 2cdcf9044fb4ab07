/* Turns the samples of one size into a point, and says when it has to be measured again. Knows no
 * CUDA. The caller owns each point. */
#ifndef MEMTRACE_KERNELS_REFERENCE_POINT_H
#define MEMTRACE_KERNELS_REFERENCE_POINT_H

#include <stdbool.h>
#include <stddef.h>

enum {
    MT_MAX_SAMPLES = 11, /* in one attempt */
    MT_MAX_ATTEMPTS = 3,
};

/* Starts zeroed, but for its size. */
typedef struct {
    size_t bytes;
    double median_ns;
    double spread_ns; /* the interquartile range */
    unsigned attempts;
    size_t count;
    double samples_ns[MT_MAX_ATTEMPTS * MT_MAX_SAMPLES]; /* those that count, sorted */
} mt_point;

/* Adds an attempt of 1 to MT_MAX_SAMPLES samples. A steady one replaces those before it, unless it
 * is clearly slower than they were. Any other is pooled with them. */
void mt_point_add_attempt(mt_point *point, const double *samples_ns, size_t count);

/* Whether a point of a curve, whose sizes rise, should have another attempt: its spread is wide,
 * or the curve is `link_bound` and a smaller size reached a clearly higher rate. */
bool mt_point_is_in_doubt(const mt_point *curve, size_t index, bool link_bound);

#endif
