/* Copies and memsets. */
#include "tests/standin/driver/driver.h"

static bool on_host(CUpti_ActivityMemoryKind kind)
{
    return kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE || kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
}

static CUpti_ActivityMemcpyKind copy_kind(CUpti_ActivityMemoryKind src,
                                          CUpti_ActivityMemoryKind dst)
{
    bool from_array = src == CUPTI_ACTIVITY_MEMORY_KIND_ARRAY;
    bool to_array = dst == CUPTI_ACTIVITY_MEMORY_KIND_ARRAY;
    if (on_host(src) && on_host(dst))
        return CUPTI_ACTIVITY_MEMCPY_KIND_HTOH;
    if (on_host(src))
        return to_array ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOA : CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
    if (on_host(dst))
        return from_array ? CUPTI_ACTIVITY_MEMCPY_KIND_ATOH : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
    if (from_array)
        return to_array ? CUPTI_ACTIVITY_MEMCPY_KIND_ATOA : CUPTI_ACTIVITY_MEMCPY_KIND_ATOD;
    return to_array ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOA : CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
}

static bool fits(CUdeviceptr address, size_t bytes)
{
    const standin_block *block = standin_find_block(address);
    return block ? bytes <= block->address + block->bytes - address : address != 0;
}

static standin_work describe(CUdeviceptr dst, CUdeviceptr src, size_t bytes)
{
    standin_activity copy = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY, .value = bytes, .copies = 1};
    copy.src_kind = standin_kind_of(src);
    copy.dst_kind = standin_kind_of(dst);
    copy.detail = copy_kind(copy.src_kind, copy.dst_kind);
    if (copy.detail == CUPTI_ACTIVITY_MEMCPY_KIND_DTOD &&
        standin_find_block(src)->device != standin_find_block(dst)->device) {
        copy.kind = CUPTI_ACTIVITY_KIND_MEMCPY2;
        copy.detail = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
        copy.peer_device = (uint32_t)standin_find_block(dst)->device;
    }
    return (standin_work){copy, .dst = standin_backing(dst), .src = standin_backing(src)};
}

