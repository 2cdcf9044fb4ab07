// Four threads run Thrust scans on streams of their own. Each scan frees its scratch memory, and
// that free waits for the other threads' kernels (after CCCL issue 768).
//
// expect rule: alloc-churn
// expect gain: stream_ordered
// expect fix: stream-ordered stream_ordered
#include "tests/field/words.cuh"

#include <thread>
#include <thrust/execution_policy.h>
#include <thrust/scan.h>

constexpr int THREADS = 4;
constexpr size_t COUNT = 200000, BYTES = THREADS * COUNT * sizeof(Word);

struct StreamOrderedScratch {
    using value_type = char;
    cudaStream_t stream;

    char *allocate(std::ptrdiff_t bytes)
    {
        char *block;
        CHECK(cudaMallocAsync(&block, bytes, stream));
        return block;
    }
    void deallocate(char *block, size_t)
    {
        CHECK(cudaFreeAsync(block, stream));
    }
};

static void scan(bool ordered, cudaStream_t stream, Word *row, int steps, unsigned work_us)
{
    StreamOrderedScratch scratch{stream};
    Word *end = row + COUNT;
    for (int step = 0; step < steps; step++) {
        gpu_work<<<4, 64, 0, stream>>>(work_us);
        if (ordered)
            thrust::inclusive_scan(thrust::cuda::par(scratch).on(stream), row, end, row);
        else
            thrust::inclusive_scan(thrust::cuda::par.on(stream), row, end, row); // site: cause
    }
}

uint64_t run_case()
{
    const bool ordered = form_is("stream_ordered");
    if (ordered) {
        // Without a threshold the pool gives its memory back at every synchronisation.
        cudaMemPool_t pool;
        uint64_t kept_bytes = 64 * MIB;
        CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
        CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
    }
    DeviceWords rows(BYTES);
    Stream streams[THREADS];
    CHECK(cudaDeviceSynchronize());
    scan(ordered, streams[0], rows, 1, 1); // This loads the kernels.

    start_clock();
    std::thread threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        const bool is_long = i == 0;
        threads[i] = std::thread(scan, ordered, streams[i].handle, rows.data + i * COUNT,
                                 is_long ? 30 : 225, is_long ? 3000 : 350);
    }
    for (std::thread &thread : threads)
        thread.join();
    stop_clock();
    return device_checksum(rows, BYTES);
}
