#include "interpose/driver.h"

#include "interpose/attributes.h"
#include "interpose/loader.h"

#include <stdlib.h>
#include <sys/param.h>

static const mt_driver_functions no_driver;
static const mt_driver_functions *current = &no_driver;

#define SONAME "libcuda.so.1"
#define FIND(member, name) found->member = (__typeof__(found->member))mt_loader_symbol(SONAME, name)

const mt_driver_functions *mt_driver(void)
{
    return __atomic_load_n(&current, __ATOMIC_ACQUIRE);
}

MT_RARE bool mt_driver_find(void)
{
    if (mt_driver() != &no_driver)
        return true;
    mt_driver_functions *found = mt_loader_symbol(SONAME, "cuInit") ? malloc(sizeof *found) : NULL;
    if (!found)
        return false;
    FIND(version, "cuDriverGetVersion");
    FIND(device_count, "cuDeviceGetCount");
    FIND(current_device, "cuCtxGetDevice");
    FIND(pointer_attributes, "cuPointerGetAttributes");
    FIND(is_capturing, "cuStreamIsCapturing");
    FIND(array_descriptor, "cuArray3DGetDescriptor_v2");
    FIND(device_name, "cuDeviceGetName");
    FIND(device_uuid, "cuDeviceGetUuid_v2");
    FIND(device_memory, "cuDeviceTotalMem_v2");
    FIND(device_attribute, "cuDeviceGetAttribute");
    FIND(device_bus_id, "cuDeviceGetPCIBusId");
    FIND(managed_variable, "cuLibraryGetManaged");
    FIND(function_parameter, "cuFuncGetParamInfo");
    FIND(kernel_parameter, "cuKernelGetParamInfo");
    const mt_driver_functions *expected = &no_driver;
    if (!__atomic_compare_exchange_n(&current, &expected, found, false, __ATOMIC_RELEASE,
                                     __ATOMIC_RELAXED))
        free(found);
    return true;
}

int mt_driver_version(void)
{
    int version = 0;
    return mt_driver()->version && mt_driver()->version(&version) == CUDA_SUCCESS ? version : 0;
}

MT_RARE uint64_t mt_driver_current_device(void)
{
    const mt_driver_functions *driver = mt_driver();
    CUdevice device = 0;
    bool known = driver->current_device && driver->current_device(&device) == CUDA_SUCCESS;
    return known ? (uint64_t)device : 0;
}

mt_stretch mt_driver_memory_at(uint64_t address)
{
    const mt_driver_functions *driver = mt_driver();
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                    CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0;
    unsigned managed = 0;
    int ordinal = -1;
    void *answers[] = {&type, &managed, &ordinal};
    if (!driver->pointer_attributes ||
        driver->pointer_attributes(3, wanted, answers, address) != CUDA_SUCCESS)
        return (mt_stretch){address, 1, MT_KIND_UNKNOWN, -1};
    mt_kind kind = managed                        ? MT_KIND_MANAGED
                   : type == CU_MEMORYTYPE_DEVICE ? MT_KIND_DEVICE
                   : type == CU_MEMORYTYPE_HOST   ? MT_KIND_PINNED
                                                  : MT_KIND_PAGEABLE;
    return (mt_stretch){address, 1, kind, kind == MT_KIND_DEVICE ? ordinal : -1};
}

/* A reserved range can hold mappings of several devices, and a mapping is rounded up to whole
 * pages. Only what lies in both is sure to be alike. */
void mt_driver_widen(mt_stretch *stretch)
{
    CUpointer_attribute wanted[] = {
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, CU_POINTER_ATTRIBUTE_MAPPING_SIZE};
    mt_stretch range = {0};
    mt_stretch mapping = {0};
    void *answers[] = {&range.address, &range.bytes, &mapping.address, &mapping.bytes};
    if (stretch->kind == MT_KIND_UNKNOWN || stretch->kind == MT_KIND_PAGEABLE ||
        mt_driver()->pointer_attributes(4, wanted, answers, stretch->address) != CUDA_SUCCESS ||
        !mt_stretch_holds(&range, stretch->address) ||
        !mt_stretch_holds(&mapping, stretch->address))
        return;
    stretch->address = MAX(range.address, mapping.address);
    stretch->bytes =
        MIN(range.address + range.bytes, mapping.address + mapping.bytes) - stretch->address;
}
