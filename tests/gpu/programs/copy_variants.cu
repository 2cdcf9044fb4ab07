// Every form of copy that the runtime has, on every kind of memory, and some calls that fail.
// The items of a batch may share a GPU operation, so batches run only with the argument `batch`.
#include "kernels/check.h"
#include "tests/gpu/programs/tally.h"

#include <string.h>

#define COPY(route, bytes, call) (CHECK(call), tally(route, bytes))

constexpr size_t BYTES = MIB;
constexpr size_t WIDTH = 256, PITCH = 1024, HEIGHT = 64, DEPTH = 4;
constexpr cudaMemcpyKind UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost;
constexpr cudaMemcpyKind WITHIN = cudaMemcpyDeviceToDevice;

__device__ char symbol[4 * KIB];

static char pageable[BYTES];
static char *pinned, *device, *other;
static cudaStream_t stream;

static void copy_linear()
{
    COPY("h2d pageable device", BYTES, cudaMemcpy(device, pageable, BYTES, UP)); // site: first
    COPY("d2h device pageable", BYTES, cudaMemcpy(pageable, device, BYTES, cudaMemcpyDefault));
    COPY("h2d pinned device", 1000, cudaMemcpyAsync(device, pinned, 1000, UP, stream));
    COPY("d2h device pinned", 2000, cudaMemcpyAsync(pinned, device, 2000, DOWN, stream));
    COPY("d2d device device", 3000, cudaMemcpy(other, device, 3000, WITHIN));
    COPY("d2d device device", 4000, cudaMemcpyPeer(other, 0, device, 0, 4000));
    COPY("d2d device device", 5000, cudaMemcpyPeerAsync(other, 0, device, 0, 5000, stream));
}

static void copy_symbols()
{
    COPY("h2d pageable device", 100, cudaMemcpyToSymbol(symbol, pageable, 100));
    COPY("d2h device pageable", 200, cudaMemcpyFromSymbol(pageable, symbol, 200, 8));
    COPY("h2d pinned device", 300, cudaMemcpyToSymbolAsync(symbol, pinned, 300, 0, UP, stream));
    COPY("d2h device pinned", 400, cudaMemcpyFromSymbolAsync(pinned, symbol, 400, 0, DOWN, stream));
}

static void copy_pitched()
{
    char *rows;
    size_t pitch;
    CHECK(cudaMallocPitch(&rows, &pitch, WIDTH, HEIGHT));
    COPY("h2d pageable device", WIDTH * HEIGHT,
         cudaMemcpy2D(rows, pitch, pageable, PITCH, WIDTH, HEIGHT, UP));
    COPY("d2h device pinned", WIDTH * HEIGHT,
         cudaMemcpy2DAsync(pinned, PITCH, rows, pitch, WIDTH, HEIGHT, DOWN, stream));

    cudaMemcpy3DParms box = {};
    box.extent = make_cudaExtent(WIDTH, HEIGHT, DEPTH);
    box.srcPtr = make_cudaPitchedPtr(pinned, PITCH, WIDTH, HEIGHT);
    box.kind = UP;
    CHECK(cudaMalloc3D(&box.dstPtr, box.extent));
    COPY("h2d pinned device", WIDTH * HEIGHT * DEPTH, cudaMemcpy3D(&box));
    COPY("h2d pinned device", WIDTH * HEIGHT * DEPTH, cudaMemcpy3DAsync(&box, stream));

    cudaMemcpy3DPeerParms peer = {};
    peer.extent = box.extent;
    peer.srcPtr = box.dstPtr;
    peer.dstPtr = make_cudaPitchedPtr(other, PITCH, WIDTH, HEIGHT);
    COPY("d2d device device", WIDTH * HEIGHT * DEPTH, cudaMemcpy3DPeer(&peer));
    COPY("d2d device device", WIDTH * HEIGHT * DEPTH, cudaMemcpy3DPeerAsync(&peer, stream));
    CHECK(cudaFree(box.dstPtr.ptr));
    CHECK(cudaFree(rows));
}

static void copy_arrays()
{
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    const size_t bytes = WIDTH * HEIGHT;
    cudaArray_t first, second;
    CHECK(cudaMallocArray(&first, &format, WIDTH / sizeof(float), HEIGHT));
    CHECK(cudaMallocArray(&second, &format, WIDTH / sizeof(float), HEIGHT));
    COPY("h2d pageable array", bytes,
         cudaMemcpy2DToArray(first, 0, 0, pageable, PITCH, WIDTH, HEIGHT, UP));
    COPY("h2d pinned array", bytes,
         cudaMemcpy2DToArrayAsync(first, 0, 0, pinned, PITCH, WIDTH, HEIGHT, UP, stream));
    COPY("d2d array array", bytes,
         cudaMemcpy2DArrayToArray(second, 0, 0, first, 0, 0, WIDTH, HEIGHT));
    COPY("d2h array pageable", bytes,
         cudaMemcpy2DFromArray(pageable, PITCH, second, 0, 0, WIDTH, HEIGHT, DOWN));
    COPY("d2h array pinned", bytes,
         cudaMemcpy2DFromArrayAsync(pinned, PITCH, second, 0, 0, WIDTH, HEIGHT, DOWN, stream));

    // With an array on either side, the extent's width counts elements, not bytes.
    cudaMemcpy3DParms box = {};
    box.extent = make_cudaExtent(WIDTH / sizeof(float), HEIGHT, DEPTH);
    box.srcPtr = make_cudaPitchedPtr(pinned, PITCH, WIDTH, HEIGHT);
    box.kind = UP;
    CHECK(cudaMalloc3DArray(&box.dstArray, &format, box.extent));
    COPY("h2d pinned array", bytes * DEPTH, cudaMemcpy3D(&box));
    CHECK(cudaFreeArray(box.dstArray));
    CHECK(cudaFreeArray(second));
    CHECK(cudaFreeArray(first));
}

