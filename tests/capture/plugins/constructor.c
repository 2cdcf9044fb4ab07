/* A plug-in whose constructor, which runs under the loader's lock, waits for a thread that calls
 * CUDA. The stand-ins use the loader at each function's first call, so the program has made these
 * calls before, from other places. */
#include "tests/standin/standin.h"

#include <cuda_runtime_api.h>

#include <pthread.h>
#include <stdlib.h>

static void *upload_table(void *unused)
{
    static char table[77];
    void *device = NULL;
    if (cudaMalloc(&device, sizeof table) ||
        cudaMemcpy(device, table, sizeof table, cudaMemcpyHostToDevice) || cudaFree(device))
        abort();
    return unused;
}

__attribute__((constructor)) static void load(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, upload_table, NULL) || pthread_join(thread, NULL))
        abort();
}
