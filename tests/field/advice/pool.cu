// Scratch memory comes from the default pool, which every step's synchronise empties.
//
// expect rule: alloc-churn
// expect fix: keep-pool threshold
#include "tests/field/words.cuh"

constexpr size_t BYTES = 16 * MIB;

uint64_t run_case()
{
    DeviceWords result(BYTES);
    reset_pool(form_is("threshold") ? 64 * MIB : 0);

    start_clock();
    for (int step = 0; step < 200; step++) {
        Word *scratch;
        CHECK(cudaMallocAsync(&scratch, BYTES, 0)); // site: cause
        CHECK(cudaMemsetAsync(scratch, step, BYTES));
        fold<<<512, 256>>>(result, scratch, BYTES);
        CHECK(cudaFreeAsync(scratch, 0));
        CHECK(cudaStreamSynchronize(0));
    }
    stop_clock();
    return device_checksum(result, BYTES);
}
