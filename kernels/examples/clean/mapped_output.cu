// A compute-heavy kernel writes each result once, straight to mapped host memory.
#include "kernels/examples/work.cuh"

constexpr int ROUNDS = 100000;

static void run(size_t bytes, int count)
{
    DeviceBuffer input(bytes);
    PinnedBuffer result(bytes);
    for (int i = 0; i < count; i++) {
        transform<<<blocks(bytes), THREADS>>>(result, input, bytes, ROUNDS);
        CHECK(cudaDeviceSynchronize());
        REQUIRE(result[0] > 1);
    }
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {4 * MIB, 25, nullptr, run, nullptr});
}
