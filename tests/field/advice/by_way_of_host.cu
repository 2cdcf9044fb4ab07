// One stage's output becomes the next stage's input by way of the host.
//
// expect rule: round-trip
// expect fix: copy-on-device direct
// expect settings: MEMTRACE_HASH=1
#include "tests/field/words.cuh"

constexpr size_t BYTES = 4 * MIB;

uint64_t run_case()
{
    const bool direct = form_is("direct");
    PinnedWords host(BYTES);
    DeviceWords output(BYTES), input(BYTES), result(BYTES);

    start_clock();
    for (int step = 0; step < 250; step++) {
        stir<<<512, 256>>>(output, BYTES);
        if (direct) {
            CHECK(cudaMemcpy(input, output, BYTES, cudaMemcpyDeviceToDevice));
        } else {
            CHECK(cudaMemcpy(host, output, BYTES, DOWN));
            CHECK(cudaMemcpy(input, host, BYTES, UP)); // site: cause
        }
        fold<<<512, 256>>>(result, input, BYTES);
    }
    stop_clock();
    return device_checksum(result, BYTES);
}