static void copy_other_memory()
{
    CHECK(cudaHostRegister(pageable, BYTES, cudaHostRegisterDefault));
    COPY("h2d pinned device", 6000, cudaMemcpy(device, pageable, 6000, UP));
    CHECK(cudaHostUnregister(pageable));
    COPY("h2d pageable device", 7000, cudaMemcpy(device, pageable, 7000, UP));

    char *pooled;
    cudaMemPool_t pool;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMallocFromPoolAsync(&pooled, BYTES, pool, stream));
    CHECK(cudaFreeAsync(pooled, stream));
    CHECK(cudaMallocAsync(&pooled, BYTES, stream));
    COPY("h2d pinned device", 8000, cudaMemcpyAsync(pooled, pinned, 8000, UP, stream));
    CHECK(cudaFreeAsync(pooled, stream));
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaMemPoolTrimTo(pool, 0));

    char *managed;
    CHECK(cudaMallocManaged(&managed, BYTES));
    CHECK(mt_prefetch(managed, BYTES, 0));
    COPY("h2d pinned managed", BYTES, cudaMemcpy(managed, pinned, BYTES, UP));
    CHECK(cudaFree(managed));
}

static void copy_batches()
{
#if CUDART_VERSION >= 12080
    constexpr size_t ITEMS = 4;
    void *targets[ITEMS], *sources[ITEMS];
    size_t sizes[ITEMS], first_item = 0;
    for (size_t i = 0; i < ITEMS; i++) {
        targets[i] = device + i * 64 * KIB;
        sources[i] = pinned + i * 64 * KIB;
        sizes[i] = (i + 1) * KIB;
        tally("h2d pinned device", sizes[i]);
    }
    cudaMemcpyAttributes attributes = {};
    attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    cudaMemcpy3DBatchOp box = {};
    box.src.type = box.dst.type = cudaMemcpyOperandTypePointer;
    box.src.op.ptr.ptr = device;
    box.dst.op.ptr.ptr = pinned;
    box.extent = make_cudaExtent(WIDTH, HEIGHT, DEPTH);
    box.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    tally("d2h device pinned", WIDTH * HEIGHT * DEPTH);
#if CUDART_VERSION >= 13000
    CHECK(
        cudaMemcpyBatchAsync(targets, sources, sizes, ITEMS, &attributes, &first_item, 1, stream));
    CHECK(cudaMemcpy3DBatchAsync(1, &box, 0, stream));
#else
    size_t failed;
    CHECK(cudaMemcpyBatchAsync(targets, sources, sizes, ITEMS, &attributes, &first_item, 1, &failed,
                               stream));
    CHECK(cudaMemcpy3DBatchAsync(1, &box, &failed, 0, stream));
#endif
#endif
}

static void expect_failure(cudaError_t result)
{
    REQUIRE(result != cudaSuccess);
    REQUIRE(cudaGetLastError() == result);
}

// None of these is a transfer, and each must leave its error for the program to read.
static void fail()
{
    expect_failure(cudaMemcpy(nullptr, pinned, BYTES, UP));
    expect_failure(cudaMemcpy2D(device, 8, pinned, 8, 16, 4, UP));
    expect_failure(cudaMemcpyToSymbol(symbol, pinned, BYTES));
}

int main(int argc, char **argv)
{
    CHECK(cudaHostAlloc(&pinned, BYTES, cudaHostAllocDefault));
    CHECK(cudaMalloc(&device, BYTES));
    CHECK(cudaMalloc(&other, BYTES));
    CHECK(cudaStreamCreate(&stream));
    memset(pageable, 1, BYTES);
    memset(pinned, 2, BYTES);
    CHECK(cudaMemset(other, 0, BYTES));
    CHECK(cudaMemsetAsync(device, 0, BYTES, stream));

    copy_linear();
    copy_symbols();
    copy_pitched();
    copy_arrays();
    copy_other_memory();
    if (argc > 1 && strcmp(argv[1], "batch") == 0)
        copy_batches();
    fail();

    CHECK(cudaDeviceSynchronize());
    CHECK(cudaFree(other));
    CHECK(cudaFree(device));
    CHECK(cudaFreeHost(pinned));
    return 0;
}
