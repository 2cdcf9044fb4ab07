// The positions of particles are uploaded out of an array of larger records.
//
// expect rule: narrow-rows
// expect fix: contiguous-rows own_array
#include "tests/field/words.cuh"

constexpr size_t ROWS = 256 << 10, WIDTH = 16, PITCH = 64, BYTES = ROWS * WIDTH;

uint64_t run_case()
{
    const bool own_array = form_is("own_array");
    const size_t pitch_words = (own_array ? WIDTH : PITCH) / sizeof(Word);
    PinnedWords host(ROWS * pitch_words * sizeof(Word));
    DeviceWords input(BYTES), result(BYTES);
    for (size_t row = 0; row < ROWS; row++)
        memset(host + row * pitch_words, int(row), WIDTH);

    start_clock();
    for (int step = 0; step < 150; step++) {
        host[step * pitch_words]++;
        if (own_array)
            CHECK(cudaMemcpy(input, host, BYTES, UP));
        else
            CHECK(cudaMemcpy2D(input, WIDTH, host, PITCH, WIDTH, ROWS, UP)); // site: cause
        fold<<<512, 256>>>(result, input, BYTES);
    }
    stop_clock();
    return device_checksum(result, BYTES);
}
