// A file in shared memory, which has small pages, is mapped and uploaded for each of many jobs.
//
// expect rule: cold-pages
// expect fix: populate-file populated
#include "tests/field/words.cuh"

#include <sys/mman.h>

constexpr size_t BYTES = 16 * MIB;

uint64_t run_case()
{
    const int flags = MAP_PRIVATE | (form_is("populated") ? MAP_POPULATE : 0);
    DeviceWords input(BYTES), result(BYTES);
    FILE *file = fdopen(memfd_create("table", 0), "w+");
    REQUIRE(file && fwrite(PageableWords(BYTES), BYTES, 1, file) == 1 && fflush(file) == 0);

    start_clock();
    for (int job = 0; job < 25; job++) {
        void *mapping = mmap(nullptr, BYTES, PROT_READ, flags, fileno(file), 0);
        REQUIRE(mapping != MAP_FAILED);
        CHECK(cudaMemcpy(input, mapping, BYTES, UP)); // site: cause
        REQUIRE(munmap(mapping, BYTES) == 0);
        fold<<<512, 256>>>(result, input, BYTES);
    }
    stop_clock();
    REQUIRE(fclose(file) == 0);
    return device_checksum(result, BYTES);
}
