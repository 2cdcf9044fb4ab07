// One thread allocates and frees a pinned buffer for every batch. The driver holds its lock during
// those calls, so another thread cannot launch its short kernels. That thread is the longer one.
//
// expect rule: pin-churn alloc-churn
// expect gain: one_pinned
// expect fix: keep-pinned one_pinned
// expect names: victim
#include "tests/field/words.cuh"

#include <thread>

constexpr size_t BATCH_BYTES = 16 * MIB, STATE_BYTES = 4 * KIB;
constexpr int BATCHES = 12;

static void load(bool keep_buffer, Word *input, Word *result, cudaStream_t stream)
{
    Word *batch = nullptr;
    for (int i = 0; i < BATCHES; i++) {
        if (!keep_buffer || i == 0)
            CHECK(cudaMallocHost(&batch, BATCH_BYTES)); // site: cause
        memset(batch, i, BATCH_BYTES);
        CHECK(cudaMemcpyAsync(input, batch, BATCH_BYTES, UP, stream));
        fold<<<64, 256, 0, stream>>>(result, input, BATCH_BYTES);
        CHECK(cudaStreamSynchronize(stream));
        if (!keep_buffer || i == BATCHES - 1)
            CHECK(cudaFreeHost(batch)); // site: cause
    }
}

uint64_t run_case()
{
    DeviceWords input(BATCH_BYTES), result(BATCH_BYTES), state(STATE_BYTES);
    Stream loading, solving;
    fold<<<1, 1>>>(input, input, 0);
    gpu_work<<<1, 1>>>(1);

    start_clock();
    std::thread loader(load, form_is("one_pinned"), input.data, result.data, loading.handle);
    for (int step = 0; step < 3000; step++) {
        stir<<<4, 256, 0, solving>>>(state, STATE_BYTES); // site: victim
        gpu_work<<<4, 64, 0, solving>>>(40);              // site: victim
        CHECK(cudaStreamSynchronize(solving));            // site: victim
    }
    loader.join();
    stop_clock();
    const uint64_t solved = device_checksum(state, STATE_BYTES);
    return chain(solved, device_checksum(result, BATCH_BYTES));
}
