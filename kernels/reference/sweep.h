/* Measures one case at each of its sizes and prints the points. Main thread only. */
#ifndef MEMTRACE_KERNELS_REFERENCE_SWEEP_H
#define MEMTRACE_KERNELS_REFERENCE_SWEEP_H

#include "kernels/reference/cases.h"

/* Measures doubtful points again. Leaves out large sizes and further attempts that would end after
 * `deadline_ns`. With `traced`, takes only the sizes at which the tracer's cost shows. */
void mt_sweep(const mt_case *row, const mt_buffers *buffers, bool traced, uint64_t deadline_ns);

#endif
