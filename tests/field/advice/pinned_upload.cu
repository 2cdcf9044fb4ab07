// A blocking upload from a pinned buffer waits for the step's first kernel.
//
// expect rule: hidden-sync
// expect fix: queue-pinned-upload queued
#include "tests/field/words.cuh"

constexpr size_t BYTES = 32 * KIB;

uint64_t run_case()
{
    const bool queued = form_is("queued");
    PinnedWords buffers[] = {PinnedWords(BYTES), PinnedWords(BYTES)};
    DeviceWords input(BYTES), result(BYTES);
    Event uploaded[2];

    start_clock();
    for (int step = 0; step < 50; step++) {
        gpu_work<<<32, 64>>>(700);
        if (queued) {
            CHECK(cudaEventSynchronize(uploaded[step % 2]));
            last_word(buffers[step % 2], BYTES) = step;
            CHECK(cudaMemcpyAsync(input, buffers[step % 2], BYTES, UP, 0));
            CHECK(cudaEventRecord(uploaded[step % 2]));
        } else {
            last_word(buffers[0], BYTES) = step;
            CHECK(cudaMemcpy(input, buffers[0], BYTES, UP)); // site: cause
        }
        fold<<<32, 256>>>(result, input, BYTES);
        host_work(500);
    }
    stop_clock();
    return device_checksum(result, BYTES);
}
