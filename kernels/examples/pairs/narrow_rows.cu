// Short rows are uploaded into padded ones from cudaMallocPitch, so they move a row at a time.
// The fix drops the padding, which makes it one contiguous copy.
#include "kernels/examples/work.cuh"

constexpr size_t WIDTH = sizeof(float);

static __global__ void scale_rows(char *rows, size_t pitch, size_t count)
{
    const size_t row = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (row < count)
        *reinterpret_cast<float *>(rows + row * pitch) *= 2;
}

static void slow(size_t bytes, int count)
{
    const size_t height = bytes / WIDTH;
    PinnedBuffer host(bytes);
    char *rows;
    size_t pitch;
    CHECK(cudaMallocPitch(&rows, &pitch, WIDTH, height));
    for (int i = 0; i < count; i++) {
        CHECK(cudaMemcpy2D(rows, pitch, host, WIDTH, WIDTH, height, UP)); // site: narrow-rows
        scale_rows<<<blocks(bytes), THREADS>>>(rows, pitch, height);
    }
    CHECK(cudaFree(rows));
}

static void fixed(size_t bytes, int count)
{
    const size_t height = bytes / WIDTH;
    PinnedBuffer host(bytes);
    char *rows;
    CHECK(cudaMalloc(&rows, bytes));
    for (int i = 0; i < count; i++) {
        CHECK(cudaMemcpy(rows, host, bytes, UP));
        scale_rows<<<blocks(bytes), THREADS>>>(rows, WIDTH, height);
    }
    CHECK(cudaFree(rows));
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {256 * KIB, 150, slow, fixed, nullptr});
}
