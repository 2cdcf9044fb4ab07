/* Copies and memsets. Whatever is not linear reaches the driver as a 3D copy. */
#include "tests/standin/runtime/runtime.h"

static CUresult copy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                     standin_queue queue)
{
    bool per_thread = queue.per_thread;
    CUdeviceptr dst = (CUdeviceptr)to;
    CUdeviceptr src = (CUdeviceptr)from;
    if (kind == cudaMemcpyHostToDevice)
        return queue.async ? TWIN(cuMemcpyHtoDAsync_v2)(dst, from, bytes, queue.stream)
                           : TWIN(cuMemcpyHtoD_v2)(dst, from, bytes);
    if (kind == cudaMemcpyDeviceToHost)
        return queue.async ? TWIN(cuMemcpyDtoHAsync_v2)(to, src, bytes, queue.stream)
                           : TWIN(cuMemcpyDtoH_v2)(to, src, bytes);
    if (kind == cudaMemcpyDeviceToDevice)
        return queue.async ? TWIN(cuMemcpyDtoDAsync_v2)(dst, src, bytes, queue.stream)
                           : TWIN(cuMemcpyDtoD_v2)(dst, src, bytes);
    return queue.async ? TWIN(cuMemcpyAsync)(dst, src, bytes, queue.stream)
                       : TWIN(cuMemcpy)(dst, src, bytes);
}

/* The stand-in driver knows an array by its handle, as it knows other memory by its address. */
static CUDA_MEMCPY3D box_of(const void *dst, const void *src, size_t width_bytes, size_t rows)
{
    return (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .srcDevice = (CUdeviceptr)src,
                           .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .dstDevice = (CUdeviceptr)dst,
                           .WidthInBytes = width_bytes,
                           .Height = rows,
                           .Depth = 1};
}

static CUresult add_node(cudaGraphNode_t *node, cudaGraph_t graph, const void *dst, const void *src,
                         size_t bytes)
{
    CUDA_MEMCPY3D box = box_of(dst, src, bytes, 1);
    return DRIVER(cuGraphAddMemcpyNode)(node, graph, NULL, 0, &box, NULL);
}

CUresult standin_copy_box(const void *dst, const void *src, size_t width_bytes, size_t rows,
                          standin_queue queue)
{
    bool per_thread = queue.per_thread;
    CUDA_MEMCPY3D box = box_of(dst, src, width_bytes, rows);
    return queue.async ? TWIN(cuMemcpy3DAsync_v2)(&box, queue.stream) : TWIN(cuMemcpy3D_v2)(&box);
}

static CUresult copy_2d(void *dst, size_t dst_pitch, const void *src, size_t src_pitch,
                        size_t width_bytes, size_t rows, standin_queue queue)
{
    bool per_thread = queue.per_thread;
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .srcDevice = (CUdeviceptr)src,
                          .srcPitch = src_pitch,
                          .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .dstDevice = (CUdeviceptr)dst,
                          .dstPitch = dst_pitch,
                          .WidthInBytes = width_bytes,
                          .Height = rows};
    return queue.async ? TWIN(cuMemcpy2DAsync_v2)(&copy, queue.stream) : TWIN(cuMemcpy2D_v2)(&copy);
}

/* With an array on either side, the extent counts its elements, not bytes. */
static CUresult copy_3d(cudaArray_t dst_array, const void *dst, cudaArray_t src_array,
                        const void *src, struct cudaExtent extent, standin_queue queue)
{
    size_t element_bytes = 1;
    if (dst_array || src_array) {
        CUDA_ARRAY3D_DESCRIPTOR shape = {0};
        DRIVER(cuArray3DGetDescriptor_v2)(&shape, (CUarray)(dst_array ? dst_array : src_array));
        element_bytes = 4 * (size_t)shape.NumChannels;
    }
    return standin_copy_box(dst_array ? dst_array : dst, src_array ? src_array : src,
                            extent.width * element_bytes, extent.height * extent.depth, queue);
}

