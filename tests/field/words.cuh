// The data that the scoreboard's cases move: buffers of 32-bit words, kernels whose results depend
// on every word and on the order of the steps, and checksums.
#ifndef MEMTRACE_TESTS_FIELD_WORDS_CUH
#define MEMTRACE_TESTS_FIELD_WORDS_CUH

#include "tests/field/frame.h"

#include <string.h>

using Word = uint32_t;
constexpr cudaMemcpyKind UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost;

#define EACH(i, bytes)                                                                             \
    for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < (bytes) / sizeof(Word);     \
         i += size_t(gridDim.x) * blockDim.x)

// Changes every word in place.
[[maybe_unused]] static __global__ void stir(Word *words, size_t bytes)
{
    EACH (i, bytes)
        words[i] = words[i] * 5 + Word(i) + 1;
}

// Folds `from` into `into`.
[[maybe_unused]] static __global__ void fold(Word *into, const Word *from, size_t bytes)
{
    EACH (i, bytes)
        into[i] = into[i] * 3 + from[i];
}

// Keeps its blocks busy, standing in for a program's own work on the GPU.
[[maybe_unused]] static __global__ void gpu_work(unsigned duration_us)
{
    uint64_t first_ns, now_ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(first_ns));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now_ns));
    while (now_ns - first_ns < uint64_t(duration_us) * 1000);
}

[[maybe_unused]] static __global__ void weigh(unsigned long long *total, const Word *words,
                                              size_t bytes)
{
    unsigned long long sum = 0;
    EACH (i, bytes)
        sum += words[i] * (2 * i + 1);
    atomicAdd(total, sum);
}

// Adds a value to a checksum in a way that depends on the order.
inline uint64_t chain(uint64_t checksum, uint64_t value)
{
    return checksum * 1000003 + value;
}

inline uint64_t host_checksum(const Word *words, size_t bytes)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < bytes / sizeof(Word); i++)
        sum += words[i] * (2 * i + 1);
    return sum;
}

// Sums on the device, so that checking a result adds no large copy to the trace.
inline uint64_t device_checksum(const Word *words, size_t bytes)
{
    static unsigned long long *total;
    if (!total)
        CHECK(cudaMalloc(&total, sizeof *total));
    CHECK(cudaMemset(total, 0, sizeof *total));
    weigh<<<128, 256>>>(total, words, bytes);
    uint64_t sum;
    CHECK(cudaMemcpy(&sum, total, sizeof sum, DOWN));
    return sum;
}

// Memory that is filled with a pattern, and is freed at the end of its scope.
struct Words {
    Word *data = nullptr;

    Words() = default;
    Words(const Words &) = delete;
    operator Word *() const
    {
        return data;
    }

  protected:
    void fill_on_host(size_t bytes)
    {
        for (size_t i = 0; i < bytes / sizeof(Word); i++)
            data[i] = Word(i) * 2654435761u;
    }
};

struct DeviceWords : Words {
    explicit DeviceWords(size_t bytes)
    {
        CHECK(cudaMalloc(&data, bytes));
        CHECK(cudaMemset(data, 0, bytes));
        stir<<<128, 256>>>(data, bytes);
    }
    ~DeviceWords()
    {
        CHECK(cudaFree(data));
    }
};

struct PinnedWords : Words {
    explicit PinnedWords(size_t bytes)
    {
        CHECK(cudaMallocHost(&data, bytes));
        fill_on_host(bytes);
    }
    ~PinnedWords()
    {
        CHECK(cudaFreeHost(data));
    }
};

// Each buffer starts on a page of its own, so that neighbours can be registered at the same time.
struct PageableWords : Words {
    explicit PageableWords(size_t bytes)
    {
        REQUIRE(posix_memalign(reinterpret_cast<void **>(&data), 4 * KIB, bytes) == 0);
        fill_on_host(bytes);
    }
    ~PageableWords()
    {
        free(data);
    }
};

struct Stream {
    cudaStream_t handle;

    explicit Stream(unsigned flags = cudaStreamNonBlocking)
    {
        CHECK(cudaStreamCreateWithFlags(&handle, flags));
    }
    Stream(const Stream &) = delete;
    ~Stream()
    {
        CHECK(cudaStreamDestroy(handle));
    }
    operator cudaStream_t() const
    {
        return handle;
    }
};

struct Event {
    cudaEvent_t handle;

    Event()
    {
        CHECK(cudaEventCreateWithFlags(&handle, cudaEventDisableTiming));
    }
    Event(const Event &) = delete;
    ~Event()
    {
        CHECK(cudaEventDestroy(handle));
    }
    operator cudaEvent_t() const
    {
        return handle;
    }
};

// Sets the release threshold of the default pool, and empties the pool for the next form.
inline void reset_pool(uint64_t threshold_bytes)
{
    cudaMemPool_t pool;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold_bytes));
    CHECK(cudaMemPoolTrimTo(pool, 0));
}

// A copy reaches the last word last. So a host that uses it too early gets another checksum.
inline Word &last_word(Word *words, size_t bytes)
{
    return words[bytes / sizeof(Word) - 1];
}

#endif
