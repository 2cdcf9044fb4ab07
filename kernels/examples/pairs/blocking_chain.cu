// Pinned arrays go up one blocking copy after another, so the link idles between them.
// The fix queues them all and synchronises once.
#include "kernels/examples/work.cuh"

constexpr int ARRAYS = 3;

struct Array {
    PinnedBuffer host;
    DeviceBuffer device;
    Array(size_t bytes) : host(bytes), device(bytes)
    {
    }
};

static void slow(size_t bytes, int count)
{
    const Array arrays[ARRAYS] = {{bytes}, {bytes}, {bytes}};
    for (int i = 0; i < count; i++) {
        const Array &array = arrays[i % ARRAYS];
        CHECK(cudaMemcpy(array.device, array.host, bytes, UP)); // site: blocking-chain
    }
}

static void fixed(size_t bytes, int count)
{
    const Array arrays[ARRAYS] = {{bytes}, {bytes}, {bytes}};
    for (int i = 0; i < count; i++) {
        const Array &array = arrays[i % ARRAYS];
        CHECK(cudaMemcpyAsync(array.device, array.host, bytes, UP));
    }
    CHECK(cudaStreamSynchronize(0));
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {256 * KIB, 2000, slow, fixed, nullptr});
}
