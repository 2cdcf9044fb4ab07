/* The kernel of the random mix: stir.cu on a GPU, and stir_standin.c without one. */
#ifndef MEMTRACE_TESTS_BOOST_PROGRAMS_STIR_H
#define MEMTRACE_TESTS_BOOST_PROGRAMS_STIR_H

#include "kernels/check.h"

/* Queues work that changes the bytes, so that work out of order changes a checksum. */
#ifdef __cplusplus
extern "C"
#endif
    cudaError_t
    stir(char *data, size_t bytes, unsigned salt, cudaStream_t stream);

#endif
