/* The runtime's other calls: allocation, ordering, launches, graphs and failures. */
#include "tests/capture/programs/scenario.h"
#include "tests/standin/changed.h"

#include <errno.h>

#define UP cudaMemcpyHostToDevice

static const standin_kernel idle_kernel = {.name = "_Z4idlev"};

SCENARIO(allocations)
{
    buffers m = make_buffers();
    void *p = NULL;
    size_t pitch_bytes = 0;
    EXPECT(cudaMallocPitch, (&p, &pitch_bytes, 100, 10), ALLOC(DEVICE, pitch_bytes * 10),
           .dst = AT(p));
    EXPECT(cudaFree, (p), FREE(p));
    struct cudaPitchedPtr box = {0};
    EXPECT(cudaMalloc3D, (&box, (struct cudaExtent){100, 4, 3}), ALLOC(DEVICE, box.pitch * 12),
           .dst = AT(box.ptr));
    EXPECT(cudaHostAlloc, (&p, 5000, cudaHostAllocMapped), ALLOC(PINNED, 5000), .dst = AT(p),
           .argument = cudaHostAllocMapped);
    EXPECT(cudaFreeHost, (p), FREE(p));

    cudaMemPool_t pool = NULL;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    EXPECT(cudaMallocAsync, (&p, 6000, m.stream), ALLOC(DEVICE, 6000), .dst = AT(p),
           ASYNC_ON(m.stream));
    EXPECT(cudaFreeAsync, (p, m.stream), FREE(p), ASYNC_ON(m.stream));
    EXPECT(cudaMallocFromPoolAsync, (&p, 7000, pool, m.stream), ALLOC(DEVICE, 7000), .dst = AT(p),
           ASYNC_ON(m.stream));
    EXPECT(cudaMemPoolTrimTo, (pool, 4096), CLASS(POOL_TRIM), .handle = AT(pool), .bytes = 4096);

    cudaMipmappedArray_t levels = NULL;
    struct cudaChannelFormatDesc one_float = {32, 0, 0, 0, cudaChannelFormatKindFloat};
    EXPECT(cudaMallocMipmappedArray, (&levels, &one_float, (struct cudaExtent){16, 16, 0}, 1, 0),
           ALLOC(ARRAY, 1024), .dst = AT(levels));
    EXPECT(cudaFreeMipmappedArray, (levels), FREE(levels));
    EXPECT(cudaDeviceReset, (), CLASS(RESET));
}

#if STANDIN_ABI >= 13
#define GPU ((struct cudaMemLocation){cudaMemLocationTypeDevice, 0})
#define TO_GPU GPU, 0
#define TO_CPU (struct cudaMemLocation){cudaMemLocationTypeHost, 0}, 0
#else
#define GPU 0
#define TO_GPU 0
#define TO_CPU cudaCpuDeviceId
#endif

#define RANGE .dst = AT(p), .bytes = BUFFER_BYTES, .dst_kind = ANY, .src_kind = ANY

SCENARIO(prefetches)
{
    buffers m = make_buffers();
    void *p = NULL;
    EXPECT(cudaMallocManaged, (&p, BUFFER_BYTES, cudaMemAttachGlobal), ALLOC(MANAGED, BUFFER_BYTES),
           .dst = AT(p));
    EXPECT_FROM(changed_prefetch, "cudaMemPrefetchAsync", (p, BUFFER_BYTES, TO_GPU, m.stream),
                CLASS(PREFETCH), RANGE, .direction = MT_DIR_H2D, ASYNC_ON(m.stream));
    EXPECT_FROM(changed_prefetch, "cudaMemPrefetchAsync", (p, BUFFER_BYTES, TO_CPU, NULL),
                CLASS(PREFETCH), RANGE, .direction = MT_DIR_D2H, ASYNC_ON(DEFAULT_STREAM));
    EXPECT_FROM(changed_advise, "cudaMemAdvise", (p, BUFFER_BYTES, cudaMemAdviseSetAccessedBy, GPU),
                CLASS(ADVISE), RANGE, .direction = ANY, .argument = cudaMemAdviseSetAccessedBy);
}

