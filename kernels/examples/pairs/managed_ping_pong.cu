// Between kernels the CPU resets the edge of a managed grid, so the grid crosses the bus twice a
// step; a second allocation stays on the GPU. The fix prefetches the grid each way.
#include "kernels/examples/work.cuh"

constexpr size_t ROW_FLOATS = 1024;

static void simulate(size_t bytes, int count, bool prefetches)
{
    const size_t rows = bytes / sizeof(float) / ROW_FLOATS;
    REQUIRE(rows > 0 && 2 * bytes <= MAX_MANAGED_BYTES);
    float *grid, *history;
    CHECK(cudaMallocManaged(&grid, bytes));    // site: managed-ping-pong
    CHECK(cudaMallocManaged(&history, bytes)); // site: quiet
    for (int i = 0; i < count; i++) {
        if (prefetches)
            CHECK(mt_prefetch(grid, bytes, 0));
        transform<<<blocks(bytes), THREADS>>>(history, grid, bytes);
        transform<<<blocks(bytes), THREADS>>>(grid, history, bytes);
        if (prefetches)
            CHECK(mt_prefetch(grid, bytes, cudaCpuDeviceId));
        CHECK(cudaDeviceSynchronize());
        for (size_t row = 0; row < rows; row++)
            grid[row * ROW_FLOATS] = 0;
    }
    CHECK(cudaFree(history));
    CHECK(cudaFree(grid));
}

static void slow(size_t bytes, int count)
{
    simulate(bytes, count, false);
}

static void fixed(size_t bytes, int count)
{
    simulate(bytes, count, true);
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {2 * MIB, 15, slow, fixed, nullptr});
}
