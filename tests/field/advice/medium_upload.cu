// A pageable upload that is too large to be queued as it is waits for the step's first kernel.
//
// expect rule: hidden-sync
// expect fix: queue-through-pinned queued
#include "tests/field/words.cuh"

constexpr size_t BYTES = 256 * KIB;

uint64_t run_case()
{
    const bool queued = form_is("queued");
    PageableWords host(BYTES);
    DeviceWords input(BYTES), result(BYTES);
    Word *buffers[2] = {};
    Event uploaded[2];

    start_clock();
    for (int i = 0; queued && i < 2; i++)
        CHECK(cudaMallocHost(&buffers[i], BYTES));
    for (int step = 0; step < 50; step++) {
        gpu_work<<<32, 64>>>(700);
        last_word(host, BYTES) = step;
        if (queued) {
            CHECK(cudaEventSynchronize(uploaded[step % 2]));
            memcpy(buffers[step % 2], host, BYTES);
            CHECK(cudaMemcpyAsync(input, buffers[step % 2], BYTES, UP, 0));
            CHECK(cudaEventRecord(uploaded[step % 2]));
        } else {
            CHECK(cudaMemcpy(input, host, BYTES, UP)); // site: cause
        }
        fold<<<64, 256>>>(result, input, BYTES);
        host_work(500);
    }
    stop_clock();
    for (int i = 0; queued && i < 2; i++)
        CHECK(cudaFreeHost(buffers[i]));
    return device_checksum(result, BYTES);
}