SCENARIO(ordering)
{
    cudaStream_t a = NULL;
    cudaStream_t b = NULL;
    cudaEvent_t event = NULL;
    EXPECT(cudaStreamCreateWithFlags, (&a, cudaStreamNonBlocking), CLASS(STREAM_CREATE),
           .stream = AT(a), .argument = cudaStreamNonBlocking);
    EXPECT(cudaStreamCreateWithPriority, (&b, cudaStreamNonBlocking, 0), CLASS(STREAM_CREATE),
           .stream = AT(b), .argument = cudaStreamNonBlocking);
    CHECK(cudaEventCreate(&event));
    EXPECT(cudaEventRecord, (event, a), CLASS(EVENT_RECORD), .handle = AT(event), .stream = AT(a));
    EXPECT(cudaEventRecordWithFlags, (event, NULL, 0), CLASS(EVENT_RECORD), .handle = AT(event),
           .stream = DEFAULT_STREAM);
    EXPECT(cudaStreamWaitEvent, (b, event, 0), CLASS(STREAM_WAIT), .handle = AT(event),
           .stream = AT(b));
    EXPECT(cudaEventSynchronize, (event), CLASS(SYNC_EVENT), .handle = AT(event));
    EXPECT(cudaStreamSynchronize, (b), CLASS(SYNC_STREAM), .stream = AT(b));
    EXPECT(cudaStreamSynchronize, (NULL), CLASS(SYNC_STREAM), .stream = DEFAULT_STREAM);
    EXPECT(cudaDeviceSynchronize, (), CLASS(SYNC_DEVICE));
}

SCENARIO(polling)
{
    buffers m = make_buffers();
    CONTROLS->occupy_gpu(20);
    while (cudaStreamQuery(m.stream) == cudaErrorNotReady)
        continue;
    expect("cudaStreamQuery", __LINE__, 0,
           (mt_call){CLASS(SYNC_STREAM), .flags = MT_FLAG_POLL, .stream = AT(m.stream)});
}

SCENARIO(launches)
{
    buffers m = make_buffers();
    dim3 one = {1, 1, 1};
    cudaLaunchConfig_t config = {one, one, .stream = m.stream};
    EXPECT(cudaLaunchKernel, (&idle_kernel, one, one, NULL, 0, NULL), CLASS(LAUNCH),
           .stream = DEFAULT_STREAM);
    EXPECT(cudaLaunchCooperativeKernel, (&idle_kernel, one, one, NULL, 0, m.stream), CLASS(LAUNCH),
           .stream = AT(m.stream));
    EXPECT(cudaLaunchKernelExC, (&config, &idle_kernel, NULL), CLASS(LAUNCH),
           .stream = AT(m.stream));
}

/* A launch that lasts as long as the test wants, between copies. */
SCENARIO(held_launch)
{
    static const standin_kernel held_kernel = {"_Z4heldv", .during_launch = wait_for_test};
    buffers m = make_buffers();
    void *managed = NULL; /* with it, the first window closes by the clock */
    CHECK(cudaMallocManaged(&managed, 4096, cudaMemAttachGlobal));
    upload(&m, 1, 64);
    CHECK(launch(&held_kernel, NULL, NULL));
    upload(&m, 2, 64);
}

