// A solver needs two small results before it can take its next step, as Rodinia's myocyte does, so
// neither read can be put off. They lie side by side on both ends, and one copy can bring both.
//
// expect rule: hidden-sync small-copies
// expect gain: merged
// expect fix: copy-whole-range merged
// expect says: merge|adjacent|one copy
#include "tests/field/words.cuh"

constexpr size_t RATES = 91, FLUXES = 3;
constexpr size_t RATE_BYTES = RATES * sizeof(Word), FLUX_BYTES = FLUXES * sizeof(Word);

static __global__ void derive(Word *results, Word input)
{
    results[threadIdx.x] = results[threadIdx.x] * 3 + input;
}

uint64_t run_case()
{
    const bool merged = form_is("merged");
    DeviceWords device(RATE_BYTES + FLUX_BYTES);
    PageableWords host(RATE_BYTES + FLUX_BYTES);
    uint64_t checksum = 0;

    start_clock();
    for (int step = 0; step < 5000; step++) {
        derive<<<1, RATES + FLUXES>>>(device, Word(checksum >> 7));
        if (merged) {
            CHECK(cudaMemcpy(host, device, RATE_BYTES + FLUX_BYTES, DOWN));
        } else {
            CHECK(cudaMemcpy(host, device, RATE_BYTES, DOWN));                 // site: cause
            CHECK(cudaMemcpy(host + RATES, device + RATES, FLUX_BYTES, DOWN)); // site: cause
        }
        checksum = chain(checksum, host_checksum(host, RATE_BYTES + FLUX_BYTES));
    }
    stop_clock();
    return checksum;
}
