/* Copies, a launch and virtual memory management through the driver API, with no runtime. */
#include "kernels/check.h"
#include "tests/gpu/programs/tally.h"

#include <cuda.h>
#include <string.h>

#define DRIVER(call) REQUIRE((call) == CUDA_SUCCESS)
#define BYTES (2 * MIB)

static void copy_linear(CUdeviceptr device, void *pageable, void *pinned, CUstream stream)
{
    DRIVER(cuMemcpyHtoD(device, pageable, BYTES)); // site: first
    tally("h2d pageable device", BYTES);
    DRIVER(cuMemcpyHtoDAsync(device, pinned, BYTES, stream));
    tally("h2d pinned device", BYTES);
    DRIVER(cuMemcpyDtoDAsync(device + BYTES, device, BYTES, stream));
    tally("d2d device device", BYTES);
    DRIVER(cuMemcpyDtoHAsync(pinned, device, BYTES, stream));
    tally("d2h device pinned", BYTES);
    DRIVER(cuStreamSynchronize(stream));
    DRIVER(cuMemcpy((CUdeviceptr)pageable, device, BYTES));
    tally("d2h device pageable", BYTES);
}

static void copy_rows(CUdeviceptr device, const void *pinned)
{
    const CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                                .srcHost = pinned,
                                .srcPitch = 1024,
                                .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                .dstDevice = device,
                                .dstPitch = 512,
                                .WidthInBytes = 256,
                                .Height = 100};
    DRIVER(cuMemcpy2D(&rows));
    tally("h2d pinned device", rows.WidthInBytes * rows.Height);
}

static void launch(CUstream stream)
{
    static const char ptx[] = ".version 6.3\n.target sm_75\n.address_size 64\n"
                              ".visible .entry nothing() { ret; }\n";
    CUmodule module;
    CUfunction function;
    DRIVER(cuModuleLoadData(&module, ptx));
    DRIVER(cuModuleGetFunction(&function, module, "nothing"));
    DRIVER(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    DRIVER(cuStreamSynchronize(stream));
    DRIVER(cuModuleUnload(module));
}

static void copy_to_mapping(const void *pinned)
{
    const CUmemLocation gpu = {.type = CU_MEM_LOCATION_TYPE_DEVICE};
    const CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = gpu};
    const CUmemAccessDesc access = {.location = gpu, .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    size_t bytes;
    CUmemGenericAllocationHandle handle;
    CUdeviceptr address;
    DRIVER(cuMemGetAllocationGranularity(&bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    DRIVER(cuMemCreate(&handle, bytes, &properties, 0));
    DRIVER(cuMemAddressReserve(&address, bytes, 0, 0, 0));
    DRIVER(cuMemMap(address, bytes, 0, handle, 0));
    DRIVER(cuMemSetAccess(address, bytes, &access, 1));
    DRIVER(cuMemcpyHtoD(address, pinned, 64 * KIB));
    tally("h2d pinned device", 64 * KIB);
    DRIVER(cuMemUnmap(address, bytes));
    DRIVER(cuMemRelease(handle));
    DRIVER(cuMemAddressFree(address, bytes));
}

int main(void)
{
    CUdevice gpu;
    CUcontext context;
    DRIVER(cuInit(0));
    DRIVER(cuDeviceGet(&gpu, 0));
    DRIVER(cuDevicePrimaryCtxRetain(&context, gpu));
    DRIVER(cuCtxSetCurrent(context));

    static char pageable[BYTES];
    void *pinned;
    CUdeviceptr device;
    CUstream stream;
    DRIVER(cuMemAlloc(&device, 2 * BYTES));
    DRIVER(cuMemAllocHost(&pinned, BYTES));
    DRIVER(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    memset(pageable, 1, BYTES);
    memset(pinned, 2, BYTES);
    DRIVER(cuMemsetD8(device, 0, BYTES));

    copy_linear(device, pageable, pinned, stream);
    REQUIRE(pageable[BYTES - 1] == 2);
    copy_rows(device, pinned);
    launch(stream);
    copy_to_mapping(pinned);
    REQUIRE(cuMemcpyHtoD(0, pinned, BYTES) != CUDA_SUCCESS);

    DRIVER(cuMemFreeHost(pinned));
    DRIVER(cuMemFree(device));
    DRIVER(cuDevicePrimaryCtxRelease(gpu));
    return 0;
}
