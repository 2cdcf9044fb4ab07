/* A plug-in whose constructor, which runs under the loader's lock, waits for a thread that makes
 * the process's first call of a wrapped function. */
#include <cuda.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    PATIENCE_S = 60
};

static void *allocate(void *context)
{
    CUdeviceptr block;
    if (cuCtxSetCurrent(context) || cuMemAlloc(&block, 64) || cuMemFree(block))
        abort();
    return NULL;
}

__attribute__((constructor)) static void load(void)
{
    CUcontext context;
    pthread_t thread;
    alarm(PATIENCE_S);
    if (cuCtxGetCurrent(&context) || pthread_create(&thread, NULL, allocate, context) ||
        pthread_join(thread, NULL))
        abort();
}
