#include "tests/boost/programs/stir.h"

// It starts late by up to half a millisecond, so that the work behind it finds the stream busy.
static __global__ void stir_bytes(char *data, size_t bytes, unsigned salt)
{
    for (long long until = clock64() + salt % 1000000; clock64() < until;)
        continue;
    for (size_t at = blockIdx.x * blockDim.x + threadIdx.x; at < bytes;
         at += gridDim.x * blockDim.x)
        data[at] = char(data[at] * 5 + salt + at);
}

cudaError_t stir(char *data, size_t bytes, unsigned salt, cudaStream_t stream)
{
    stir_bytes<<<64, 256, 0, stream>>>(data, bytes, salt);
    return cudaGetLastError();
}
