/* What every CUDA program here shares: a failed call ends the program with its line. C or CUDA. */
#ifndef MEMTRACE_KERNELS_CHECK_H
#define MEMTRACE_KERNELS_CHECK_H

#include <cuda_runtime_api.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

#define CHECK(call) mt_check((call), #call, __FILE__, __LINE__)
#define REQUIRE(condition) mt_require((condition), #condition, __FILE__, __LINE__)

static inline void mt_check(cudaError_t result, const char *call, const char *file, int line)
{
    if (result != cudaSuccess) {
        fprintf(stderr, "%s:%d: %s: %s\n", file, line, call, cudaGetErrorString(result));
        exit(1);
    }
}

static inline void mt_require(int holds, const char *condition, const char *file, int line)
{
    if (!holds) {
        fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
        exit(1);
    }
}

static inline uint64_t mt_clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* cudaMemPrefetchAsync on the default stream, to a device or to cudaCpuDeviceId. Its signature
 * changed in CUDA 13. */
static inline cudaError_t mt_prefetch(const void *data, size_t bytes, int device)
{
#if CUDART_VERSION >= 13000
    struct cudaMemLocation location = {cudaMemLocationTypeDevice, device};
    if (device == cudaCpuDeviceId)
        location.type = cudaMemLocationTypeHost;
    return cudaMemPrefetchAsync(data, bytes, location, 0, 0);
#else
    return cudaMemPrefetchAsync(data, bytes, device, 0);
#endif
}

#endif
