/* The program's one module, loaded lazily by the first call that needs it, and its kernels. */
#include "tests/standin/runtime/runtime.h"

#include <pthread.h>

static CUlibrary library;
static CUdeviceptr globals;

static void load(void)
{
    static const char image[] = "module";
    DRIVER(cuLibraryLoadData)(&library, image, NULL, NULL, 0, NULL, NULL, 0);
}

void standin_load_module(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
}

static void find_globals(void)
{
    size_t bytes = 0;
    standin_load_module();
    DRIVER(cuLibraryGetGlobal)(&globals, &bytes, library, "globals");
}

/* All symbols share one variable on the device. */
CUdeviceptr standin_symbol_address(const void *symbol)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_globals);
    return symbol ? globals : 0;
}

static CUresult launch(const void *kernel, void **arguments, cudaStream_t stream, bool per_thread)
{
    standin_load_module();
    return TWIN(cuLaunchKernel)((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL);
}

/* clang-format off */
TWINS(cudaLaunchKernel, v7000, _ptsz, v7000,
      (const void *func, dim3 gridDim, dim3 blockDim, void **args, size_t sharedMem,
       cudaStream_t stream),
      (func, gridDim, blockDim, args, sharedMem, stream), launch(func, args, stream, per_thread))
TWINS(cudaLaunchCooperativeKernel, v9000, _ptsz, v9000,
      (const void *func, dim3 gridDim, dim3 blockDim, void **args, size_t sharedMem,
       cudaStream_t stream),
      (func, gridDim, blockDim, args, sharedMem, stream), launch(func, args, stream, per_thread))
TWINS(cudaLaunchKernelExC, v11060, _ptsz, v11060,
      (const cudaLaunchConfig_t *config, const void *func, void **args), (config, func, args),
      launch(func, args, config->stream, per_thread))
/* clang-format on */