static CUresult copy(CUdeviceptr dst, CUdeviceptr src, size_t bytes, CUstream stream, bool blocking)
{
    if (bytes == 0)
        return CUDA_SUCCESS;
    if (!fits(dst, bytes) || !fits(src, bytes))
        return CUDA_ERROR_INVALID_VALUE;
    standin_work work = describe(dst, src, bytes);
    return standin_submit(
        stream, work, blocking || work.activity.dst_kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
}

/* Only the count of bytes matters to a tracer, so 3D copies and those with arrays move none. */
static CUresult copy_pitched(CUdeviceptr dst, CUdeviceptr src, size_t bytes, CUstream stream,
                             bool blocking)
{
    return standin_submit(stream, (standin_work){.activity = describe(dst, src, bytes).activity},
                          blocking);
}

static CUdeviceptr operand(CUmemorytype type, const void *host, CUdeviceptr device, CUarray array)
{
    if (type == CU_MEMORYTYPE_ARRAY)
        return (CUdeviceptr)array;
    return type == CU_MEMORYTYPE_HOST ? (CUdeviceptr)host : device;
}

#define OPERAND(p, side)                                                                           \
    operand((p)->side##MemoryType, (p)->side##Host, (p)->side##Device, (p)->side##Array)

static CUresult copy_2d(const CUDA_MEMCPY2D *p, CUstream stream, bool blocking)
{
    size_t width = p->WidthInBytes, rows = p->Height;
    if (p->dstMemoryType == CU_MEMORYTYPE_ARRAY || p->srcMemoryType == CU_MEMORYTYPE_ARRAY || !rows)
        return copy_pitched(OPERAND(p, dst), OPERAND(p, src), width * rows, stream, blocking);
    CUdeviceptr dst = OPERAND(p, dst) + p->dstY * p->dstPitch + p->dstXInBytes;
    CUdeviceptr src = OPERAND(p, src) + p->srcY * p->srcPitch + p->srcXInBytes;
    if (!fits(dst, (rows - 1) * p->dstPitch + width) ||
        !fits(src, (rows - 1) * p->srcPitch + width))
        return CUDA_ERROR_INVALID_VALUE;
    standin_work work = describe(dst, src, width * rows);
    work.rows = rows;
    work.dst_pitch = p->dstPitch;
    work.src_pitch = p->srcPitch;
    return standin_submit(
        stream, work, blocking || work.activity.dst_kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
}

static CUresult copy_3d(const CUDA_MEMCPY3D *p, CUstream stream, bool blocking)
{
    return copy_pitched(OPERAND(p, dst), OPERAND(p, src), p->WidthInBytes * p->Height * p->Depth,
                        stream, blocking);
}

static CUresult add_copy_node(CUgraph graph, const CUDA_MEMCPY3D *p)
{
    size_t bytes = p->WidthInBytes * p->Height * p->Depth;
    standin_work work = {.activity = describe(OPERAND(p, dst), OPERAND(p, src), bytes).activity};
    standin_add_node(graph, &work);
    return CUDA_SUCCESS;
}

/* Neighbouring items of the same kinds share one operation. */
static CUresult copy_batch(const CUdeviceptr *dsts, const CUdeviceptr *srcs, const size_t *sizes,
                           size_t count, CUstream stream)
{
    for (size_t i = 0; i < count;) {
        standin_activity shared = describe(dsts[i], srcs[i], sizes[i]).activity;
        for (i++; i < count && standin_kind_of(srcs[i]) == shared.src_kind &&
                  standin_kind_of(dsts[i]) == shared.dst_kind;
             i++) {
            shared.value += sizes[i];
            shared.copies++;
        }
        standin_submit(stream, (standin_work){.activity = shared}, false);
    }
    return CUDA_SUCCESS;
}

static CUresult set(CUdeviceptr dst, size_t bytes, CUstream stream)
{
    standin_activity set = {CUPTI_ACTIVITY_KIND_MEMSET, .dst_kind = standin_kind_of(dst),
                            .value = bytes};
    if (!fits(dst, bytes))
        return CUDA_ERROR_INVALID_VALUE;
    return standin_submit(stream, (standin_work){.activity = set}, false);
}

/* clang-format off */
#define COPIES(name, async_name, dst_type, dst, src_type, src)                                     \
    TWINS(name, _ptds, (dst_type dst, src_type src, size_t ByteCount), (dst, src, ByteCount),      \
          copy((CUdeviceptr)(dst), (CUdeviceptr)(src), ByteCount, ON(NULL), true))                 \
    TWINS(async_name, _ptsz, (dst_type dst, src_type src, size_t ByteCount, CUstream hStream),     \
          (dst, src, ByteCount, hStream),                                                          \
          copy((CUdeviceptr)(dst), (CUdeviceptr)(src), ByteCount, ON(hStream), false))

COPIES(cuMemcpy, cuMemcpyAsync, CUdeviceptr, dst, CUdeviceptr, src)
COPIES(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, CUdeviceptr, dstDevice, const void *, srcHost)
COPIES(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, void *, dstHost, CUdeviceptr, srcDevice)
COPIES(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, CUdeviceptr, dstDevice, CUdeviceptr, srcDevice)

TWINS(cuMemcpy2D_v2, _ptds, (const CUDA_MEMCPY2D *pCopy), (pCopy), copy_2d(pCopy, ON(NULL), true))
TWINS(cuMemcpy2DAsync_v2, _ptsz, (const CUDA_MEMCPY2D *pCopy, CUstream hStream), (pCopy, hStream),
      copy_2d(pCopy, ON(hStream), false))
TWINS(cuMemcpy3D_v2, _ptds, (const CUDA_MEMCPY3D *pCopy), (pCopy), copy_3d(pCopy, ON(NULL), true))
TWINS(cuMemcpy3DAsync_v2, _ptsz, (const CUDA_MEMCPY3D *pCopy, CUstream hStream), (pCopy, hStream),
      copy_3d(pCopy, ON(hStream), false))

API(cuGraphAddMemcpyNode,
    (CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
     size_t numDependencies, const CUDA_MEMCPY3D *copyParams, CUcontext ctx),
    (phGraphNode, hGraph, dependencies, numDependencies, copyParams, ctx),
    add_copy_node(hGraph, copyParams))
API(cuGraphAddNode_v2,
    (CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
     const CUgraphEdgeData *dependencyData, size_t numDependencies, CUgraphNodeParams *nodeParams),
    (phGraphNode, hGraph, dependencies, dependencyData, numDependencies, nodeParams),
    nodeParams->type == CU_GRAPH_NODE_TYPE_MEMCPY
        ? add_copy_node(hGraph, &nodeParams->memcpy.copyParams) : CUDA_SUCCESS)

#if CUDA_VERSION >= 13000
TWINS(cuMemcpyBatchAsync_v2, _ptsz,
      (CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count, CUmemcpyAttributes *attrs,
       size_t *attrsIdxs, size_t numAttrs, CUstream hStream),
      (dsts, srcs, sizes, count, attrs, attrsIdxs, numAttrs, hStream),
      copy_batch(dsts, srcs, sizes, count, ON(hStream)))
#else
TWINS(cuMemcpyBatchAsync, _ptsz,
      (CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count, CUmemcpyAttributes *attrs,
       size_t *attrsIdxs, size_t numAttrs, size_t *failIdx, CUstream hStream),
      (dsts, srcs, sizes, count, attrs, attrsIdxs, numAttrs, failIdx, hStream),
      copy_batch(dsts, srcs, sizes, count, ON(hStream)))
#endif

TWINS(cuMemsetD8_v2, _ptds, (CUdeviceptr dstDevice, unsigned char uc, size_t N), (dstDevice, uc, N),
      set(dstDevice, N, ON(NULL)))
TWINS(cuMemsetD32_v2, _ptds, (CUdeviceptr dstDevice, unsigned ui, size_t N), (dstDevice, ui, N),
      set(dstDevice, 4 * N, ON(NULL)))
TWINS(cuMemsetD8Async, _ptsz, (CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream),
      (dstDevice, uc, N, hStream), set(dstDevice, N, ON(hStream)))
/* clang-format on */
