// Every step downloads into a new block. It is over 32 MiB, so malloc always maps fresh pages.
//
// expect rule: cold-pages
// expect fix: reuse-buffer reused
// expect fix: one-pinned-buffer pinned
// expect fix: keep-heap kept_heap
// expect fix: ask-for-huge-pages advised
// expect fix: huge-heap huge_heap
// clang-format off
// expect form-settings: kept_heap GLIBC_TUNABLES=glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184
// clang-format on
// expect form-settings: huge_heap GLIBC_TUNABLES=glibc.malloc.hugetlb=1
#include "tests/field/words.cuh"

#include <sys/mman.h>

constexpr size_t BYTES = 34 * MIB;

uint64_t run_case()
{
    const bool reused = form_is("reused"), pinned = form_is("pinned"), advised = form_is("advised");
    form_is("kept_heap"); // These two differ only in their settings.
    form_is("huge_heap");
    DeviceWords state(BYTES);
    uint64_t checksum = 0;

    start_clock();
    Word *kept = reused ? static_cast<Word *>(malloc(BYTES)) : nullptr;
    if (pinned)
        CHECK(cudaMallocHost(&kept, BYTES));
    for (int step = 0; step < 5; step++) {
        Word *host = kept;
        if (!kept)
            host = static_cast<Word *>(advised ? aligned_alloc(2 * MIB, BYTES) : malloc(BYTES));
        REQUIRE(host != nullptr);
        if (advised)
            REQUIRE(madvise(host, BYTES, MADV_HUGEPAGE) == 0);
        stir<<<512, 256>>>(state, BYTES);
        CHECK(cudaMemcpy(host, state, BYTES, DOWN)); // site: cause
        checksum = chain(checksum, host[step] + last_word(host, BYTES));
        if (!kept)
            free(host);
    }
    if (pinned)
        CHECK(cudaFreeHost(kept));
    else
        free(kept);
    stop_clock();
    return checksum;
}
