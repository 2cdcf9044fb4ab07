// Managed memory that moves to the GPU once and stays there.
#include "kernels/examples/work.cuh"

constexpr int ROUNDS = 25000;

static void run(size_t bytes, int count)
{
    REQUIRE(bytes <= MAX_MANAGED_BYTES);
    float *state;
    CHECK(cudaMallocManaged(&state, bytes));
    memset(state, 0, bytes);
    for (int i = 0; i < count; i++)
        transform<<<blocks(bytes), THREADS>>>(state, state, bytes, ROUNDS);
    CHECK(cudaDeviceSynchronize());
    REQUIRE(state[0] > 0);
    CHECK(cudaFree(state));
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {4 * MIB, 100, nullptr, run, nullptr});
}
