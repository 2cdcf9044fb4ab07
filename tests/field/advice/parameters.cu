// Two parameters are uploaded before each short kernel, which only reads them.
//
// expect rule: small-copies
// expect fix: pass-as-arguments arguments
// expect fix: upload-before before
#include "tests/field/words.cuh"

constexpr size_t STEPS = 6000, STEP_BYTES = 2 * sizeof(Word), STATE_BYTES = 32 * sizeof(Word);

static __global__ void by_pointer(Word *state, const Word *parameters)
{
    state[threadIdx.x] = state[threadIdx.x] * (parameters[0] | 1) + parameters[1];
}

static __global__ void by_value(Word *state, Word factor, Word offset)
{
    state[threadIdx.x] = state[threadIdx.x] * (factor | 1) + offset;
}

uint64_t run_case()
{
    const bool arguments = form_is("arguments"), before = form_is("before");
    PageableWords schedule(STEPS * STEP_BYTES);
    DeviceWords state(STATE_BYTES), parameters(STEPS * STEP_BYTES);

    start_clock();
    if (before)
        CHECK(cudaMemcpy(parameters, schedule, STEPS * STEP_BYTES, UP));
    for (size_t at = 0; at < 2 * STEPS; at += 2) {
        if (arguments) {
            by_value<<<1, 32>>>(state, schedule[at], schedule[at + 1]);
        } else if (before) {
            by_pointer<<<1, 32>>>(state, parameters + at);
        } else {
            CHECK(cudaMemcpy(parameters, schedule + at, STEP_BYTES, UP)); // site: cause
            by_pointer<<<1, 32>>>(state, parameters);
        }
    }
    stop_clock();
    return device_checksum(state, STATE_BYTES);
}
