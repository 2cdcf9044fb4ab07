// Six pageable tables are changed and uploaded in every round.
//
// expect rule: pageable
// expect fix: pin-each-buffer registered
#include "tests/field/words.cuh"

constexpr size_t BYTES = 4 * MIB;

uint64_t run_case()
{
    const bool registered = form_is("registered");
    PageableWords tables[] = {PageableWords(BYTES), PageableWords(BYTES), PageableWords(BYTES),
                              PageableWords(BYTES), PageableWords(BYTES), PageableWords(BYTES)};
    DeviceWords input(BYTES), result(BYTES);
    Word label = 0;

    start_clock();
    if (registered) {
        for (Word *table : tables)
            CHECK(cudaHostRegister(table, BYTES, cudaHostRegisterDefault));
    }
    for (int round = 0; round < 30; round++) {
        for (Word *table : tables) {
            last_word(table, BYTES) = ++label;
            CHECK(cudaMemcpyAsync(input, table, BYTES, UP, 0)); // site: cause
            fold<<<512, 256>>>(result, input, BYTES);
        }
        if (registered)
            CHECK(cudaStreamSynchronize(0));
    }
    if (registered) {
        for (Word *table : tables)
            CHECK(cudaHostUnregister(table));
    }
    stop_clock();
    return device_checksum(result, BYTES);
}
