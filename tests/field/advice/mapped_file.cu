// A file in shared memory, which has small pages, is mapped and uploaded for each of many jobs.
//
// expect rule: cold-pages
// expect fix: keep-file kept
#include "tests/field/words.cuh"

#include <sys/mman.h>

constexpr size_t BYTES = 16 * MIB;
constexpr int JOBS = 25;

uint64_t run_case()
{
    const bool kept = form_is("kept");
    DeviceWords input(BYTES), result(BYTES);
    FILE *file = fdopen(memfd_create("table", 0), "w+");
    REQUIRE(file && fwrite(PageableWords(BYTES), BYTES, 1, file) == 1 && fflush(file) == 0);

    start_clock();
    void *mapping = nullptr;
    for (int job = 0; job < JOBS; job++) {
        if (!kept || job == 0)
            mapping = mmap(nullptr, BYTES, PROT_READ, MAP_PRIVATE, fileno(file), 0);
        REQUIRE(mapping != MAP_FAILED);
        CHECK(cudaMemcpy(input, mapping, BYTES, UP)); // site: cause
        if (!kept || job == JOBS - 1)
            REQUIRE(munmap(mapping, BYTES) == 0);
        fold<<<512, 256>>>(result, input, BYTES);
    }
    stop_clock();
    REQUIRE(fclose(file) == 0);
    return device_checksum(result, BYTES);
}
