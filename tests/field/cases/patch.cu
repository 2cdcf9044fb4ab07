// A control. The large upload sends the same bytes every time, but it is needed: it undoes the
// small upload, which overwrote a part of them with a patch at a new place.
//
// expect settings: MEMTRACE_HASH=1
// expect silent: duplicate
#include "tests/field/words.cuh"

constexpr size_t BYTES = 4 * MIB, PATCH_BYTES = MIB;

uint64_t run_case()
{
    PinnedWords original(BYTES), patch(PATCH_BYTES);
    DeviceWords table(BYTES);

    start_clock();
    for (int step = 0; step < 300; step++) {
        CHECK(cudaMemcpy(table, original, BYTES, UP));
        patch[0] = step;
        CHECK(cudaMemcpy(table + (1 + step % 2) * PATCH_BYTES / sizeof(Word), patch, PATCH_BYTES,
                         UP));
    }
    stop_clock();
    return device_checksum(table, BYTES);
}
