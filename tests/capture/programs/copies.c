/* Every form of copy and memset. */
#include "tests/capture/programs/scenario.h"
#include "tests/standin/changed.h"

#define UP cudaMemcpyHostToDevice
#define DOWN cudaMemcpyDeviceToHost
#define ACROSS cudaMemcpyDeviceToDevice

SCENARIO(linear_copies)
{
    buffers m = make_buffers();
    EXPECT(cudaMemcpy, (m.device, m.pageable, 100, UP), COPY(H2D, PAGEABLE, DEVICE, 100),
           .dst = AT(m.device), .src = AT(m.pageable), .stream = DEFAULT_STREAM);
    EXPECT(cudaMemcpy, (m.pinned + 8, m.device + 16, 200, DOWN), COPY(D2H, DEVICE, PINNED, 200),
           .dst = AT(m.pinned + 8), .src = AT(m.device + 16));
    EXPECT(cudaMemcpy, (m.device + 4096, m.device, 300, ACROSS), COPY(D2D, DEVICE, DEVICE, 300));
    EXPECT(cudaMemcpyAsync, (m.device, m.pinned, 400, UP, m.stream), COPY(H2D, PINNED, DEVICE, 400),
           ASYNC_ON(m.stream));
    EXPECT(cudaMemcpyAsync, (m.pageable, m.device, 500, DOWN, NULL),
           COPY(D2H, DEVICE, PAGEABLE, 500), ASYNC_ON(DEFAULT_STREAM));
    EXPECT(cudaMemcpyAsync, (m.device, m.pinned, 600, UP, cudaStreamPerThread),
           COPY(H2D, PINNED, DEVICE, 600), ASYNC_ON(MT_STREAM_PER_THREAD));
    EXPECT(cudaMemcpyAsync, (m.device, m.pinned, 700, UP, cudaStreamLegacy),
           COPY(H2D, PINNED, DEVICE, 700), ASYNC_ON(MT_STREAM_LEGACY));
    EXPECT(cudaMemcpy, (m.device, m.pinned, 800, cudaMemcpyDefault),
           COPY(H2D, PINNED, DEVICE, 800));
    EXPECT(cudaMemcpy, (m.pageable, m.device, 900, cudaMemcpyDefault),
           COPY(D2H, DEVICE, PAGEABLE, 900));
}

SCENARIO(changing_kinds)
{
    buffers m = make_buffers();
    EXPECT(cudaMemcpy, (m.device, m.pageable, 64, UP), COPY(H2D, PAGEABLE, DEVICE, 64));
    EXPECT(cudaHostRegister, (m.pageable, 8192, 0), ALLOC(PINNED, 8192), .dst = AT(m.pageable),
           .flags = MT_FLAG_REGISTER);
    EXPECT(cudaMemcpy, (m.device, m.pageable, 64, UP), COPY(H2D, PINNED, DEVICE, 64));
    EXPECT(cudaMemcpy, (m.device + 64, m.pageable + 8128, 64, UP), COPY(H2D, PINNED, DEVICE, 64));
    EXPECT(cudaMemcpy, (m.device, m.pageable + 8192, 64, UP), COPY(H2D, PAGEABLE, DEVICE, 64));
    EXPECT(cudaHostUnregister, (m.pageable), FREE(m.pageable), .flags = MT_FLAG_REGISTER);
    EXPECT(cudaMemcpy, (m.device, m.pageable, 64, UP), COPY(H2D, PAGEABLE, DEVICE, 64));

    char *managed = NULL;
    EXPECT(cudaMallocManaged, ((void **)&managed, 4096, cudaMemAttachGlobal), ALLOC(MANAGED, 4096));
    EXPECT(cudaMemcpy, (managed + 64, m.pageable, 64, UP), COPY(H2D, PAGEABLE, MANAGED, 64));
}

SCENARIO(empty_copy)
{
    buffers m = make_buffers();
    upload(&m, 1, 0);
}

SCENARIO(host_to_host)
{
    buffers m = make_buffers();
    EXPECT(cudaMemcpy, (m.pinned, m.pageable, 64, cudaMemcpyHostToHost),
           COPY(H2H, PAGEABLE, PINNED, 64));
}

SCENARIO(pitched_copies)
{
    buffers m = make_buffers();
    EXPECT(cudaMemcpy2D, (m.device, 512, m.pageable, 256, 16, 10, UP),
           COPY(H2D, PAGEABLE, DEVICE, 160), .row_bytes = 16, .pitch_bytes = 256);
    EXPECT(cudaMemcpy2DAsync, (m.pinned, 128, m.device, 512, 32, 10, DOWN, m.stream),
           COPY(D2H, DEVICE, PINNED, 320), ASYNC_ON(m.stream), .row_bytes = 32, .pitch_bytes = 128);

    struct cudaMemcpy3DParms box = {.srcPtr = {m.pinned, 128, 128, 4},
                                    .dstPtr = {m.device, 512, 512, 4},
                                    .extent = {64, 4, 3},
                                    .kind = UP};
    EXPECT(cudaMemcpy3D, (&box), COPY(H2D, PINNED, DEVICE, 768), .row_bytes = 64,
           .pitch_bytes = 128, .src = AT(m.pinned));
    EXPECT(cudaMemcpy3DAsync, (&box, m.stream), COPY(H2D, PINNED, DEVICE, 768), ASYNC_ON(m.stream));
}

