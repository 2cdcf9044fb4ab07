// Six host tables are kept for the whole run, but each is registered and unregistered around every
// upload (after GenomeWorks issue 481). Copying them through one pinned buffer would be slower.
//
// expect rule: pin-churn
// expect gain: registered
// expect fix: keep-registered registered
// expect never-advises: pin one buffer
#include "tests/field/words.cuh"

constexpr size_t BYTES = 24 * MIB;
constexpr int ROUNDS = 10;

uint64_t run_case()
{
    const bool keep_registered = form_is("registered");
    PageableWords tables[] = {PageableWords(BYTES), PageableWords(BYTES), PageableWords(BYTES),
                              PageableWords(BYTES), PageableWords(BYTES), PageableWords(BYTES)};
    DeviceWords input(BYTES), result(BYTES);
    Word label = 0;
    for (Word *table : tables)
        table[0] = ++label;

    start_clock();
    for (int round = 0; round < ROUNDS; round++) {
        for (Word *table : tables) {
            if (!keep_registered || round == 0)
                CHECK(cudaHostRegister(table, BYTES, cudaHostRegisterDefault)); // site: cause
            CHECK(cudaMemcpyAsync(input, table, BYTES, UP));
            CHECK(cudaStreamSynchronize(0));
            if (!keep_registered || round == ROUNDS - 1)
                CHECK(cudaHostUnregister(table));
            fold<<<512, 256>>>(result, input, BYTES);
        }
    }
    stop_clock();
    return device_checksum(result, BYTES);
}
