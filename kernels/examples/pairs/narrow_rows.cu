// Short rows are uploaded into padded ones from cudaMallocPitch, so they move a row at a time.
// The fix drops the padding, which makes it one contiguous copy.
#include "kernels/examples/work.cuh"

constexpr size_t ROWS = 65536;

static __global__ void scale_rows(char *rows, size_t pitch)
{
    *reinterpret_cast<float *>(rows + (blockIdx.x * blockDim.x + threadIdx.x) * pitch) *= 2;
}

static void slow(size_t width, int count)
{
    PinnedBuffer host(ROWS * width);
    char *rows;
    size_t pitch;
    CHECK(cudaMallocPitch(&rows, &pitch, width, ROWS));
    for (int i = 0; i < count; i++) {
        CHECK(cudaMemcpy2D(rows, pitch, host, width, width, ROWS, UP)); // site: narrow-rows
        scale_rows<<<ROWS / THREADS, THREADS>>>(rows, pitch);
    }
    CHECK(cudaFree(rows));
}

static void fixed(size_t width, int count)
{
    PinnedBuffer host(ROWS * width);
    char *rows;
    CHECK(cudaMalloc(&rows, ROWS * width));
    for (int i = 0; i < count; i++) {
        CHECK(cudaMemcpy(rows, host, ROWS * width, UP));
        scale_rows<<<ROWS / THREADS, THREADS>>>(rows, width);
    }
    CHECK(cudaFree(rows));
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {4, 150, slow, fixed, nullptr});
}
