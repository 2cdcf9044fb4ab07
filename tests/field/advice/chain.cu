// Every step uploads 16 pinned fields with blocking copies, and then writes to them again.
//
// expect rule: blocking-chain
// expect fix: queue-copies queued
#include "tests/field/words.cuh"

constexpr size_t FIELDS = 16, FIELD_BYTES = 128 * KIB, BYTES = FIELDS * FIELD_BYTES;

uint64_t run_case()
{
    const bool queued = form_is("queued");
    PinnedWords host(BYTES);
    DeviceWords input(BYTES), result(BYTES);

    start_clock();
    for (int step = 0; step < 300; step++) {
        last_word(host, BYTES) = step;
        for (size_t at = 0; at < BYTES / sizeof(Word); at += FIELD_BYTES / sizeof(Word)) {
            if (queued)
                CHECK(cudaMemcpyAsync(input + at, host + at, FIELD_BYTES, UP, 0));
            else
                CHECK(cudaMemcpy(input + at, host + at, FIELD_BYTES, UP)); // site: cause
        }
        if (queued)
            CHECK(cudaStreamSynchronize(0));
        fold<<<512, 256>>>(result, input, BYTES);
    }
    stop_clock();
    return device_checksum(result, BYTES);
}
