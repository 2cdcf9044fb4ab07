/* Programs that use the driver API and no runtime. */
#include "tests/capture/programs/scenario.h"

#include <cuda.h>

/* The record's name has no _v2, which the header's macros add. */
#define EXPECT_DRIVER(name, arguments, extra_flags, ...)                                           \
    EXPECT_FROM(DRIVER(name), #name, arguments, .flags = MT_FLAG_DRIVER | (extra_flags),           \
                __VA_ARGS__)

static void start_driver(void)
{
    CUcontext context = NULL;
    CHECK(DRIVER(cuInit)(0));
    CHECK(DRIVER(cuDevicePrimaryCtxRetain)(&context, 0));
    CHECK(DRIVER(cuCtxSetCurrent)(context));
}

SCENARIO(counts_gpus)
{
    CHECK(DRIVER(cuInit)(0));
}

SCENARIO(driver_graph_nodes)
{
    static char pageable[64];
    CUdeviceptr device = 0;
    CUgraph graph = NULL;
    CUgraphNode node = NULL;
    start_driver();
    CHECK(DRIVER(cuMemAlloc)(&device, sizeof pageable));
    CHECK(DRIVER(cuGraphCreate)(&graph, 0));
    CUgraphNodeParams copy = {CU_GRAPH_NODE_TYPE_MEMCPY,
                              .memcpy.copyParams = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                                                    .srcHost = pageable,
                                                    .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                                    .dstDevice = device,
                                                    .WidthInBytes = 48,
                                                    .Height = 1,
                                                    .Depth = 1}};
    CUgraphNodeParams empty = {.type = CU_GRAPH_NODE_TYPE_EMPTY};
    CHECK(DRIVER(cuGraphAddMemcpyNode)(&node, graph, NULL, 0, &copy.memcpy.copyParams, NULL));
    CHECK(DRIVER(cuGraphAddNode_v2)(&node, graph, NULL, NULL, 0, &empty));
    CHECK(DRIVER(cuGraphAddNode_v2)(&node, graph, NULL, NULL, 0, &copy));
}

SCENARIO(driver_calls)
{
    static char pageable[BUFFER_BYTES];
    CUdeviceptr device = 0;
    void *pinned = NULL;
    CUstream stream = NULL;
    start_driver();
    EXPECT_DRIVER(cuMemAlloc, (&device, BUFFER_BYTES), 0, ALLOC(DEVICE, BUFFER_BYTES),
                  .dst = device);
    EXPECT_DRIVER(cuMemAllocHost, (&pinned, 4096), 0, ALLOC(PINNED, 4096), .dst = AT(pinned));
    EXPECT_DRIVER(cuStreamCreate, (&stream, CU_STREAM_NON_BLOCKING), 0, CLASS(STREAM_CREATE),
                  .stream = AT(stream), .argument = CU_STREAM_NON_BLOCKING);
    EXPECT_DRIVER(cuMemcpyHtoD, (device, pageable, 10), 0, COPY(H2D, PAGEABLE, DEVICE, 10),
                  .dst = device, .src = AT(pageable), .stream = MT_STREAM_LEGACY);
    EXPECT_DRIVER(cuMemcpyDtoHAsync, (pinned, device, 20, stream), MT_FLAG_ASYNC,
                  COPY(D2H, DEVICE, PINNED, 20), .stream = AT(stream));
    EXPECT_DRIVER(cuMemcpyDtoD, (device + 512, device, 30), 0, COPY(D2D, DEVICE, DEVICE, 30));
    EXPECT_DRIVER(cuMemcpy, (AT(pageable), device, 40), 0, COPY(D2H, DEVICE, PAGEABLE, 40));
    EXPECT_FROM(DRIVER_TWIN(cuMemcpyHtoD, true), "cuMemcpyHtoD", (device, pinned, 50),
                COPY(H2D, PINNED, DEVICE, 50), .flags = MT_FLAG_DRIVER,
                .stream = MT_STREAM_PER_THREAD);
    CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = pageable,
                          .srcPitch = 128,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = device,
                          .dstPitch = 512,
                          .WidthInBytes = 20,
                          .Height = 3};
    EXPECT_DRIVER(cuMemcpy2D, (&rows), 0, COPY(H2D, PAGEABLE, DEVICE, 60), .row_bytes = 20,
                  .pitch_bytes = 128);
    EXPECT_DRIVER(cuMemsetD32, (device, 0, 16), 0, CLASS(MEMSET), .dst_kind = MT_KIND_DEVICE,
                  .bytes = 64);
    EXPECT_DRIVER(cuStreamSynchronize, (stream), 0, CLASS(SYNC_STREAM), .stream = AT(stream));
    EXPECT_DRIVER(cuCtxSynchronize, (), 0, CLASS(SYNC_DEVICE));
    EXPECT_DRIVER(cuMemFreeHost, (pinned), 0, FREE(pinned));
    EXPECT_DRIVER(cuMemFree, (device), 0, FREE(device));
}

SCENARIO(virtual_memory)
{
    static char pageable[64];
    const size_t bytes = 2 << 20;
    CUmemAllocationProp on_card = {CU_MEM_ALLOCATION_TYPE_PINNED,
                                   .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemAccessDesc access = {on_card.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handle = 0;
    CUdeviceptr address = 0;
    start_driver();
    CHECK(DRIVER(cuMemAddressReserve)(&address, bytes, 0, 0, 0));
    EXPECT_DRIVER(cuMemCreate, (&handle, bytes, &on_card, 0), MT_FLAG_PHYSICAL,
                  ALLOC(DEVICE, bytes), .dst = handle);
    EXPECT_DRIVER(cuMemMap, (address, bytes, 0, handle, 0), 0, CLASS(MAP), .dst = address,
                  .bytes = bytes, .handle = handle, .dst_kind = ANY);
    CHECK(DRIVER(cuMemSetAccess)(address, bytes, &access, 1));
    EXPECT_DRIVER(cuMemcpy, (address + 64, AT(pageable), 64), 0, COPY(H2D, PAGEABLE, DEVICE, 64));
    EXPECT_DRIVER(cuMemUnmap, (address, bytes), 0, CLASS(UNMAP), .dst = address, .bytes = bytes,
                  .dst_kind = ANY);
    EXPECT_DRIVER(cuMemRelease, (handle), MT_FLAG_PHYSICAL, FREE(handle));
}

/* What the runtime does for a __managed__ variable, which no call allocates. It does not ask for
 * the size. */
SCENARIO(managed_variable)
{
    CUlibrary library = NULL;
    CUdeviceptr address = 0;
    start_driver();
    CHECK(DRIVER(cuLibraryLoadData)(&library, "module", NULL, NULL, 0, NULL, NULL, 0));
    CHECK(DRIVER(cuLibraryGetManaged)(&address, NULL, library, "counter"));
    CONTROLS->touch((void *)address, (void *)start_driver);
}
