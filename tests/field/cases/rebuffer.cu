// Every step allocates a host buffer of another size, downloads into it and frees it, as Rodinia's
// streamcluster does. Registering such a buffer is wrong; the fix keeps one pinned buffer.
//
// expect rule: pageable
// expect gain: one_pinned
// expect fix: one-pinned-buffer one_pinned
// expect says: cudaMallocHost
// expect never-advises: once with cudaHostRegister
#include "tests/field/words.cuh"

constexpr int SIZES = 13;
constexpr size_t LEAST_BYTES = 600 * KIB, INCREMENT_BYTES = 40 * KIB;
constexpr size_t MOST_BYTES = LEAST_BYTES + (SIZES - 1) * INCREMENT_BYTES;

uint64_t run_case()
{
    DeviceWords costs(MOST_BYTES);
    Word *kept = nullptr;
    uint64_t checksum = 0;

    start_clock();
    if (form_is("one_pinned"))
        CHECK(cudaMallocHost(&kept, MOST_BYTES));
    for (int step = 0; step < 1500; step++) {
        const size_t bytes = LEAST_BYTES + step % SIZES * INCREMENT_BYTES;
        Word *host = kept ? kept : static_cast<Word *>(malloc(bytes));
        REQUIRE(host != nullptr);
        stir<<<64, 256>>>(costs, bytes);
        CHECK(cudaMemcpy(host, costs, bytes, DOWN)); // site: cause
        checksum = chain(checksum, host[step] + host[bytes / sizeof(Word) - 1]);
        if (!kept)
            free(host);
    }
    if (kept)
        CHECK(cudaFreeHost(kept));
    stop_clock();
    return checksum;
}
