// The host needs each step's sum at once, to prepare the next step, so the read has to stay.
//
// expect rule: small-copies
// expect fix: pin-value pinned
#include "tests/field/words.cuh"

constexpr size_t BYTES = sizeof(Word);

uint64_t run_case()
{
    DeviceWords sums(BYTES);
    PageableWords pageable(BYTES);
    Word *host = pageable;
    uint64_t checksum = 0;

    start_clock();
    if (form_is("pinned"))
        CHECK(cudaMallocHost(&host, BYTES));
    for (int step = 0; step < 8000; step++) {
        stir<<<1, 1>>>(sums, BYTES);
        CHECK(cudaMemcpy(host, sums, BYTES, DOWN)); // site: cause
        checksum = chain(checksum, *host);
    }
    if (host != pageable)
        CHECK(cudaFreeHost(host));
    stop_clock();
    return checksum;
}
