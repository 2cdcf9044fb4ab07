// One host_vector is changed and assigned to a device_vector at every step. Thrust waits for the
// copy itself.
//
// expect rule: pageable
// expect fix: pin-kept-buffer registered
#include "tests/field/words.cuh"

#include <thrust/device_vector.h>
#include <thrust/host_vector.h>

constexpr size_t BYTES = 4 * MIB;

uint64_t run_case()
{
    const bool registered = form_is("registered");
    thrust::host_vector<Word> host(BYTES / sizeof(Word), 1);
    thrust::device_vector<Word> input(host.size());
    DeviceWords result(BYTES);

    start_clock();
    if (registered)
        CHECK(cudaHostRegister(host.data(), BYTES, cudaHostRegisterDefault));
    for (int step = 0; step < 180; step++) {
        host.back() = step;
        input = host; // site: cause
        fold<<<512, 256>>>(result, input.data().get(), BYTES);
    }
    if (registered)
        CHECK(cudaHostUnregister(host.data()));
    stop_clock();
    return device_checksum(result, BYTES);
}
