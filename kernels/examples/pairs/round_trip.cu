// Each stage downloads its result, and the next uploads it unchanged. The fix leaves it on the
// GPU. Seeing this takes MEMTRACE_HASH=1.
#include "kernels/examples/work.cuh"

static void slow(size_t bytes, int count)
{
    PinnedBuffer host(bytes);
    DeviceBuffer device(bytes);
    for (int i = 0; i < count; i++) {
        CHECK(cudaMemcpy(device, host, bytes, UP)); // site: round-trip
        transform<<<blocks(bytes), THREADS>>>(device, device, bytes);
        CHECK(cudaMemcpy(host, device, bytes, DOWN));
    }
}

static void fixed(size_t bytes, int count)
{
    PinnedBuffer host(bytes);
    DeviceBuffer device(bytes);
    CHECK(cudaMemcpy(device, host, bytes, UP));
    for (int i = 0; i < count; i++)
        transform<<<blocks(bytes), THREADS>>>(device, device, bytes);
    CHECK(cudaMemcpy(host, device, bytes, DOWN));
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {4 * MIB, 80, slow, fixed, nullptr});
}
