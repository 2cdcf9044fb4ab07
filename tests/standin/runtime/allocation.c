/* The calls that allocate and free. */
#include "tests/standin/runtime/runtime.h"

#define ADDRESS(pointer) ((CUdeviceptr *)(pointer))

static CUresult allocate_3d(struct cudaPitchedPtr *box, struct cudaExtent extent)
{
    box->xsize = extent.width;
    box->ysize = extent.height;
    return DRIVER(cuMemAllocPitch_v2)(ADDRESS(&box->ptr), &box->pitch, extent.width,
                                      extent.height * extent.depth, 4);
}

static CUresult create_array(void *array, const struct cudaChannelFormatDesc *format,
                             struct cudaExtent extent)
{
    CUDA_ARRAY3D_DESCRIPTOR shape = {extent.width, extent.height, extent.depth, CU_AD_FORMAT_FLOAT,
                                     .NumChannels =
                                         (format->x + format->y + format->z + format->w) / 32};
    return DRIVER(cuArray3DCreate_v2)(array, &shape);
}

/* clang-format off */
API(cudaMalloc, v3020, (void **devPtr, size_t size), (devPtr, size),
    size ? DRIVER(cuMemAlloc_v2)(ADDRESS(devPtr), size) : (*devPtr = NULL, CUDA_SUCCESS))
API(cudaMallocPitch, v3020, (void **devPtr, size_t *pitch, size_t width, size_t height),
    (devPtr, pitch, width, height),
    DRIVER(cuMemAllocPitch_v2)(ADDRESS(devPtr), pitch, width, height, 4))
API(cudaMalloc3D, v3020, (struct cudaPitchedPtr *pitchedDevPtr, struct cudaExtent extent),
    (pitchedDevPtr, extent), allocate_3d(pitchedDevPtr, extent))
API(cudaMallocManaged, v6000, (void **devPtr, size_t size, unsigned flags), (devPtr, size, flags),
    DRIVER(cuMemAllocManaged)(ADDRESS(devPtr), size, flags))
API(cudaFree, v3020, (void *devPtr), (devPtr),
    devPtr ? DRIVER(cuMemFree_v2)((CUdeviceptr)devPtr) : CUDA_SUCCESS)

API(cudaMallocHost, v3020, (void **ptr, size_t size), (ptr, size),
    DRIVER(cuMemHostAlloc)(ptr, size, 0))
API(cudaHostAlloc, v3020, (void **pHost, size_t size, unsigned flags), (pHost, size, flags),
    DRIVER(cuMemHostAlloc)(pHost, size, flags))
API(cudaFreeHost, v3020, (void *ptr), (ptr), DRIVER(cuMemFreeHost)(ptr))
API(cudaHostRegister, v4000, (void *ptr, size_t size, unsigned flags), (ptr, size, flags),
    DRIVER(cuMemHostRegister_v2)(ptr, size, flags))
API(cudaHostUnregister, v4000, (void *ptr), (ptr), DRIVER(cuMemHostUnregister)(ptr))

API(cudaMallocArray, v3020,
    (cudaArray_t *array, const struct cudaChannelFormatDesc *desc, size_t width, size_t height,
     unsigned flags),
    (array, desc, width, height, flags),
    create_array(array, desc, (struct cudaExtent){width, height, 0}))
API(cudaMalloc3DArray, v3020,
    (cudaArray_t *array, const struct cudaChannelFormatDesc *desc, struct cudaExtent extent,
     unsigned flags),
    (array, desc, extent, flags), create_array(array, desc, extent))
API(cudaMallocMipmappedArray, v5000,
    (cudaMipmappedArray_t *mipmappedArray, const struct cudaChannelFormatDesc *desc,
     struct cudaExtent extent, unsigned numLevels, unsigned flags),
    (mipmappedArray, desc, extent, numLevels, flags), create_array(mipmappedArray, desc, extent))
API(cudaFreeArray, v3020, (cudaArray_t array), (array), DRIVER(cuArrayDestroy)((CUarray)array))
API(cudaFreeMipmappedArray, v5000, (cudaMipmappedArray_t mipmappedArray), (mipmappedArray),
    DRIVER(cuArrayDestroy)((CUarray)mipmappedArray))

TWINS(cudaMallocAsync, v11020, _ptsz, v11020, (void **devPtr, size_t size, cudaStream_t hStream),
      (devPtr, size, hStream), TWIN(cuMemAllocAsync)(ADDRESS(devPtr), size, hStream))
TWINS(cudaMallocFromPoolAsync, v11020, _ptsz, v11020,
      (void **ptr, size_t size, cudaMemPool_t memPool, cudaStream_t stream),
      (ptr, size, memPool, stream),
      TWIN(cuMemAllocFromPoolAsync)(ADDRESS(ptr), size, memPool, stream))
TWINS(cudaFreeAsync, v11020, _ptsz, v11020, (void *devPtr, cudaStream_t hStream), (devPtr, hStream),
      TWIN(cuMemFreeAsync)((CUdeviceptr)devPtr, hStream))
API(cudaMemPoolTrimTo, v11020, (cudaMemPool_t memPool, size_t minBytesToKeep),
    (memPool, minBytesToKeep), DRIVER(cuMemPoolTrimTo)(memPool, minBytesToKeep))

static char default_pool;
API(cudaDeviceGetDefaultMemPool, v11020, (cudaMemPool_t *memPool, int device), (memPool, device),
    (*memPool = (cudaMemPool_t)&default_pool, cudaSuccess))
/* clang-format on */
