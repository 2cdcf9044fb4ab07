/* Uploads as JAX does: asks about the array on the script's thread, and copies it later, on a
 * thread without Python state, from a staging buffer. */
#include "tests/standin/lookup.h"
#include "tests/standin/standin.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <string.h>

STANDIN_EXPORT void framework_put(const char *array);
STANDIN_EXPORT void framework_wait(void);

static char staged[64];

void framework_put(const char *array)
{
    unsigned type = 0;
    CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    DRIVER(cuPointerGetAttributes)(1, &wanted, (void *[]){&type}, (CUdeviceptr)array);
    memcpy(staged, array, sizeof staged);
}

static void *copy_both_ways(void *device)
{
    cudaMemcpy(device, staged, sizeof staged, cudaMemcpyHostToDevice);
    cudaMemcpy(staged, device, sizeof staged, cudaMemcpyDeviceToHost);
    return NULL;
}

void framework_wait(void)
{
    void *device = NULL;
    pthread_t worker;
    cudaMalloc(&device, sizeof staged);
    pthread_create(&worker, NULL, copy_both_ways, device);
    pthread_join(worker, NULL);
}
