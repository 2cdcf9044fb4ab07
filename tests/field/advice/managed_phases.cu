// In each of two phases the CPU prepares managed memory, a kernel changes it, and the CPU reads it.
//
// expect rule: managed-faults
// expect fix: prefetch prefetched
#include "tests/field/words.cuh"

constexpr size_t BYTES = 64 * MIB, PAGE_WORDS = 4 * KIB / sizeof(Word);

uint64_t run_case()
{
    const bool prefetched = form_is("prefetched");
    Word *grid;
    CHECK(cudaMallocManaged(&grid, BYTES)); // site: cause
    memset(grid, 1, BYTES);
    uint64_t checksum = 0;

    start_clock();
    for (int phase = 0; phase < 2; phase++) {
        grid[0] = phase;
        if (prefetched)
            CHECK(mt_prefetch(grid, BYTES, 0));
        stir<<<512, 256>>>(grid, BYTES);
        if (prefetched)
            CHECK(mt_prefetch(grid, BYTES, cudaCpuDeviceId));
        CHECK(cudaStreamSynchronize(0));
        for (size_t i = 0; i < BYTES / sizeof(Word); i += PAGE_WORDS)
            checksum = chain(checksum, grid[i]);
    }
    stop_clock();
    CHECK(cudaFree(grid));
    return checksum;
}
