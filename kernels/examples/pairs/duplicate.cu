// Each step uploads weights that have not changed. The fix uploads them once.
// Seeing this takes MEMTRACE_HASH=1.
#include "kernels/examples/work.cuh"

static void slow(size_t bytes, int count)
{
    PinnedBuffer host(bytes);
    DeviceBuffer weights(bytes), result(bytes);
    for (int i = 0; i < count; i++) {
        CHECK(cudaMemcpy(weights, host, bytes, UP)); // site: duplicate
        transform<<<blocks(bytes), THREADS>>>(result, weights, bytes);
    }
}

static void fixed(size_t bytes, int count)
{
    PinnedBuffer host(bytes);
    DeviceBuffer weights(bytes), result(bytes);
    CHECK(cudaMemcpy(weights, host, bytes, UP));
    for (int i = 0; i < count; i++)
        transform<<<blocks(bytes), THREADS>>>(result, weights, bytes);
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {4 * MIB, 150, slow, fixed, nullptr});
}
