// Each step starts a large upload on one stream, and needs a small one on another. The small one
// waits for the copy engine, and its kernel with it. The fix has a kernel fetch the small buffer.
#include "kernels/examples/work.cuh"

// A much smaller copy travels with its command, and needs no engine.
constexpr size_t REQUEST_BYTES = 48 * KIB;
// The kernel lasts about as long as the large upload.
constexpr size_t BYTES_PER_ROUND = 128;

static void serve(size_t bytes, int count, bool by_kernel)
{
    PinnedBuffer table(bytes), request(REQUEST_BYTES);
    DeviceBuffer loaded(bytes), input(REQUEST_BYTES);
    cudaStream_t loading, serving;
    CHECK(cudaStreamCreate(&loading));
    CHECK(cudaStreamCreate(&serving));
    const unsigned grid = blocks(REQUEST_BYTES);
    transform<<<grid, THREADS>>>(input, input, REQUEST_BYTES);
    for (int i = 0; i < count; i++) {
        CHECK(cudaMemcpyAsync(loaded, table, bytes, UP, loading)); // site: copy-queue
        if (by_kernel)
            transform<<<grid, THREADS, 0, serving>>>(input, request, REQUEST_BYTES, 0);
        else
            CHECK(cudaMemcpyAsync(input, request, REQUEST_BYTES, UP, serving));
        transform<<<grid, THREADS, 0, serving>>>(input, input, REQUEST_BYTES,
                                                 int(bytes / BYTES_PER_ROUND));
        CHECK(cudaDeviceSynchronize());
    }
    CHECK(cudaStreamDestroy(loading));
    CHECK(cudaStreamDestroy(serving));
}

static void slow(size_t bytes, int count)
{
    serve(bytes, count, false);
}

static void fixed(size_t bytes, int count)
{
    serve(bytes, count, true);
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {8 * MIB, 40, slow, fixed, nullptr});
}
