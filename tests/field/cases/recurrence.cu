// A control. Each upload needs the download before it, so no copy can overlap a kernel.
//
// expect silent: no-overlap
#include "tests/field/words.cuh"

constexpr size_t BYTES = 8 * MIB;

uint64_t run_case()
{
    PinnedWords host(BYTES);
    DeviceWords device(BYTES);

    start_clock();
    for (int step = 0; step < 200; step++) {
        CHECK(cudaMemcpy(device, host, BYTES, UP));
        stir<<<512, 256>>>(device, BYTES);
        gpu_work<<<32, 64>>>(250);
        CHECK(cudaMemcpy(host, device, BYTES, DOWN));
        host[step] += host[step + 1];
    }
    stop_clock();
    return host_checksum(host, BYTES);
}
