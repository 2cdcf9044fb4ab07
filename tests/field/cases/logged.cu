// Each step downloads one value that only the log needs. The download drains the GPU, which then
// idles while the host prepares the next step. `read_later` reads the log after the loop.
//
// expect rule: hidden-sync
// expect gain: read_later
// expect fix: read-later read_later
#include "tests/field/words.cuh"

constexpr int STEPS = 60;

uint64_t run_case()
{
    const bool read_later = form_is("read_later");
    DeviceWords loss(sizeof(Word));
    PinnedWords log(STEPS * sizeof(Word));
    gpu_work<<<1, 1>>>(1);

    start_clock();
    for (int step = 0; step < STEPS; step++) {
        host_work(1500);
        gpu_work<<<32, 64>>>(2000);
        stir<<<1, 1>>>(loss, sizeof(Word));
        if (read_later)
            CHECK(cudaMemcpyAsync(log + step, loss, sizeof(Word), DOWN));
        else
            CHECK(cudaMemcpy(log + step, loss, sizeof(Word), DOWN)); // site: cause
    }
    stop_clock();
    return host_checksum(log, STEPS * sizeof(Word));
}
