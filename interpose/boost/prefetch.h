/* The remedy prefetch: managed memory that is mostly on the host is sent to the device before a
 * kernel whose arguments point into it. Any thread.
 *
 * It needs a driver of CUDA 12.4. It leaves alone small allocations, memory that the program
 * prefetches or advises itself, launches inside graphs, processes with several contexts, and
 * allocations that together exceed half of the card. */
#ifndef MEMTRACE_INTERPOSE_BOOST_PREFETCH_H
#define MEMTRACE_INTERPOSE_BOOST_PREFETCH_H

#include "interpose/boost/driver.h"

/* Notes managed memory that the driver has just given out. */
void boost_prefetch_follow(CUdeviceptr address, size_t bytes, unsigned flags);

/* The allocation that holds this address is being freed, or the program places it itself. */
void boost_prefetch_forget(CUdeviceptr address);

/* Called before a launch. `values` points to each of the kernel's arguments, or is NULL. */
void boost_prefetch_for(CUfunction kernel, void **values, CUstream stream);

#endif
