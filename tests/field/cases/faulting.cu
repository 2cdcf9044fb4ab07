// A control. A kernel faults in a program that checks no result, as in Rodinia's srad_v2, so every
// later call fails. The report must open with that. The checksum counts the downloads that worked.
//
// expect alert: cudaErrorIllegalAddress
// expect never-says: nothing is worth fixing
#include "tests/field/words.cuh"

constexpr size_t BYTES = MIB;
constexpr int STEPS = 200, FAULTING_STEP = 3;

uint64_t run_case()
{
    PageableWords host(BYTES);
    Word *device; // It is never freed, since that call would fail too.
    CHECK(cudaMalloc(&device, BYTES));
    uint64_t downloads = 0;

    start_clock();
    for (int step = 0; step < STEPS; step++) {
        cudaMemcpy(device, host, BYTES, UP);
        stir<<<1, 32>>>(step == FAULTING_STEP ? nullptr : device, BYTES);
        downloads += cudaMemcpy(host, device, BYTES, DOWN) == cudaSuccess;
    }
    stop_clock_unchecked();
    REQUIRE(downloads == FAULTING_STEP);
    return chain(downloads, host_checksum(host, BYTES));
}
