// A control. As in Rodinia's streamcluster, the host picks the next centres from each step's
// results. Nothing can overlap, and 64 KiB is too much to pass as the arguments of a kernel.
//
// expect silent: no-overlap
// expect never-advises: kernel arguments?
#include "tests/field/words.cuh"

constexpr size_t BYTES = 64 * KIB;

uint64_t run_case()
{
    PageableWords centres(BYTES), gains(BYTES);
    DeviceWords device_centres(BYTES), device_gains(BYTES);

    start_clock();
    for (int step = 0; step < 1500; step++) {
        CHECK(cudaMemcpy(device_centres, centres, BYTES, UP));
        fold<<<64, 256>>>(device_gains, device_centres, BYTES);
        gpu_work<<<32, 64>>>(40);
        CHECK(cudaMemcpy(gains, device_gains, BYTES, DOWN));
        centres[step] += gains[step + 1];
    }
    stop_clock();
    return host_checksum(gains, BYTES);
}
