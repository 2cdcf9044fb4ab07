// The one result of each short kernel is downloaded at once.
//
// expect rule: small-copies
// expect fix: collect-on-device collected
#include "tests/field/words.cuh"

constexpr size_t STEPS = 4000, BYTES = STEPS * sizeof(Word);

static __global__ void advance(Word *state, Word *result)
{
    *result = *state = *state * 5 + 1;
}

uint64_t run_case()
{
    const bool collected = form_is("collected");
    DeviceWords state(sizeof(Word)), results(BYTES);
    PageableWords host(BYTES);

    start_clock();
    for (size_t step = 0; step < STEPS; step++) {
        advance<<<1, 1>>>(state, results + (collected ? step : 0));
        if (!collected)
            CHECK(cudaMemcpy(host + step, results, sizeof(Word), DOWN)); // site: cause
    }
    if (collected)
        CHECK(cudaMemcpy(host, results, BYTES, DOWN));
    stop_clock();
    return host_checksum(host, BYTES);
}
