// Launch after launch reads one table in mapped host memory. The CPU changes it now and then.
//
// expect rule: zero-copy
// expect fix: copy-to-device copied
#include "tests/field/words.cuh"

constexpr size_t BYTES = 8 * MIB;

uint64_t run_case()
{
    const bool copied = form_is("copied");
    PinnedWords table(BYTES);
    DeviceWords copy(BYTES), result(BYTES);

    start_clock();
    for (int step = 0; step < 300; step++) {
        if (step % 100 == 0) {
            CHECK(cudaStreamSynchronize(0));
            table[0] = step;
            if (copied)
                CHECK(cudaMemcpy(copy, table, BYTES, UP));
        }
        fold<<<512, 256>>>(result, copied ? copy.data : table.data, BYTES); // site: cause
    }
    stop_clock();
    return device_checksum(result, BYTES);
}