SCENARIO(array_copies)
{
    buffers m = make_buffers();
    struct cudaChannelFormatDesc two_floats = {32, 32, 0, 0, cudaChannelFormatKindFloat};
    cudaArray_t a = NULL;
    cudaArray_t b = NULL;
    EXPECT(cudaMallocArray, (&a, &two_floats, 64, 16, 0), ALLOC(ARRAY, 8192), .dst = AT(a));
    EXPECT(cudaMallocArray, (&b, &two_floats, 64, 16, 0), ALLOC(ARRAY, 8192), .dst = AT(b));

    EXPECT(cudaMemcpyToArray, (a, 0, 0, m.pageable, 64, UP), COPY(H2D, PAGEABLE, ARRAY, 64));
    EXPECT(cudaMemcpyToArrayAsync, (a, 0, 0, m.device, 72, ACROSS, m.stream),
           COPY(D2D, DEVICE, ARRAY, 72), ASYNC_ON(m.stream));
    EXPECT(cudaMemcpyFromArray, (m.pageable, a, 0, 0, 80, DOWN), COPY(D2H, ARRAY, PAGEABLE, 80));
    EXPECT(cudaMemcpyFromArrayAsync, (m.pinned, a, 0, 0, 88, DOWN, m.stream),
           COPY(D2H, ARRAY, PINNED, 88), ASYNC_ON(m.stream));
    EXPECT(cudaMemcpyArrayToArray, (b, 0, 0, a, 0, 0, 96, ACROSS), COPY(D2D, ARRAY, ARRAY, 96));
    EXPECT(cudaMemcpy2DToArray, (a, 0, 0, m.pageable, 512, 64, 2, UP),
           COPY(H2D, PAGEABLE, ARRAY, 128));
    EXPECT(cudaMemcpy2DToArrayAsync, (a, 0, 0, m.pinned, 512, 64, 3, UP, m.stream),
           COPY(H2D, PINNED, ARRAY, 192), ASYNC_ON(m.stream));
    EXPECT(cudaMemcpy2DFromArray, (m.pageable, 512, a, 0, 0, 64, 4, DOWN),
           COPY(D2H, ARRAY, PAGEABLE, 256));
    EXPECT(cudaMemcpy2DFromArrayAsync, (m.pinned, 512, a, 0, 0, 64, 5, DOWN, m.stream),
           COPY(D2H, ARRAY, PINNED, 320), ASYNC_ON(m.stream));
    EXPECT(cudaMemcpy2DArrayToArray, (b, 0, 0, a, 0, 0, 64, 6, ACROSS),
           COPY(D2D, ARRAY, ARRAY, 384));

    /* With an array on one side, the extent is in elements. */
    cudaArray_t cube = NULL;
    struct cudaExtent extent = {8, 4, 2};
    EXPECT(cudaMalloc3DArray, (&cube, &two_floats, extent, 0), ALLOC(ARRAY, 512), .dst = AT(cube));
    struct cudaMemcpy3DParms box = {
        .srcPtr = {m.pageable, 64, 8, 4}, .dstArray = cube, .extent = extent, .kind = UP};
    EXPECT(cudaMemcpy3D, (&box), COPY(H2D, PAGEABLE, ARRAY, 512));
    EXPECT(cudaFreeArray, (cube), FREE(cube));
}

SCENARIO(symbol_copies)
{
    static char symbol[256];
    buffers m = make_buffers();
    EXPECT(cudaMemcpyToSymbol, (symbol, m.pageable, 10, 0, UP), COPY(H2D, PAGEABLE, DEVICE, 10),
           .flags = MT_FLAG_SYMBOL);
    EXPECT(cudaMemcpyToSymbol, (symbol, m.pageable, 20, 8, cudaMemcpyDefault),
           COPY(H2D, PAGEABLE, DEVICE, 20), .flags = MT_FLAG_SYMBOL);
    EXPECT(cudaMemcpyFromSymbol, (m.pageable, symbol, 30, 0, DOWN), COPY(D2H, DEVICE, PAGEABLE, 30),
           .flags = MT_FLAG_SYMBOL);
    EXPECT(cudaMemcpyToSymbolAsync, (symbol, m.device, 40, 0, ACROSS, m.stream),
           COPY(D2D, DEVICE, DEVICE, 40), .flags = MT_FLAG_SYMBOL | MT_FLAG_ASYNC);
    EXPECT(cudaMemcpyFromSymbolAsync, (m.pinned, symbol, 50, 0, DOWN, m.stream),
           COPY(D2H, DEVICE, PINNED, 50), .flags = MT_FLAG_SYMBOL | MT_FLAG_ASYNC);
}

