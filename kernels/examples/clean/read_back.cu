// A few bytes are read back after each long kernel. The copy looks slow, but it only waits.
#include "kernels/examples/work.cuh"

constexpr int ROUNDS = 50000;

static void run(size_t bytes, int count)
{
    DeviceBuffer state(bytes);
    for (int i = 0; i < count; i++) {
        transform<<<blocks(bytes), THREADS>>>(state, state, bytes, ROUNDS);
        float residual;
        CHECK(cudaMemcpy(&residual, state, sizeof residual, DOWN));
        REQUIRE(residual > 0);
    }
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {4 * MIB, 50, nullptr, run, nullptr});
}
