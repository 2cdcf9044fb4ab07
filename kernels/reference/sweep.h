/* Measures one case at each of its sizes and prints the points. Main thread only.
 *
 * A point is the median of 3 to 11 samples, and its spread is their interquartile range. A
 * sample repeats the operation until it is long enough to time. Large async pinned copies are
 * queued back to back instead, and each is a sample, timed by events. An unsteady point is
 * measured up to twice more, as time allows. On a slow machine the sweep stops at smaller sizes.
 * Wrong data in a target ends the calibration. */
#ifndef MEMTRACE_KERNELS_REFERENCE_SWEEP_H
#define MEMTRACE_KERNELS_REFERENCE_SWEEP_H

#include "kernels/reference/cases.h"

/* Measures doubtful points again. Leaves out large sizes and further attempts that would end after
 * `deadline_ns`. With `traced`, takes only the sizes at which the tracer's cost shows. */
void mt_sweep(const mt_case *row, const mt_buffers *buffers, bool traced, uint64_t deadline_ns);

#endif
