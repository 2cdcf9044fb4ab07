// A solver reads its residual through a managed pointer at every step, and the same page holds the
// state that its kernels update (after Cumo issue 528). `prefetch` moves that page each way.
// `copy` downloads the residual, so that the page stays on the GPU.
//
// expect rule: managed-ping-pong
// expect gain: copy
// expect forms: prefetch
// expect never-advises: prefetch
// expect says: across the bus
#include "tests/field/words.cuh"

constexpr size_t STATE_BYTES = 512, USED_BYTES = 4 * KIB;

static __global__ void reduce(Word *residual, const Word *state)
{
    Word sum = 0;
    for (size_t i = 0; i < STATE_BYTES / sizeof(Word); i++)
        sum += state[i];
    *residual = sum;
}

uint64_t run_case()
{
    const bool prefetch = form_is("prefetch"), copy = form_is("copy");
    PinnedWords downloaded(sizeof(Word));
    Word *pool;
    CHECK(cudaMallocManaged(&pool, 2 * MIB)); // site: cause
    CHECK(cudaMemset(pool, 0, USED_BYTES));
    Word *state = pool, *residual = pool + 256;
    stir<<<1, 128>>>(state, STATE_BYTES);
    uint64_t checksum = 0;

    start_clock();
    for (int step = 0; step < 4000; step++) {
        if (prefetch)
            CHECK(mt_prefetch(pool, USED_BYTES, 0));
        stir<<<1, 128>>>(state, STATE_BYTES);
        reduce<<<1, 1>>>(residual, state);
        if (prefetch)
            CHECK(mt_prefetch(pool, USED_BYTES, cudaCpuDeviceId));
        if (copy)
            CHECK(cudaMemcpyAsync(downloaded, residual, sizeof(Word), DOWN));
        CHECK(cudaStreamSynchronize(0));
        checksum = chain(checksum, copy ? downloaded[0] : *residual); // site: cause
    }
    stop_clock();
    CHECK(cudaFree(pool));
    return checksum;
}
