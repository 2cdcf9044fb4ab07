// The residual is read at every step, and the log takes that of every 10th.
//
// expect rule: hidden-sync
// expect fix: read-later later
// expect fix: read-one-step-late one_step_late
// expect fix: test-less-often less_often
#include "tests/field/words.cuh"

constexpr int STEPS = 1500;

uint64_t run_case()
{
    const bool later = form_is("later"), one_step_late = form_is("one_step_late");
    const bool less_often = form_is("less_often");
    DeviceWords residual(sizeof(Word));
    Event copied[2];
    Word on_stack, *slots = &on_stack;
    uint64_t checksum = 0;
    const auto log = [&](int step, Word value) {
        if (step % 10 == 9)
            checksum = chain(checksum, value);
    };
    const auto log_slot = [&](int step) {
        CHECK(cudaEventSynchronize(copied[step % 2]));
        log(step, slots[step % 2]);
    };

    start_clock();
    if (later || one_step_late)
        CHECK(cudaMallocHost(&slots, STEPS * sizeof(Word)));
    for (int step = 0; step < STEPS; step++) {
        host_work(35);
        gpu_work<<<32, 64>>>(45);
        stir<<<1, 1>>>(residual, sizeof(Word));
        if (later) {
            CHECK(cudaMemcpyAsync(slots + step, residual, sizeof(Word), DOWN));
        } else if (one_step_late) {
            CHECK(cudaMemcpyAsync(slots + step % 2, residual, sizeof(Word), DOWN));
            CHECK(cudaEventRecord(copied[step % 2]));
            if (step > 0)
                log_slot(step - 1);
        } else if (!less_often || step % 10 == 9) {
            CHECK(cudaMemcpy(slots, residual, sizeof(Word), DOWN)); // site: cause
            log(step, *slots);
        }
    }
    if (one_step_late)
        log_slot(STEPS - 1);
    if (later) {
        CHECK(cudaStreamSynchronize(0));
        for (int step = 0; step < STEPS; step++)
            log(step, slots[step]);
    }
    if (slots != &on_stack)
        CHECK(cudaFreeHost(slots));
    stop_clock();
    return checksum;
}