SCENARIO(peer_copies)
{
    buffers m = make_buffers();
    char *other = NULL;
    CHECK(cudaSetDevice(1));
    EXPECT(cudaMalloc, ((void **)&other, 8192), ALLOC(DEVICE, 8192), .device = 1);
    EXPECT(cudaMemcpy, (other, m.pinned, 8, UP), COPY(H2D, PINNED, DEVICE, 8), .device = 1);
    CHECK(cudaSetDevice(0));
    EXPECT(cudaMemcpyPeer, (other, 1, m.device, 0, 10), COPY(P2P, DEVICE, DEVICE, 10));
    EXPECT(cudaMemcpyPeerAsync, (m.device, 0, other, 1, 20, m.stream),
           COPY(P2P, DEVICE, DEVICE, 20), ASYNC_ON(m.stream));
    EXPECT(cudaMemcpy, (other, m.device, 30, cudaMemcpyDefault), COPY(P2P, DEVICE, DEVICE, 30));
    struct cudaMemcpy3DPeerParms box = {.srcPtr = {m.device, 512, 512, 2},
                                        .dstPtr = {other, 512, 512, 2},
                                        .dstDevice = 1,
                                        .extent = {16, 2, 2}};
    EXPECT(cudaMemcpy3DPeer, (&box), COPY(P2P, DEVICE, DEVICE, 64));
    EXPECT(cudaMemcpy3DPeerAsync, (&box, m.stream), COPY(P2P, DEVICE, DEVICE, 64),
           ASYNC_ON(m.stream));
}

#if STANDIN_ABI >= 13
#define NO_FAIL_INDEX
#else
#define NO_FAIL_INDEX &(size_t){0},
#endif

#define BATCH(size, items)                                                                         \
    CLASS(COPY), .bytes = (size), .argument = (items), .flags = MT_FLAG_ASYNC | MT_FLAG_BATCH,     \
                 .stream = AT(m.stream), .direction = ANY, .src_kind = ANY, .dst_kind = ANY

SCENARIO(batch_copies)
{
    buffers m = make_buffers();
    void *dsts[] = {m.device, m.device + 1024, m.pinned + 4096};
    void *srcs[] = {m.pinned, m.pinned + 1024, m.device + 4096};
    size_t sizes[] = {100, 200, 400};
    struct cudaMemcpyAttributes order = {.srcAccessOrder = cudaMemcpySrcAccessOrderStream};
    EXPECT_FROM(changed_batch, "cudaMemcpyBatchAsync",
                (dsts, srcs, sizes, 3, &order, &(size_t){0}, 1, NO_FAIL_INDEX m.stream),
                BATCH(700, 3));

    struct cudaMemcpy3DBatchOp boxes[2] = {0};
    for (size_t i = 0; i < 2; i++) {
        boxes[i].src.type = boxes[i].dst.type = cudaMemcpyOperandTypePointer;
        boxes[i].src.op.ptr.ptr = srcs[i];
        boxes[i].dst.op.ptr.ptr = dsts[i];
        boxes[i].extent = (struct cudaExtent){16, 2, i + 1};
        boxes[i].srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    }
    EXPECT_FROM(changed_batch_3d, "cudaMemcpy3DBatchAsync", (2, boxes, NO_FAIL_INDEX 0, m.stream),
                BATCH(96, 2));
}

#define SET(size) CLASS(MEMSET), .dst = AT(m.device), .dst_kind = MT_KIND_DEVICE, .bytes = (size)

SCENARIO(memsets)
{
    buffers m = make_buffers();
    struct cudaPitchedPtr box = {m.device, 512, 512, 2};
    struct cudaExtent extent = {16, 2, 3};
    EXPECT(cudaMemset, (m.device, 0, 10), SET(10), .stream = DEFAULT_STREAM);
    EXPECT(cudaMemsetAsync, (m.device, 0, 20, m.stream), SET(20), ASYNC_ON(m.stream));
    EXPECT(cudaMemset2D, (m.device, 512, 0, 10, 3), SET(30));
    EXPECT(cudaMemset2DAsync, (m.device, 512, 0, 10, 4, m.stream), SET(40), ASYNC_ON(m.stream));
    EXPECT(cudaMemset3D, (box, 0, extent), SET(96));
    EXPECT(cudaMemset3DAsync, (box, 0, extent, m.stream), SET(96), ASYNC_ON(m.stream));
}
