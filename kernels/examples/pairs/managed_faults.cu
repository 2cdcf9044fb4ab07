// The CPU fills managed memory, and a kernel faults it over page by page.
// The fix prefetches it.
#include "kernels/examples/work.cuh"

static void process_batches(size_t bytes, int count, bool prefetch)
{
    REQUIRE(bytes <= MAX_MANAGED_BYTES);
    for (int i = 0; i < count; i++) {
        float *batch;
        CHECK(cudaMallocManaged(&batch, bytes)); // site: managed-faults
        memset(batch, 1, bytes);
        if (prefetch)
            CHECK(mt_prefetch(batch, bytes, 0));
        transform<<<blocks(bytes), THREADS>>>(batch, batch, bytes);
        CHECK(cudaDeviceSynchronize());
        CHECK(cudaFree(batch));
    }
}

static void slow(size_t bytes, int count)
{
    process_batches(bytes, count, false);
}

static void fixed(size_t bytes, int count)
{
    process_batches(bytes, count, true);
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {6 * MIB, 4, slow, fixed, nullptr});
}
