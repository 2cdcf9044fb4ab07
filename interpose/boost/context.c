#include "interpose/boost/context.h"

/* Other processes cannot make us give memory back, so most of the card is left to them. */
#define MAX_HELD_BYTES ((size_t)4 << 30)
#define MAX_HELD_SHARE 8

static atomic_int created_contexts;

bool boost_current_context(boost_context *context)
{
    return DRIVER(cuCtxGetCurrent)(&context->handle) == CUDA_SUCCESS && context->handle &&
           DRIVER(cuCtxGetId)(context->handle, &context->id) == CUDA_SUCCESS &&
           DRIVER(cuCtxGetDevice)(&context->device) == CUDA_SUCCESS;
}

void boost_note_context_created(void)
{
    created_contexts++;
}

bool boost_has_one_context(void)
{
    int contexts = created_contexts, devices = 0;
    if (DRIVER(cuDeviceGetCount)(&devices) != CUDA_SUCCESS)
        return false;
    for (CUdevice device = 0; device < devices; device++) {
        unsigned flags;
        int active;
        if (DRIVER(cuDevicePrimaryCtxGetState)(device, &flags, &active) != CUDA_SUCCESS)
            return false;
        contexts += active != 0;
    }
    return contexts == 1;
}

bool boost_find_allocation(CUdeviceptr address, boost_allocation *allocation)
{
    CUpointer_attribute which[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_CONTEXT,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_BUFFER_ID,
    };
    void *values[] = {&allocation->type,    &allocation->managed, &allocation->device,
                      &allocation->context, &allocation->start,   &allocation->bytes,
                      &allocation->id};
    *allocation = (boost_allocation){0};
    return DRIVER(cuPointerGetAttributes)(sizeof which / sizeof *which, which, values, address) ==
           CUDA_SUCCESS;
}

int boost_device_attribute(CUdevice device, CUdevice_attribute which)
{
    int value;
    return DRIVER(cuDeviceGetAttribute)(&value, which, device) == CUDA_SUCCESS ? value : 0;
}

/* The caches ask at every free, so the answer is remembered. */
size_t boost_device_bytes(CUdevice device)
{
    static _Thread_local struct {
        CUdevice device;
        size_t bytes;
    } last;
    if (!last.bytes || last.device != device) {
        last.device = device;
        if (DRIVER(cuDeviceTotalMem_v2)(&last.bytes, device) != CUDA_SUCCESS)
            last.bytes = 0;
    }
    return last.bytes;
}

size_t boost_max_held_bytes(CUdevice device)
{
    size_t share = boost_device_bytes(device) / MAX_HELD_SHARE;
    return share < MAX_HELD_BYTES ? share : MAX_HELD_BYTES;
}
