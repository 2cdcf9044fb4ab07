"""The kernels of words.cuh for the CuPy cases. They take contiguous arrays of 32-bit integers, and
run in the current stream."""
import cupy
import numpy as np

CODE = r"""
#define EACH(i) \
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)

extern "C" __global__ void stir(unsigned *words, int count)
{
    EACH (i)
        words[i] = words[i] * 5 + i + 1;
}

extern "C" __global__ void fold(unsigned *into, const unsigned *from, int count)
{
    EACH (i)
        into[i] = into[i] * 3 + from[i];
}

extern "C" __global__ void gpu_work(unsigned long long duration_ns)
{
    unsigned long long first_ns, now_ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(first_ns));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now_ns));
    while (now_ns - first_ns < duration_ns);
}
"""
# Each is compiled at its first launch, so the fork server can import this file.
STIR, FOLD, GPU_WORK = (cupy.RawKernel(CODE, name) for name in ("stir", "fold", "gpu_work"))


def blocks(array):
    return (min(512, (array.size + 255) // 256),)


def stir(words):
    STIR(blocks(words), (256,), (words, np.int32(words.size)))


def fold(into, words):
    FOLD(blocks(words), (256,), (into, words, np.int32(words.size)))


def gpu_work(seconds):
    GPU_WORK((1,), (32,), (np.uint64(seconds * 1e9),))


def zeros(shape):
    return cupy.zeros(shape, np.int32)


def synchronize():
    cupy.cuda.get_current_stream().synchronize()


def total(words):
    return [int(words.get().sum(dtype=np.int64))]
