// cudaMemset clears a pinned array that only the host uses, and waits for the kernel to do so.
//
// expect rule: hidden-sync
// expect fix: set-on-cpu memset
#include "tests/field/words.cuh"

constexpr size_t BYTES = 32 * KIB;

uint64_t run_case()
{
    const bool plain = form_is("memset");
    PinnedWords counts(BYTES);
    uint64_t checksum = 0;

    start_clock();
    for (int step = 0; step < 50; step++) {
        gpu_work<<<32, 64>>>(700);
        if (plain)
            memset(counts, 0, BYTES);
        else
            CHECK(cudaMemset(counts, 0, BYTES)); // site: cause
        counts[step]++;
        checksum = chain(checksum, host_checksum(counts, BYTES));
        host_work(500);
        CHECK(cudaStreamSynchronize(0));
    }
    stop_clock();
    return checksum;
}
