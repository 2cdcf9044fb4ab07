/* One upload, in a program that is linked with AddressSanitizer's runtime. */
#include <cuda_runtime_api.h>

#include <stdio.h>

int main(void)
{
    static char host[64];
    void *device = NULL;
    return cudaMalloc(&device, sizeof host) ||
           cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice) || cudaFree(device) ||
           puts("copied") < 0;
}
