/* The calls whose signatures differ between CUDA 12 and 13. */
#include "tests/standin/runtime/by_list.h"

/* Callback ids never change, but each toolkit's header has its own names for these, or none. */
#if STANDIN_ABI >= 13
enum {
    ADVISE_ID = 448,
    PREFETCH_ID = 449,
    BATCH_ID = 509,
    BATCH_3D_ID = 511
};
#define LOCATION ((CUmemLocation){(CUmemLocationType)location.type, .id = location.id})
#else
enum {
    ADVISE_ID = CUPTI_RUNTIME_TRACE_CBID_cudaMemAdvise_v8000,
    PREFETCH_ID = CUPTI_RUNTIME_TRACE_CBID_cudaMemPrefetchAsync_v8000,
    BATCH_ID = CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyBatchAsync_v12080,
    BATCH_3D_ID = CUPTI_RUNTIME_TRACE_CBID_cudaMemcpy3DBatchAsync_v12080,
};
#define LOCATION                                                                                   \
    ((CUmemLocation){device == cudaCpuDeviceId ? CU_MEM_LOCATION_TYPE_HOST                         \
                                               : CU_MEM_LOCATION_TYPE_DEVICE,                      \
                     .id = device})
#endif

static CUresult copy_batch(void **dsts, void **srcs, size_t *sizes, size_t count,
                           standin_queue queue)
{
    bool per_thread = queue.per_thread;
    return TWIN(cuMemcpyBatchAsync)((CUdeviceptr *)dsts, (CUdeviceptr *)srcs, sizes, count, NULL,
                                    NULL, 0,
#if CUDA_VERSION < 13000
                                    NULL,
#endif
                                    queue.stream);
}

/* Operands are pointers, so an element is a byte. */
static CUresult copy_batch_3d(const struct cudaMemcpy3DBatchOp *ops, size_t count,
                              standin_queue queue)
{
    for (const struct cudaMemcpy3DBatchOp *op = ops; op < ops + count; op++)
        standin_copy_box(op->dst.op.ptr.ptr, op->src.op.ptr.ptr, op->extent.width,
                         op->extent.height * op->extent.depth, queue);
    return CUDA_SUCCESS;
}

/* clang-format off */
CHANGED(changed_advise, "cudaMemAdvise", ADVISE_ID, false, ADVISE_PARAMETERS,
        DRIVER(cuMemAdvise_v2)((CUdeviceptr)devPtr, count, (CUmem_advise)advice, LOCATION))
CHANGED_TWINS(changed_prefetch, "cudaMemPrefetchAsync", PREFETCH_ID, PREFETCH_PARAMETERS,
              TWIN(cuMemPrefetchAsync_v2)((CUdeviceptr)devPtr, count, LOCATION, 0, stream))
CHANGED_TWINS(changed_batch, "cudaMemcpyBatchAsync", BATCH_ID, BATCH_PARAMETERS,
              copy_batch(dsts, srcs, sizes, count, ASYNC))
CHANGED_TWINS(changed_batch_3d, "cudaMemcpy3DBatchAsync", BATCH_3D_ID, BATCH_3D_PARAMETERS,
              copy_batch_3d(opList, numOps, ASYNC))
/* clang-format on */
