/* The runtime calls whose signatures differ between CUDA 12 and 13, as STANDIN_ABI has them. One
 * toolkit's headers declare only its own, so these have other names in C than in the library. */
#ifndef MEMTRACE_TESTS_STANDIN_CHANGED_H
#define MEMTRACE_TESTS_STANDIN_CHANGED_H

#include <cuda_runtime_api.h>

/* Each list gives the parameters of a call, and the members of CUPTI's struct for it. */
/* clang-format off */
#if STANDIN_ABI >= 13
#define PREFETCH_PARAMETERS(X, LAST)                                                               \
    X(const void *, devPtr) X(size_t, count) X(struct cudaMemLocation, location)                   \
    X(unsigned, flags) LAST(cudaStream_t, stream)
#define ADVISE_PARAMETERS(X, LAST)                                                                 \
    X(const void *, devPtr) X(size_t, count) X(enum cudaMemoryAdvise, advice)                      \
    LAST(struct cudaMemLocation, location)
#define FAIL_INDEX(X)
#else
#define PREFETCH_PARAMETERS(X, LAST)                                                               \
    X(const void *, devPtr) X(size_t, count) X(int, device) LAST(cudaStream_t, stream)
#define ADVISE_PARAMETERS(X, LAST)                                                                 \
    X(const void *, devPtr) X(size_t, count) X(enum cudaMemoryAdvise, advice) LAST(int, device)
#define FAIL_INDEX(X) X(size_t *, failIdx)
#endif

#define BATCH_PARAMETERS(X, LAST)                                                                  \
    X(void **, dsts) X(void **, srcs) X(size_t *, sizes) X(size_t, count)                          \
    X(struct cudaMemcpyAttributes *, attrs) X(size_t *, attrsIdxs) X(size_t, numAttrs)             \
    FAIL_INDEX(X) LAST(cudaStream_t, stream)
#define BATCH_3D_PARAMETERS(X, LAST)                                                               \
    X(size_t, numOps) X(struct cudaMemcpy3DBatchOp *, opList) FAIL_INDEX(X)                        \
    X(unsigned long long, flags) LAST(cudaStream_t, stream)

#define AS_PARAMETER(type, name) type name,
#define AS_LAST_PARAMETER(type, name) type name

#define DECLARE_CHANGED(name, symbol, LIST)                                                        \
    cudaError_t name(LIST(AS_PARAMETER, AS_LAST_PARAMETER)) __asm__(symbol)

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define CHANGED_SUFFIX "_ptsz"
#else
#define CHANGED_SUFFIX ""
#endif

DECLARE_CHANGED(changed_prefetch, "cudaMemPrefetchAsync" CHANGED_SUFFIX, PREFETCH_PARAMETERS);
DECLARE_CHANGED(changed_advise, "cudaMemAdvise", ADVISE_PARAMETERS);
DECLARE_CHANGED(changed_batch, "cudaMemcpyBatchAsync" CHANGED_SUFFIX, BATCH_PARAMETERS);
DECLARE_CHANGED(changed_batch_3d, "cudaMemcpy3DBatchAsync" CHANGED_SUFFIX, BATCH_3D_PARAMETERS);
/* clang-format on */

#endif
