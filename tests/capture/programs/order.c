/* Host functions, waits for values, and the calls of CUDA 13.1 and 13.2. */
#include "tests/capture/programs/scenario.h"
#include "tests/standin/recent.h"

#include <cuda.h>

static void count_function(void *count)
{
    ++*(int *)count;
}

static void count_callback(cudaStream_t stream, cudaError_t status, void *count)
{
    (void)stream;
    *(int *)count += status == cudaSuccess;
}

SCENARIO(host_functions)
{
    buffers m = make_buffers();
    int count = 0;
    CHECK(cudaLaunchHostFunc(m.stream, count_function, &count));
    CHECK(cudaStreamAddCallback(m.stream, count_callback, &count, 0));
#if STANDIN_ABI >= 13
    CHECK(recent_host_function(m.stream, count_function, &count, 1));
#else
    CHECK(cudaLaunchHostFunc(m.stream, count_function, &count));
#endif
    REQUIRE(count == 3);
}

SCENARIO(driver_order)
{
    buffers m = make_buffers();
    CUcontext context = NULL;
    cudaEvent_t event = NULL;
    CHECK(DRIVER(cuCtxGetCurrent)(&context));
    CHECK(cudaEventCreate(&event));
    CHECK(DRIVER(cuStreamWaitValue32)(m.stream, AT(m.device), 1, 0));
    EXPECT_FROM(DRIVER(cuCtxRecordEvent), "cuCtxRecordEvent", (context, event), CLASS(EVENT_RECORD),
                .flags = MT_FLAG_DRIVER, .src = AT(context), .handle = AT(event));
    EXPECT_FROM(DRIVER(cuCtxWaitEvent), "cuCtxWaitEvent", (context, event), CLASS(STREAM_WAIT),
                .flags = MT_FLAG_DRIVER, .src = AT(context), .handle = AT(event));
}

SCENARIO(copies_with_attributes)
{
    buffers m = make_buffers();
    (void)m;
#if STANDIN_ABI >= 13
    struct cudaMemcpyAttributes attributes = {.srcAccessOrder = cudaMemcpySrcAccessOrderStream};
    EXPECT_FROM(recent_copy, "cudaMemcpyWithAttributesAsync",
                (m.device, m.pinned, 96, &attributes, m.stream), COPY(H2D, PINNED, DEVICE, 96),
                ASYNC_ON(m.stream), .dst = AT(m.device), .src = AT(m.pinned));
    EXPECT_FROM(recent_copy, "cudaMemcpyWithAttributesAsync",
                (m.pageable, m.device, 32, &attributes, NULL), COPY(D2H, DEVICE, PAGEABLE, 32),
                ASYNC_ON(DEFAULT_STREAM));
    struct cudaMemcpy3DBatchOp box = {
        .src = {cudaMemcpyOperandTypePointer, .op.ptr = {m.pageable, .rowLength = 64}},
        .dst = {cudaMemcpyOperandTypePointer, .op.ptr = {m.device}},
        .extent = {16, 4, 2}};
    EXPECT_FROM(recent_copy_3d, "cudaMemcpy3DWithAttributesAsync", (&box, 0, m.stream),
                COPY(H2D, PAGEABLE, DEVICE, 128), ASYNC_ON(m.stream), .src = AT(m.pageable),
                .row_bytes = 16, .pitch_bytes = 64);
#endif
}

SCENARIO(execution_contexts)
{
    make_buffers();
#if STANDIN_ABI >= 13
    CUcontext context = NULL;
    cudaEvent_t event = NULL;
    cudaStream_t stream = NULL;
    CHECK(DRIVER(cuCtxGetCurrent)(&context));
    CHECK(cudaEventCreate(&event));
    EXPECT_FROM(recent_stream, "cudaExecutionCtxStreamCreate", (&stream, context, 1, 0),
                CLASS(STREAM_CREATE), .stream = AT(stream), .src = AT(context), .argument = 1);
    EXPECT_FROM(recent_record, "cudaExecutionCtxRecordEvent", (context, event), CLASS(EVENT_RECORD),
                .src = AT(context), .handle = AT(event));
    EXPECT_FROM(recent_wait, "cudaExecutionCtxWaitEvent", (context, event), CLASS(STREAM_WAIT),
                .src = AT(context), .handle = AT(event));
    EXPECT_FROM(recent_synchronize, "cudaExecutionCtxSynchronize", (context), CLASS(SYNC_DEVICE),
                .src = AT(context));
#endif
}
