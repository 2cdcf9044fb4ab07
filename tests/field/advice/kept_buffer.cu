// One pageable buffer is refilled straight after each cudaMemcpyAsync, which is safe only for as
// long as it is pageable.
//
// expect rule: pageable
// expect fix: pin-kept-buffer registered
#include "tests/field/words.cuh"

constexpr size_t BYTES = 4 * MIB;

uint64_t run_case()
{
    const bool registered = form_is("registered");
    PageableWords host(BYTES);
    DeviceWords input(BYTES), result(BYTES);

    start_clock();
    if (registered)
        CHECK(cudaHostRegister(host, BYTES, cudaHostRegisterDefault));
    for (int step = 0; step < 180; step++) {
        last_word(host, BYTES) = step;
        CHECK(cudaMemcpyAsync(input, host, BYTES, UP, 0)); // site: cause
        fold<<<512, 256>>>(result, input, BYTES);
        if (registered)
            CHECK(cudaStreamSynchronize(0));
    }
    if (registered)
        CHECK(cudaHostUnregister(host));
    stop_clock();
    return device_checksum(result, BYTES);
}
