/* What the machine is, and whether anything else is using its GPU. Main thread only. */
#ifndef MEMTRACE_KERNELS_REFERENCE_MACHINE_H
#define MEMTRACE_KERNELS_REFERENCE_MACHINE_H

#include "kernels/reference/buffers.h"

/* Prints the GPU, the CPU, the driver, the link under load, and `busy` if the link is in use. */
void mt_describe_machine(const mt_buffers *buffers);

/* The share of `duration_ns` for which other programs had the GPU. */
double mt_share_of_others(const mt_buffers *buffers, uint64_t duration_ns);

#endif
