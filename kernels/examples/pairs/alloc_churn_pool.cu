// Scratch space comes from a pool, but by default a pool gives its memory back at every
// synchronise. The fix raises its release threshold.
#include "kernels/examples/work.cuh"

static void slow(size_t bytes, int count)
{
    DeviceBuffer state(bytes);
    for (int i = 0; i < count; i++) {
        float *scratch;
        CHECK(cudaMallocAsync(&scratch, bytes, 0)); // site: alloc-churn
        transform<<<blocks(bytes), THREADS>>>(scratch, state, bytes);
        transform<<<blocks(bytes), THREADS>>>(state, scratch, bytes);
        CHECK(cudaFreeAsync(scratch, 0));
        CHECK(cudaStreamSynchronize(0));
    }
}

static void keep_in_pool(uint64_t bytes)
{
    cudaMemPool_t pool;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes));
}

static void fixed(size_t bytes, int count)
{
    keep_in_pool(UINT64_MAX);
    slow(bytes, count);
    keep_in_pool(0);
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {8 * MIB, 150, slow, fixed, nullptr});
}
