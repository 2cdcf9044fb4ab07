/* An allocator of managed memory for PyTorch's CUDAPluggableAllocator. Any thread. */
#include <cuda_runtime_api.h>

#pragma GCC visibility push(default)
void *allocate_managed(size_t bytes, int device, cudaStream_t stream);
void free_managed(void *block, size_t bytes, int device, cudaStream_t stream);
#pragma GCC visibility pop

void *allocate_managed(size_t bytes, int device, cudaStream_t stream)
{
    (void)device, (void)stream;
    void *block = NULL;
    return cudaMallocManaged(&block, bytes, cudaMemAttachGlobal) == cudaSuccess ? block : NULL;
}

void free_managed(void *block, size_t bytes, int device, cudaStream_t stream)
{
    (void)bytes, (void)device, (void)stream;
    cudaFree(block);
}
