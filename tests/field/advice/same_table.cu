// A table is uploaded at every step, but changes only at every 100th. The kernel only reads it.
//
// expect rule: duplicate
// expect fix: restore-on-device restored
// expect fix: copy-once once
// expect settings: MEMTRACE_HASH=1
#include "tests/field/words.cuh"

constexpr size_t BYTES = 4 * MIB;

uint64_t run_case()
{
    const bool restored = form_is("restored"), once = form_is("once");
    PinnedWords host(BYTES);
    DeviceWords table(BYTES), result(BYTES);
    Word *original = nullptr;

    start_clock();
    if (restored)
        CHECK(cudaMalloc(&original, BYTES));
    for (int step = 0; step < 500; step++) {
        const bool changed = step % 100 == 0;
        if (changed)
            host[0] = step;
        if (restored) {
            if (changed)
                CHECK(cudaMemcpy(original, host, BYTES, UP));
            CHECK(cudaMemcpy(table, original, BYTES, cudaMemcpyDeviceToDevice));
        } else if (changed || !once) {
            CHECK(cudaMemcpy(table, host, BYTES, UP)); // site: cause
        }
        fold<<<512, 256>>>(result, table, BYTES);
    }
    if (restored)
        CHECK(cudaFree(original));
    stop_clock();
    return device_checksum(result, BYTES);
}
