/* The calls of CUDA 13.1 and 13.2. */
#include "tests/standin/recent.h"

#include "tests/standin/runtime/by_list.h"

#if STANDIN_ABI >= 13
/* clang-format off */
CHANGED_TWINS(recent_copy, "cudaMemcpyWithAttributesAsync", 554, COPY_WITH_PARAMETERS,
              TWIN(cuMemcpyAsync)((CUdeviceptr)dst, (CUdeviceptr)src, size, stream))
CHANGED_TWINS(recent_copy_3d, "cudaMemcpy3DWithAttributesAsync", 556, COPY_3D_WITH_PARAMETERS,
              standin_copy_box(op->dst.op.ptr.ptr, op->src.op.ptr.ptr, op->extent.width,
                               op->extent.height * op->extent.depth, ASYNC))
CHANGED_TWINS(recent_host_function, "cudaLaunchHostFunc_v2", 550, HOST_FUNCTION_PARAMETERS,
              TWIN(cuLaunchHostFunc)(stream, fn, userData))
CHANGED(recent_stream, "cudaExecutionCtxStreamCreate", 533, false, CONTEXT_STREAM_PARAMETERS,
        DRIVER(cuStreamCreate)(phStream, flags))
CHANGED(recent_synchronize, "cudaExecutionCtxSynchronize", 534, false, CONTEXT_PARAMETERS,
        DRIVER(cuCtxSynchronize)())
CHANGED(recent_record, "cudaExecutionCtxRecordEvent", 543, false, CONTEXT_EVENT_PARAMETERS,
        DRIVER(cuCtxRecordEvent)(ctx, event))
CHANGED(recent_wait, "cudaExecutionCtxWaitEvent", 544, false, CONTEXT_EVENT_PARAMETERS,
        DRIVER(cuCtxWaitEvent)(ctx, event))
/* clang-format on */
#endif