#define COPY_3D(p, queue)                                                                          \
    ((p) ? copy_3d((p)->dstArray, (p)->dstPtr.ptr, (p)->srcArray, (p)->srcPtr.ptr, (p)->extent,    \
                   queue)                                                                          \
         : CUDA_ERROR_INVALID_VALUE)

static CUresult set(void *dst, size_t bytes, standin_queue queue)
{
    bool per_thread = queue.per_thread;
    return queue.async ? TWIN(cuMemsetD8Async)((CUdeviceptr)dst, 0, bytes, queue.stream)
                       : TWIN(cuMemsetD8_v2)((CUdeviceptr)dst, 0, bytes);
}

static void *symbol_at(const void *symbol, size_t offset)
{
    return standin_pointer(standin_symbol_address(symbol) + offset);
}

/* clang-format off */

/* The blocking and async forms of a call, with their twins. `work` may use `queue`. */
#define BLOCKING_FORMS(name, version, signature, arguments, work)                                  \
    TWINS(name, version, _ptds, v7000, signature, arguments,                                       \
          __extension__({ standin_queue queue = BLOCKING; work; }))
#define ALL_FORMS(name, version, signature, arguments, work)                                       \
    BLOCKING_FORMS(name, version, signature, arguments, work)                                      \
    TWINS(name##Async, version, _ptsz, v7000, (STANDIN_UNPACK signature, cudaStream_t stream),     \
          (STANDIN_UNPACK arguments, stream),                                                      \
          __extension__({ standin_queue queue = ASYNC; work; }))

ALL_FORMS(cudaMemcpy, v3020, (void *dst, const void *src, size_t count, enum cudaMemcpyKind kind),
          (dst, src, count, kind), copy(dst, src, count, kind, queue))
ALL_FORMS(cudaMemcpyToSymbol, v3020,
          (const void *symbol, const void *src, size_t count, size_t offset,
           enum cudaMemcpyKind kind),
          (symbol, src, count, offset, kind),
          copy(symbol_at(symbol, offset), src, count, kind, queue))
ALL_FORMS(cudaMemcpyFromSymbol, v3020,
          (void *dst, const void *symbol, size_t count, size_t offset, enum cudaMemcpyKind kind),
          (dst, symbol, count, offset, kind),
          copy(dst, symbol_at(symbol, offset), count, kind, queue))
ALL_FORMS(cudaMemcpy2D, v3020,
          (void *dst, size_t dpitch, const void *src, size_t spitch, size_t width, size_t height,
           enum cudaMemcpyKind kind),
          (dst, dpitch, src, spitch, width, height, kind),
          copy_2d(dst, dpitch, src, spitch, width, height, queue))
ALL_FORMS(cudaMemcpy3D, v3020, (const struct cudaMemcpy3DParms *p), (p), COPY_3D(p, queue))
ALL_FORMS(cudaMemcpy3DPeer, v4000, (const struct cudaMemcpy3DPeerParms *p), (p), COPY_3D(p, queue))

ALL_FORMS(cudaMemcpyToArray, v3020,
          (cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src, size_t count,
           enum cudaMemcpyKind kind),
          (dst, wOffset, hOffset, src, count, kind), standin_copy_box(dst, src, count, 1, queue))
ALL_FORMS(cudaMemcpyFromArray, v3020,
          (void *dst, cudaArray_const_t src, size_t wOffset, size_t hOffset, size_t count,
           enum cudaMemcpyKind kind),
          (dst, src, wOffset, hOffset, count, kind), standin_copy_box(dst, src, count, 1, queue))
ALL_FORMS(cudaMemcpy2DToArray, v3020,
          (cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src, size_t spitch,
           size_t width, size_t height, enum cudaMemcpyKind kind),
          (dst, wOffset, hOffset, src, spitch, width, height, kind),
          standin_copy_box(dst, src, width, height, queue))
ALL_FORMS(cudaMemcpy2DFromArray, v3020,
          (void *dst, size_t dpitch, cudaArray_const_t src, size_t wOffset, size_t hOffset,
           size_t width, size_t height, enum cudaMemcpyKind kind),
          (dst, dpitch, src, wOffset, hOffset, width, height, kind),
          standin_copy_box(dst, src, width, height, queue))
