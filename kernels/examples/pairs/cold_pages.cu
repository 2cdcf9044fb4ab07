// Each result is downloaded into a new block, whose pages fault inside the copy.
// The fix reuses one block.
#include "kernels/examples/work.cuh"

#include <malloc.h>

// malloc maps every block above 32 MiB afresh. This gives a small example the same behaviour.
static const int large_blocks_are_mapped = mallopt(M_MMAP_THRESHOLD, 128 * KIB);

static void slow(size_t bytes, int count)
{
    DeviceBuffer device(bytes);
    for (int i = 0; i < count; i++) {
        transform<<<blocks(bytes), THREADS>>>(device, device, bytes);
        float *result = static_cast<float *>(malloc(bytes));
        CHECK(cudaMemcpy(result, device, bytes, DOWN)); // site: cold-pages
        REQUIRE(result[0] > 0);
        free(result);
    }
}

static void fixed(size_t bytes, int count)
{
    DeviceBuffer device(bytes);
    float *result = static_cast<float *>(malloc(bytes));
    for (int i = 0; i < count; i++) {
        transform<<<blocks(bytes), THREADS>>>(device, device, bytes);
        CHECK(cudaMemcpy(result, device, bytes, DOWN));
        REQUIRE(result[0] > 0);
    }
    free(result);
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {4 * MIB, 8, slow, fixed, nullptr});
}
