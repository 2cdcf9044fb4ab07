// One stage downloads its result, and the next uploads it to where it came from.
//
// expect rule: round-trip
// expect fix: keep-on-device stays
// expect settings: MEMTRACE_HASH=1
#include "tests/field/words.cuh"

constexpr size_t BYTES = 4 * MIB;

uint64_t run_case()
{
    const bool stays = form_is("stays");
    PinnedWords host(BYTES);
    DeviceWords state(BYTES);

    start_clock();
    for (int step = 0; step < 250; step++) {
        stir<<<512, 256>>>(state, BYTES);
        if (!stays) {
            CHECK(cudaMemcpy(host, state, BYTES, DOWN));
            CHECK(cudaMemcpy(state, host, BYTES, UP)); // site: cause
        }
    }
    stop_clock();
    return device_checksum(state, BYTES);
}
