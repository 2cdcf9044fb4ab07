// Two device arrays trade places by way of two host buffers (after cuML issue 3096). Without
// hashes a trace shows only pageable copies, so the advice is `registered`, with a hint to hash.
// `pointers` is what the program should do.
//
// expect rule: pageable
// expect gain: registered
// expect forms: pointers
// expect says: --hash
#include "tests/field/words.cuh"

constexpr size_t BYTES = 4 * MIB;

uint64_t run_case()
{
    const bool registered = form_is("registered"), by_pointer = form_is("pointers");
    DeviceWords first(BYTES), second(BYTES);
    PageableWords held_current(BYTES), held_next(BYTES);
    Word *current = first, *next = second;

    start_clock();
    if (registered) {
        CHECK(cudaHostRegister(held_current, BYTES, cudaHostRegisterDefault));
        CHECK(cudaHostRegister(held_next, BYTES, cudaHostRegisterDefault));
    }
    for (int step = 0; step < 100; step++) {
        fold<<<512, 256>>>(next, current, BYTES);
        gpu_work<<<32, 64>>>(200);
        if (by_pointer) {
            Word *const previous = current;
            current = next;
            next = previous;
        } else {
            CHECK(cudaMemcpy(held_current, current, BYTES, DOWN)); // site: cause
            CHECK(cudaMemcpy(held_next, next, BYTES, DOWN));       // site: cause
            CHECK(cudaMemcpy(current, held_next, BYTES, UP));      // site: cause
            CHECK(cudaMemcpy(next, held_current, BYTES, UP));      // site: cause
        }
        CHECK(cudaStreamSynchronize(0));
    }
    if (registered) {
        CHECK(cudaHostUnregister(held_current));
        CHECK(cudaHostUnregister(held_next));
    }
    stop_clock();
    return device_checksum(current, BYTES);
}
