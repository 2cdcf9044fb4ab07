/* The runtime calls of CUDA 13.1 and 13.2. Older headers lack them, so they are declared as in
 * changed.h. An execution context is a CUcontext here. */
#ifndef MEMTRACE_TESTS_STANDIN_RECENT_H
#define MEMTRACE_TESTS_STANDIN_RECENT_H

#include "tests/standin/changed.h"

/* clang-format off */
#define COPY_WITH_PARAMETERS(X, LAST)                                                              \
    X(void *, dst) X(const void *, src) X(size_t, size) X(struct cudaMemcpyAttributes *, attr)     \
    LAST(cudaStream_t, stream)
#define COPY_3D_WITH_PARAMETERS(X, LAST)                                                           \
    X(struct cudaMemcpy3DBatchOp *, op) X(unsigned long long, flags) LAST(cudaStream_t, stream)
#define HOST_FUNCTION_PARAMETERS(X, LAST)                                                          \
    X(cudaStream_t, stream) X(cudaHostFn_t, fn) X(void *, userData) LAST(unsigned, syncMode)
#define CONTEXT_STREAM_PARAMETERS(X, LAST)                                                         \
    X(cudaStream_t *, phStream) X(void *, ctx) X(unsigned, flags) LAST(int, priority)
#define CONTEXT_PARAMETERS(X, LAST) LAST(void *, ctx)
#define CONTEXT_EVENT_PARAMETERS(X, LAST) X(void *, ctx) LAST(cudaEvent_t, event)

DECLARE_CHANGED(recent_copy, "cudaMemcpyWithAttributesAsync" CHANGED_SUFFIX, COPY_WITH_PARAMETERS);
DECLARE_CHANGED(recent_copy_3d, "cudaMemcpy3DWithAttributesAsync" CHANGED_SUFFIX,
                COPY_3D_WITH_PARAMETERS);
DECLARE_CHANGED(recent_host_function, "cudaLaunchHostFunc_v2" CHANGED_SUFFIX,
                HOST_FUNCTION_PARAMETERS);
DECLARE_CHANGED(recent_stream, "cudaExecutionCtxStreamCreate", CONTEXT_STREAM_PARAMETERS);
DECLARE_CHANGED(recent_synchronize, "cudaExecutionCtxSynchronize", CONTEXT_PARAMETERS);
DECLARE_CHANGED(recent_record, "cudaExecutionCtxRecordEvent", CONTEXT_EVENT_PARAMETERS);
DECLARE_CHANGED(recent_wait, "cudaExecutionCtxWaitEvent", CONTEXT_EVENT_PARAMETERS);
/* clang-format on */

#endif
