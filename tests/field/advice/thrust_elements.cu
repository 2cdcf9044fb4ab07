// A device_vector is filled element by element.
//
// expect rule: small-copies
// expect fix: pack-pieces whole
#include "tests/field/words.cuh"

#include <thrust/device_vector.h>
#include <thrust/host_vector.h>

constexpr size_t COUNT = 64, BYTES = COUNT * sizeof(Word);

uint64_t run_case()
{
    const bool whole = form_is("whole");
    thrust::device_vector<Word> input(COUNT);
    thrust::host_vector<Word> on_host(COUNT);
    DeviceWords result(BYTES);

    start_clock();
    for (Word step = 0; step < 120; step++) {
        for (Word i = 0; i < COUNT; i++) {
            if (whole)
                on_host[i] = step * i;
            else
                input[i] = step * i; // site: cause
        }
        if (whole)
            input = on_host;
        fold<<<1, COUNT>>>(result, input.data().get(), BYTES);
    }
    stop_clock();
    return device_checksum(result, BYTES);
}
