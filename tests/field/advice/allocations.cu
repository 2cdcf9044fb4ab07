// Every step allocates scratch memory. The host relies on the free to wait for its download.
//
// expect rule: alloc-churn
// expect fix: allocate-once once
// expect fix: stream-ordered ordered
#include "tests/field/words.cuh"

constexpr size_t MOST_BYTES = 4 * MIB;

uint64_t run_case()
{
    const bool once = form_is("once"), ordered = form_is("ordered");
    PinnedWords result(sizeof(Word));
    Word *scratch = nullptr;
    uint64_t checksum = 0;
    reset_pool(ordered ? 64 * MIB : 0);

    start_clock();
    if (once)
        CHECK(cudaMalloc(&scratch, MOST_BYTES));
    for (int step = 0; step < 600; step++) {
        const size_t bytes = MOST_BYTES - step % 3 * MIB;
        if (ordered)
            CHECK(cudaMallocAsync(&scratch, bytes, 0));
        else if (!once)
            CHECK(cudaMalloc(&scratch, bytes)); // site: cause
        CHECK(cudaMemsetAsync(scratch, step, bytes));
        stir<<<512, 256>>>(scratch, bytes);
        CHECK(cudaMemcpyAsync(result, scratch + step, sizeof(Word), DOWN));
        if (ordered)
            CHECK(cudaFreeAsync(scratch, 0));
        if (once || ordered)
            CHECK(cudaStreamSynchronize(0));
        else
            CHECK(cudaFree(scratch));
        checksum = chain(checksum, result[0]);
    }
    if (once)
        CHECK(cudaFree(scratch));
    stop_clock();
    return checksum;
}
