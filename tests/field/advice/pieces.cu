// Records that lie apart on the host are uploaded one by one.
//
// expect rule: small-copies
// expect fix: pack-pieces packed
#include "tests/field/words.cuh"

constexpr size_t RECORDS = 64, WORDS = 64, RECORD_BYTES = WORDS * sizeof(Word);
constexpr size_t BYTES = RECORDS * RECORD_BYTES;

uint64_t run_case()
{
    const bool packed = form_is("packed");
    PageableWords records(4 * BYTES), package(BYTES);
    DeviceWords input(BYTES), result(BYTES);

    start_clock();
    for (int step = 0; step < 150; step++) {
        for (size_t i = 0; i < RECORDS; i++) {
            Word *record = records + 4 * i * WORDS;
            record[0] += step;
            if (packed)
                memcpy(package + i * WORDS, record, RECORD_BYTES);
            else
                CHECK(cudaMemcpy(input + i * WORDS, record, RECORD_BYTES, UP)); // site: cause
        }
        if (packed)
            CHECK(cudaMemcpy(input, package, BYTES, UP));
        fold<<<16, 256>>>(result, input, BYTES);
    }
    stop_clock();
    return device_checksum(result, BYTES);
}
