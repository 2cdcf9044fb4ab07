/* An extension module, linked with its own libcudart. */
#include "tests/standin/changed.h"
#include "tests/standin/standin.h"

STANDIN_EXPORT int module_run(void);

/* Copies STANDIN_ABI bytes, and makes a call whose signature depends on the version. */
int module_run(void)
{
    static char host[64];
    void *device = NULL;
    void *managed = NULL;
    int version = 0;
    cudaStream_t stream = NULL;
    if (cudaRuntimeGetVersion(&version) || version / 1000 != STANDIN_ABI ||
        cudaStreamCreate(&stream) || cudaMalloc(&device, sizeof host) ||
        cudaMallocManaged(&managed, sizeof host, cudaMemAttachGlobal) ||
        cudaMemcpy(device, host, STANDIN_ABI, cudaMemcpyHostToDevice))
        return 1;
    /* The error must land in this module's runtime, not in another that the process has. */
    if (cudaFree(host) == cudaSuccess || cudaGetLastError() == cudaSuccess)
        return 1;
#if STANDIN_ABI >= 13
    struct cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0};
    return (int)changed_prefetch(managed, STANDIN_ABI, gpu, 0, stream);
#else
    return (int)changed_prefetch(managed, STANDIN_ABI, 0, stream);
#endif
}
