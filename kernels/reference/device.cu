#include "kernels/reference/device.h"

#include "kernels/check.h"

constexpr unsigned BLOCK_THREADS = 256;
// Odd, so that multiplying by it permutes a power-of-two range, and larger than a page of words.
constexpr size_t SCATTER_FACTOR = 40503;
// Far above the clock's step, and far below the time slice that another context would get.
constexpr uint64_t ABSENCE_NS = 100000;

struct Words {
    uint32_t *data;
    size_t count, stride;
    bool scattered;

    explicit Words(mt_pass pass)
        : data(static_cast<uint32_t *>(pass.data)),
          count((pass.bytes + pass.stride_bytes - 1) / pass.stride_bytes),
          stride(pass.stride_bytes / sizeof *data), scattered(pass.scattered)
    {
    }

    unsigned blocks() const
    {
        return (count + BLOCK_THREADS - 1) / BLOCK_THREADS;
    }

    __device__ bool mine(size_t *word) const
    {
        const size_t thread = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
        *word = (scattered ? thread * SCATTER_FACTOR & (count - 1) : thread) * stride;
        return thread < count;
    }
};

__global__ void read_pattern(Words words, unsigned long long *mismatches)
{
    size_t word;
    if (words.mine(&word) && words.data[word] != MT_PATTERN(word))
        atomicAdd(mismatches, 1);
}

__global__ void write_pattern(Words words, uint32_t flipped_bits)
{
    size_t word;
    if (words.mine(&word))
        words.data[word] = MT_PATTERN(word) ^ flipped_bits;
}

__global__ void empty()
{
}

__device__ static uint64_t global_ns()
{
    uint64_t ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

__global__ void watch(uint64_t duration_ns, uint64_t *absent_ns)
{
    uint64_t absent = 0, before = global_ns();
    for (const uint64_t start = before; before - start < duration_ns;) {
        const uint64_t now = global_ns();
        if (now - before > ABSENCE_NS)
            absent += now - before;
        before = now;
    }
    *absent_ns = absent;
}

void mt_launch_read(mt_pass pass, uint64_t *mismatches)
{
    const Words words(pass);
    read_pattern<<<words.blocks(), BLOCK_THREADS>>>(words, (unsigned long long *)mismatches);
    CHECK(cudaGetLastError());
}

void mt_launch_write(mt_pass pass, bool spoil)
{
    const Words words(pass);
    write_pattern<<<words.blocks(), BLOCK_THREADS>>>(words, spoil ? ~0U : 0);
    CHECK(cudaGetLastError());
}

void mt_launch_empty(void)
{
    empty<<<1, 1>>>();
}

void mt_launch_watch(uint64_t duration_ns, uint64_t *absent_ns)
{
    watch<<<1, 1>>>(duration_ns, absent_ns);
    CHECK(cudaGetLastError());
}
