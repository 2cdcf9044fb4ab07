// One thread's small uploads wait on the copy engine behind another thread's large ones, although
// each has its own stream (after cuDF issue 15620). `by_kernel` has a kernel read the small buffer.
// `pieces` sends the large buffer 2 MiB at a time, and waits for each piece.
//
// expect rule: copy-queue
// expect gain: by_kernel
// expect fix: copy-by-kernel by_kernel
// expect fix: send-in-pieces pieces
// expect forms: pieces
// expect names: victim
// expect silent: no-overlap
#include "tests/field/words.cuh"

#include <thread>

constexpr size_t LARGE_BYTES = 192 * MIB, SMALL_BYTES = 48 * KIB;

static __global__ void fetch(Word *to, const Word *from, size_t bytes)
{
    EACH (i, bytes)
        to[i] = from[i];
}

static void load(Word *device, const Word *host, size_t piece_bytes, cudaStream_t stream)
{
    for (int batch = 0; batch < 40; batch++) {
        for (size_t at = 0; at < LARGE_BYTES / sizeof(Word); at += piece_bytes / sizeof(Word)) {
            CHECK(cudaMemcpyAsync(device + at, host + at, piece_bytes, UP, stream)); // site: cause
            CHECK(cudaStreamSynchronize(stream));
        }
    }
}

uint64_t run_case()
{
    const bool by_kernel = form_is("by_kernel");
    const size_t piece_bytes = form_is("pieces") ? 2 * MIB : LARGE_BYTES;
    PinnedWords table(LARGE_BYTES), request(SMALL_BYTES);
    DeviceWords loaded(LARGE_BYTES), input(SMALL_BYTES), result(SMALL_BYTES);
    Stream loading, serving;
    // Loading a kernel later would wait for the other thread's copy.
    fetch<<<1, 1>>>(input, input, 0);
    fold<<<1, 1>>>(input, input, 0);
    gpu_work<<<1, 1>>>(1);

    start_clock();
    std::thread loader(load, loaded.data, table.data, piece_bytes, loading.handle);
    for (int step = 0; step < 400; step++) {
        request[0] = step;
        if (by_kernel)
            fetch<<<48, 256, 0, serving>>>(input, request, SMALL_BYTES);
        else
            CHECK(cudaMemcpyAsync(input, request, SMALL_BYTES, UP, serving)); // site: victim
        fold<<<48, 256, 0, serving>>>(result, input, SMALL_BYTES);
        gpu_work<<<32, 64, 0, serving>>>(350);
        CHECK(cudaStreamSynchronize(serving));
    }
    loader.join();
    stop_clock();
    const uint64_t served = device_checksum(result, SMALL_BYTES);
    return chain(served, device_checksum(loaded, LARGE_BYTES));
}
