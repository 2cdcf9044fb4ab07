// One large download lands in memory that was never touched, as in Rodinia's nw. Most of its time
// goes to page faults, and huge pages need 512 times fewer of them.
//
// expect rule: cold-pages
// expect gain: huge_pages
// expect fix: ask-for-huge-pages huge_pages
// expect says: huge
#include "tests/field/words.cuh"

#include <sys/mman.h>

constexpr size_t BYTES = 256 * MIB, HUGE_PAGE_BYTES = 2 * MIB;

uint64_t run_case()
{
    DeviceWords table(BYTES);
    Word *result = static_cast<Word *>(aligned_alloc(HUGE_PAGE_BYTES, BYTES));
    REQUIRE(result != nullptr);

    start_clock();
    if (form_is("huge_pages"))
        REQUIRE(madvise(result, BYTES, MADV_HUGEPAGE) == 0);
    stir<<<512, 256>>>(table, BYTES);
    CHECK(cudaMemcpy(result, table, BYTES, DOWN)); // site: cause
    stop_clock();

    const uint64_t checksum = host_checksum(result, BYTES);
    free(result);
    return checksum;
}
