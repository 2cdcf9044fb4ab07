/* The calls that allocate, free and describe memory. */
#include "tests/standin/driver/driver.h"

#define DEVICE CUPTI_ACTIVITY_MEMORY_KIND_DEVICE
#define PINNED CUPTI_ACTIVITY_MEMORY_KIND_PINNED
#define MANAGED CUPTI_ACTIVITY_MEMORY_KIND_MANAGED

enum {
    PITCH_BYTES = 512
};

static CUresult allocate_pinned(void **pointer, size_t bytes)
{
    CUdeviceptr address = 0;
    CUresult result = standin_allocate(&address, bytes, PINNED);
    *pointer = standin_pointer(address);
    return result;
}

static CUresult allocate_pitched(CUdeviceptr *address, size_t *pitch, size_t width, size_t height)
{
    *pitch = (width + PITCH_BYTES - 1) / PITCH_BYTES * PITCH_BYTES;
    return standin_allocate(address, *pitch * height, DEVICE);
}

/* Arrays hold 32-bit channels. */
static CUresult create_array(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    size_t rows = (shape->Height ? shape->Height : 1) * (shape->Depth ? shape->Depth : 1);
    CUdeviceptr address = 0;
    CUresult result = standin_allocate(&address, shape->Width * rows * shape->NumChannels * 4,
                                       CUPTI_ACTIVITY_MEMORY_KIND_ARRAY);
    if (result == CUDA_SUCCESS)
        standin_find_block(address)->shape = *shape;
    *array = standin_pointer(address);
    return result;
}

static CUresult describe_array(CUDA_ARRAY3D_DESCRIPTOR *shape, CUarray array)
{
    const standin_block *block = standin_find_block((CUdeviceptr)array);
    if (!block)
        return CUDA_ERROR_INVALID_HANDLE;
    *shape = block->shape;
    return CUDA_SUCCESS;
}

static CUresult get_attribute(CUpointer_attribute which, void *value, CUdeviceptr address)
{
    const standin_block *block = standin_find_block(address);
    CUpti_ActivityMemoryKind kind = standin_kind_of(address);
    CUmemorytype type = kind == PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    switch (which) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)value = block ? type : 0;
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)value = kind == MANAGED;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)value = block ? block->device : CU_DEVICE_INVALID;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        *(CUdeviceptr *)value = block ? address : 0;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
        *(CUdeviceptr *)value = block ? block->address : 0;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
        *(size_t *)value = block ? block->bytes : 0;
        break;
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)value = block ? standin_context_of(block->device) : NULL;
        break;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        *(unsigned long long *)value = block ? block->id : 0;
        break;
    default:
        standin_abort("this pointer attribute has no stand-in");
    }
    return block ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* Unlike the singular form, this one succeeds for pageable memory. */
static CUresult get_attributes(unsigned count, const CUpointer_attribute *which, void **values,
                               CUdeviceptr address)
{
    for (unsigned i = 0; i < count; i++)
        get_attribute(which[i], values[i], address);
    return CUDA_SUCCESS;
}

/* Handles and reserved addresses only need to be distinct and unlike the program's memory. */
static CUresult next_number(unsigned long long *number, size_t step)
{
    static _Atomic unsigned long long next = 1ULL << 60;
    *number = atomic_fetch_add(&next, step);
    return CUDA_SUCCESS;
}

/* clang-format off */
API(cuMemAlloc_v2, (CUdeviceptr *dptr, size_t bytesize), (dptr, bytesize),
    standin_allocate(dptr, bytesize, DEVICE))
API(cuMemAllocPitch_v2,
    (CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes, size_t Height,
     unsigned ElementSizeBytes),
    (dptr, pPitch, WidthInBytes, Height, ElementSizeBytes),
    allocate_pitched(dptr, pPitch, WidthInBytes, Height))
API(cuMemAllocManaged, (CUdeviceptr *dptr, size_t bytesize, unsigned flags),
    (dptr, bytesize, flags), standin_allocate(dptr, bytesize, MANAGED))
API(cuMemFree_v2, (CUdeviceptr dptr), (dptr), standin_release(dptr))
API(cuMemGetInfo_v2, (size_t *free, size_t *total), (free, total),
    (*free = standin_free_bytes(), *total = STANDIN_CARD_BYTES, CUDA_SUCCESS))

API(cuMemAllocHost_v2, (void **pp, size_t bytesize), (pp, bytesize), allocate_pinned(pp, bytesize))
API(cuMemHostAlloc, (void **pp, size_t bytesize, unsigned Flags), (pp, bytesize, Flags),
    allocate_pinned(pp, bytesize))
API(cuMemFreeHost, (void *p), (p), standin_release((CUdeviceptr)p))
API(cuMemHostRegister_v2, (void *p, size_t bytesize, unsigned Flags), (p, bytesize, Flags),
    standin_register((CUdeviceptr)p, bytesize, PINNED))
API(cuMemHostUnregister, (void *p), (p), standin_release((CUdeviceptr)p))

API(cuIpcGetMemHandle, (CUipcMemHandle *pHandle, CUdeviceptr dptr), (pHandle, dptr),
    standin_kind_of(dptr) == DEVICE ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE)

API(cuArray3DCreate_v2, (CUarray *pHandle, const CUDA_ARRAY3D_DESCRIPTOR *pAllocateArray),
    (pHandle, pAllocateArray), create_array(pHandle, pAllocateArray))
API(cuArray3DGetDescriptor_v2, (CUDA_ARRAY3D_DESCRIPTOR *pArrayDescriptor, CUarray hArray),
    (pArrayDescriptor, hArray), describe_array(pArrayDescriptor, hArray))
API(cuArrayDestroy, (CUarray hArray), (hArray), standin_release((CUdeviceptr)hArray))

API(cuMemAddressReserve,
    (CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr, unsigned long long flags),
    (ptr, size, alignment, addr, flags), next_number(ptr, size))
API(cuMemCreate,
    (CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *prop,
     unsigned long long flags),
    (handle, size, prop, flags), next_number(handle, 4096))
API(cuMemMap,
    (CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
     unsigned long long flags),
    (ptr, size, offset, handle, flags), standin_register(ptr, size, DEVICE))
API(cuMemSetAccess, (CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count),
    (ptr, size, desc, count), CUDA_SUCCESS)
API(cuMemUnmap, (CUdeviceptr ptr, size_t size), (ptr, size), standin_release(ptr))
API(cuMemRelease, (CUmemGenericAllocationHandle handle), (handle), CUDA_SUCCESS)

API(cuPointerGetAttribute, (void *data, CUpointer_attribute attribute, CUdeviceptr ptr),
    (data, attribute, ptr), get_attribute(attribute, data, ptr))
API(cuPointerGetAttributes,
    (unsigned numAttributes, CUpointer_attribute *attributes, void **data, CUdeviceptr ptr),
    (numAttributes, attributes, data, ptr), get_attributes(numAttributes, attributes, data, ptr))
/* clang-format on */
