// At every step a kernel updates a managed grid, and the CPU then updates the start of each row.
//
// expect rule: managed-ping-pong
// expect fix: prefetch-each-way prefetched
// expect fix: keep-pages-on-gpu by_kernel
#include "tests/field/words.cuh"

constexpr size_t ROWS = 2048, ROW_WORDS = 1024, BYTES = ROWS * ROW_WORDS * sizeof(Word);

static __global__ void update_edge(Word *grid, int step)
{
    grid[blockIdx.x * ROW_WORDS] += step;
}

uint64_t run_case()
{
    const bool prefetched = form_is("prefetched"), by_kernel = form_is("by_kernel");
    Word *grid;
    CHECK(cudaMallocManaged(&grid, BYTES)); // site: cause
    memset(grid, 1, BYTES);

    start_clock();
    for (int step = 0; step < 20; step++) {
        if (prefetched)
            CHECK(mt_prefetch(grid, BYTES, 0));
        stir<<<512, 256>>>(grid, BYTES);
        if (by_kernel) {
            update_edge<<<ROWS, 1>>>(grid, step);
            continue;
        }
        if (prefetched)
            CHECK(mt_prefetch(grid, BYTES, cudaCpuDeviceId));
        CHECK(cudaStreamSynchronize(0));
        for (size_t row = 0; row < ROWS; row++)
            grid[row * ROW_WORDS] += step;
    }
    stop_clock();
    const uint64_t checksum = host_checksum(grid, BYTES);
    CHECK(cudaFree(grid));
    return checksum;
}
