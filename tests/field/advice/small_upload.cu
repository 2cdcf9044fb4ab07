// Thrust follows a small upload with a synchronise, so the host waits for the step's first kernel.
//
// expect rule: hidden-sync
// expect fix: queue-upload queued
#include "tests/field/words.cuh"

#include <thrust/copy.h>
#include <thrust/device_ptr.h>

constexpr size_t BYTES = 4 * KIB;

uint64_t run_case()
{
    const bool queued = form_is("queued");
    PageableWords host(BYTES);
    DeviceWords input(BYTES), result(BYTES);
    const thrust::device_ptr<Word> on_device(input.data);

    start_clock();
    for (int step = 0; step < 50; step++) {
        gpu_work<<<32, 64>>>(700);
        last_word(host, BYTES) = step;
        if (queued)
            CHECK(cudaMemcpyAsync(input, host, BYTES, UP, 0));
        else
            thrust::copy_n(host.data, BYTES / sizeof(Word), on_device); // site: cause
        fold<<<4, 256>>>(result, input, BYTES);
        host_work(500);
    }
    stop_clock();
    return device_checksum(result, BYTES);
}
