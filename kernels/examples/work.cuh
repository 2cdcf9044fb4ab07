// The stand-in for an application's own work: one kernel, and buffers that free themselves.
#ifndef MEMTRACE_KERNELS_EXAMPLES_WORK_CUH
#define MEMTRACE_KERNELS_EXAMPLES_WORK_CUH

#include "kernels/examples/example.h"

constexpr cudaMemcpyKind UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost;
constexpr int THREADS = 256;
// Oversubscribing a GPU with managed memory can hang it, so the examples stay far below any card.
constexpr size_t MAX_MANAGED_BYTES = 64 * MIB;

inline unsigned blocks(size_t bytes)
{
    return (bytes / sizeof(float) + THREADS - 1) / THREADS;
}

// Reads each input once and writes each output once. `rounds` sets the arithmetic between.
static __global__ void transform(float *out, const float *in, size_t bytes, int rounds = 1)
{
    const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i >= bytes / sizeof(float))
        return;
    float value = in[i];
    for (int round = 0; round < rounds; round++)
        value = value * 0.999999f + 1.0f;
    out[i] = value;
}

struct Buffer {
    float *data = nullptr;

    Buffer() = default;
    Buffer(const Buffer &) = delete;
    operator float *() const
    {
        return data;
    }
};

struct DeviceBuffer : Buffer {
    explicit DeviceBuffer(size_t bytes)
    {
        CHECK(cudaMalloc(&data, bytes));
        CHECK(cudaMemset(data, 0, bytes));
    }
    ~DeviceBuffer()
    {
        CHECK(cudaFree(data));
    }
};

struct PinnedBuffer : Buffer {
    explicit PinnedBuffer(size_t bytes)
    {
        CHECK(cudaHostAlloc(&data, bytes, cudaHostAllocMapped));
        memset(data, 1, bytes);
    }
    ~PinnedBuffer()
    {
        CHECK(cudaFreeHost(data));
    }
};

struct PageableBuffer : Buffer {
    explicit PageableBuffer(size_t bytes)
    {
        data = static_cast<float *>(malloc(bytes));
        REQUIRE(data != nullptr);
        memset(data, 1, bytes);
    }
    ~PageableBuffer()
    {
        free(data);
    }
};

#endif
