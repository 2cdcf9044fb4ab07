// A control. One buffer is refilled within microseconds of each upload, so merely making the
// uploads asynchronous would send the wrong bytes.
//
// expect never-firm: blocking-chain
#include "tests/field/words.cuh"

constexpr size_t BYTES = 128 * KIB, SLOTS = 400;

uint64_t run_case()
{
    PinnedWords host(BYTES);
    DeviceWords slots(SLOTS * BYTES);

    start_clock();
    for (int step = 0; step < 5000; step++) {
        memset(host, step, BYTES);
        CHECK(cudaMemcpy(slots + step % SLOTS * BYTES / sizeof(Word), host, BYTES, UP));
    }
    stop_clock();
    return device_checksum(slots, SLOTS * BYTES);
}