SCENARIO(graph_copies)
{
    buffers m = make_buffers();
    cudaStream_t other = NULL;
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    EXPECT(cudaStreamCreateWithFlags, (&other, cudaStreamNonBlocking), CLASS(STREAM_CREATE));
    CHECK(cudaStreamBeginCapture(m.stream, cudaStreamCaptureModeGlobal));
    EXPECT(cudaMemcpyAsync, (m.device, m.pinned, 100, UP, m.stream), COPY(H2D, PINNED, DEVICE, 100),
           .flags = MT_FLAG_ASYNC | MT_FLAG_CAPTURED);
    EXPECT(cudaMemcpyAsync, (m.device + 512, m.pinned, 7, UP, other), COPY(H2D, PINNED, DEVICE, 7),
           ASYNC_ON(other));
    EXPECT(cudaMemcpyAsync, (m.pinned, m.device, 200, cudaMemcpyDeviceToHost, m.stream),
           COPY(D2H, DEVICE, PINNED, 200), .flags = MT_FLAG_ASYNC | MT_FLAG_CAPTURED);
    CHECK(cudaStreamEndCapture(m.stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    for (int i = 0; i < 3; i++)
        EXPECT(cudaGraphLaunch, (executable, m.stream), CLASS(GRAPH_LAUNCH),
               .handle = AT(executable), .stream = AT(m.stream));
    EXPECT(cudaMemcpyAsync, (m.device, m.pinned, 9, UP, m.stream), COPY(H2D, PINNED, DEVICE, 9),
           ASYNC_ON(m.stream));
}

SCENARIO(graph_nodes)
{
    static char symbol[256];
    buffers m = make_buffers();
    cudaGraph_t graph = NULL;
    cudaGraphNode_t node = NULL;
    cudaGraphExec_t executable = NULL;
    CHECK(cudaGraphCreate(&graph, 0));
    struct cudaMemcpy3DParms box = {.srcPtr = {m.pageable, 50, 50, 2},
                                    .dstPtr = {m.device, 50, 50, 2},
                                    .extent = {50, 2, 1},
                                    .kind = UP};
    EXPECT(cudaGraphAddMemcpyNode, (&node, graph, NULL, 0, &box), COPY(H2D, PAGEABLE, DEVICE, 100),
           .src = AT(m.pageable), .dst = AT(m.device), .flags = MT_FLAG_CAPTURED);
    EXPECT(cudaGraphAddMemcpyNode1D,
           (&node, graph, NULL, 0, m.pinned, m.device, 200, cudaMemcpyDefault),
           COPY(D2H, DEVICE, PINNED, 200), .src = AT(m.device), .dst = AT(m.pinned),
           .flags = MT_FLAG_CAPTURED);
    EXPECT(cudaGraphAddMemcpyNodeToSymbol, (&node, graph, NULL, 0, symbol, m.pinned, 30, 8, UP),
           COPY(H2D, PINNED, DEVICE, 30), .flags = MT_FLAG_CAPTURED | MT_FLAG_SYMBOL);
    EXPECT(cudaGraphAddMemcpyNodeFromSymbol,
           (&node, graph, NULL, 0, m.pinned, symbol, 40, 0, cudaMemcpyDeviceToHost),
           COPY(D2H, DEVICE, PINNED, 40), .flags = MT_FLAG_CAPTURED | MT_FLAG_SYMBOL);
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    EXPECT(cudaGraphLaunch, (executable, m.stream), CLASS(GRAPH_LAUNCH), .handle = AT(executable));
}

#define INVALID_COPY                                                                               \
    CLASS(COPY), .result = cudaErrorInvalidValue, .bytes = ANY, .direction = ANY, .src_kind = ANY, \
                 .dst_kind = ANY

/* Arguments that CUDA refuses must not trip the tracer either. */
SCENARIO(failed_calls)
{
    buffers m = make_buffers();
    void *p = NULL;
    EXPECT(cudaMalloc, (&p, (size_t)1 << 50), ALLOC(DEVICE, (size_t)1 << 50),
           .result = MT_RESULT_OUT_OF_MEMORY);
    EXPECT(cudaMalloc, (NULL, 64), ALLOC(DEVICE, 64), .result = cudaErrorInvalidValue);
    EXPECT(cudaMemcpy, (NULL, m.pageable, 64, UP), INVALID_COPY);
    EXPECT(cudaMemcpy, (m.device, NULL, 64, UP), INVALID_COPY);
    EXPECT(cudaMemcpy3D, (NULL), INVALID_COPY);
    EXPECT(cudaFree, (m.device + 8), FREE(m.device + 8), .result = cudaErrorInvalidValue);
    EXPECT(cudaMemcpy, (m.device, m.pageable, 64, UP), COPY(H2D, PAGEABLE, DEVICE, 64));
}

#define KEEPS_ERRNO(call) REQUIRE((errno = EDOM, (void)(call), errno == EDOM))

/* The first call, a new stack and a new chunk each take the tracer through system calls. */
SCENARIO(untouched_state)
{
    static char host[BUFFER_BYTES];
    void *device = NULL;
    void *other = NULL;
    KEEPS_ERRNO(cudaMalloc(&device, BUFFER_BYTES));
    KEEPS_ERRNO(cudaMallocHost(&other, BUFFER_BYTES));
    KEEPS_ERRNO(cudaMallocManaged(&other, BUFFER_BYTES, cudaMemAttachGlobal));
    KEEPS_ERRNO(cudaMemcpy(device, host, 64, cudaMemcpyDefault));
    REQUIRE(cudaPeekAtLastError() == cudaSuccess);

    KEEPS_ERRNO(cudaMalloc(&other, (size_t)1 << 50));
    size_t count = 20000;
    for (size_t i = 0; i < count; i++)
        KEEPS_ERRNO(cudaMemcpyAsync(device, host + i, 64, cudaMemcpyDefault, NULL));
    KEEPS_ERRNO(launch(&idle_kernel, NULL, NULL));
    REQUIRE(cudaGetLastError() == cudaErrorMemoryAllocation);
    REQUIRE(CONTROLS->work_count() == count + 2);
    REQUIRE(CONTROLS->wait_count() == 0);
}

static __attribute__((noinline)) void copy_and_print_caller(const buffers *m, size_t bytes)
{
    extern char __executable_start; /* the linker defines it */
    CHECK(cudaMemcpy(m->device, m->pageable, bytes, UP));
    printf("%zu\n", (size_t)((char *)__builtin_return_address(0) - &__executable_start));
}

/* One line of a helper, reached from two sites. */
SCENARIO(call_sites)
{
    buffers m = make_buffers();
    for (volatile int i = 0; i < 2; i++) {
        copy_and_print_caller(&m, 1);
        copy_and_print_caller(&m, 2);
    }
}
