// Each step allocates and frees its scratch space. The fix allocates it once.
#include "kernels/examples/work.cuh"

static void step(float *state, float *scratch, size_t bytes)
{
    transform<<<blocks(bytes), THREADS>>>(scratch, state, bytes);
    transform<<<blocks(bytes), THREADS>>>(state, scratch, bytes);
}

static void slow(size_t bytes, int count)
{
    DeviceBuffer state(bytes);
    for (int i = 0; i < count; i++) {
        float *scratch;
        CHECK(cudaMalloc(&scratch, bytes)); // site: alloc-churn
        step(state, scratch, bytes);
        CHECK(cudaFree(scratch));
    }
}

static void fixed(size_t bytes, int count)
{
    DeviceBuffer state(bytes), scratch(bytes);
    for (int i = 0; i < count; i++)
        step(state, scratch, bytes);
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {8 * MIB, 200, slow, fixed, nullptr});
}
