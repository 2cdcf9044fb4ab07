// Each step uploads an array of records one at a time. The fix uploads the array in one copy.
#include "kernels/examples/work.cuh"

constexpr int STEPS = 20;

static void slow(size_t bytes, int count)
{
    const size_t total = bytes * count, floats = bytes / sizeof(float);
    PinnedBuffer host(total);
    DeviceBuffer device(total);
    for (int step = 0; step < STEPS; step++) {
        for (size_t at = 0; at < count * floats; at += floats)
            CHECK(cudaMemcpyAsync(device + at, host + at, bytes, UP)); // site: small-copies
        transform<<<blocks(total), THREADS>>>(device, device, total);
        CHECK(cudaStreamSynchronize(0));
    }
}

static void fixed(size_t bytes, int count)
{
    const size_t total = bytes * count;
    PinnedBuffer host(total);
    DeviceBuffer device(total);
    for (int step = 0; step < STEPS; step++) {
        CHECK(cudaMemcpyAsync(device, host, total, UP));
        transform<<<blocks(total), THREADS>>>(device, device, total);
        CHECK(cudaStreamSynchronize(0));
    }
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {256, 400, slow, fixed, nullptr});
}