BLOCKING_FORMS(cudaMemcpyArrayToArray, v3020,
               (cudaArray_t dst, size_t wOffsetDst, size_t hOffsetDst, cudaArray_const_t src,
                size_t wOffsetSrc, size_t hOffsetSrc, size_t count, enum cudaMemcpyKind kind),
               (dst, wOffsetDst, hOffsetDst, src, wOffsetSrc, hOffsetSrc, count, kind),
               standin_copy_box(dst, src, count, 1, queue))
BLOCKING_FORMS(cudaMemcpy2DArrayToArray, v3020,
               (cudaArray_t dst, size_t wOffsetDst, size_t hOffsetDst, cudaArray_const_t src,
                size_t wOffsetSrc, size_t hOffsetSrc, size_t width, size_t height,
                enum cudaMemcpyKind kind),
               (dst, wOffsetDst, hOffsetDst, src, wOffsetSrc, hOffsetSrc, width, height, kind),
               standin_copy_box(dst, src, width, height, queue))

API(cudaMemcpyPeer, v4000, (void *dst, int dstDevice, const void *src, int srcDevice, size_t count),
    (dst, dstDevice, src, srcDevice, count), copy(dst, src, count, cudaMemcpyDefault, BLOCKING))
API(cudaMemcpyPeerAsync, v4000,
    (void *dst, int dstDevice, const void *src, int srcDevice, size_t count, cudaStream_t stream),
    (dst, dstDevice, src, srcDevice, count, stream), copy(dst, src, count, cudaMemcpyDefault, ASYNC))

#define ADDS_NODE(name, version, signature, arguments, dst, src, bytes)                            \
    API(name, version,                                                                             \
        (cudaGraphNode_t *pGraphNode, cudaGraph_t graph, const cudaGraphNode_t *pDependencies,     \
         size_t numDependencies, STANDIN_UNPACK signature),                                        \
        (pGraphNode, graph, pDependencies, numDependencies, STANDIN_UNPACK arguments),             \
        add_node(pGraphNode, graph, dst, src, bytes))

ADDS_NODE(cudaGraphAddMemcpyNode, v10000, (const struct cudaMemcpy3DParms *pCopyParams),
          (pCopyParams), pCopyParams->dstPtr.ptr, pCopyParams->srcPtr.ptr,
          pCopyParams->extent.width * pCopyParams->extent.height * pCopyParams->extent.depth)
ADDS_NODE(cudaGraphAddMemcpyNode1D, v11010,
          (void *dst, const void *src, size_t count, enum cudaMemcpyKind kind),
          (dst, src, count, kind), dst, src, count)
ADDS_NODE(cudaGraphAddMemcpyNodeToSymbol, v11010,
          (const void *symbol, const void *src, size_t count, size_t offset,
           enum cudaMemcpyKind kind),
          (symbol, src, count, offset, kind), symbol_at(symbol, offset), src, count)
ADDS_NODE(cudaGraphAddMemcpyNodeFromSymbol, v11010,
          (void *dst, const void *symbol, size_t count, size_t offset, enum cudaMemcpyKind kind),
          (dst, symbol, count, offset, kind), dst, symbol_at(symbol, offset), count)

ALL_FORMS(cudaMemset, v3020, (void *devPtr, int value, size_t count), (devPtr, value, count),
          set(devPtr, count, queue))
ALL_FORMS(cudaMemset2D, v3020, (void *devPtr, size_t pitch, int value, size_t width, size_t height),
          (devPtr, pitch, value, width, height), set(devPtr, width * height, queue))
ALL_FORMS(cudaMemset3D, v3020,
          (struct cudaPitchedPtr pitchedDevPtr, int value, struct cudaExtent extent),
          (pitchedDevPtr, value, extent),
          set(pitchedDevPtr.ptr, extent.width * extent.height * extent.depth, queue))
/* clang-format on */
