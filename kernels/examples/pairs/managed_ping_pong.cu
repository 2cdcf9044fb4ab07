// Between kernels the CPU resets the edge of a managed grid, so the grid crosses the bus twice a
// step; a second allocation stays on the GPU. The fix resets the edge in a kernel.
#include "kernels/examples/work.cuh"

constexpr size_t ROW_FLOATS = 1024;

static __global__ void reset_edge(float *grid)
{
    grid[blockIdx.x * ROW_FLOATS] = 0;
}

static void simulate(size_t bytes, int count, bool edge_on_gpu)
{
    const size_t rows = bytes / sizeof(float) / ROW_FLOATS;
    REQUIRE(rows > 0 && 2 * bytes <= MAX_MANAGED_BYTES);
    float *grid, *history;
    CHECK(cudaMallocManaged(&grid, bytes));    // site: managed-ping-pong
    CHECK(cudaMallocManaged(&history, bytes)); // site: quiet
    for (int i = 0; i < count; i++) {
        transform<<<blocks(bytes), THREADS>>>(history, grid, bytes);
        transform<<<blocks(bytes), THREADS>>>(grid, history, bytes);
        if (edge_on_gpu) {
            reset_edge<<<rows, 1>>>(grid);
        } else {
            CHECK(cudaDeviceSynchronize());
            for (size_t row = 0; row < rows; row++)
                grid[row * ROW_FLOATS] = 0;
        }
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
