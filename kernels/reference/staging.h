/* The one-time cost of libmemtrace-boost.so's staging. Main thread only. */
#ifndef MEMTRACE_KERNELS_REFERENCE_STAGING_H
#define MEMTRACE_KERNELS_REFERENCE_STAGING_H

#include "kernels/reference/buffers.h"

/* Whether the library is loaded, with staging on. */
bool mt_staging_is_active(void);

/* Prints the curve boost.setup. A process pays that once, so no large pageable copy may precede. */
void mt_measure_staging_setup(const mt_buffers *buffers);

#endif
