/* Starting the driver, the current device, and the last error. */
#include "tests/standin/runtime/runtime.h"

#include <pthread.h>

static cudaError_t start_status;
static _Thread_local cudaError_t last_error;
static _Thread_local int current_device;
static _Thread_local bool bound;

static void start(void)
{
    start_status = DRIVER(cuInit) ? (cudaError_t)DRIVER(cuInit)(0) : cudaErrorInsufficientDriver;
}

cudaError_t standin_start_driver(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    if (start_status != cudaSuccess)
        last_error = start_status;
    return start_status;
}

static CUresult use_device(int device)
{
    CUcontext context = NULL;
    CUresult result = DRIVER(cuDevicePrimaryCtxRetain)(&context, device);
    if (result != CUDA_SUCCESS)
        return result;
    current_device = device;
    bound = true;
    return DRIVER(cuCtxSetCurrent)(context);
}

void standin_begin_call(standin_call *call)
{
    DRIVER(standin_enter)(call);
    if (!bound)
        use_device(current_device);
}

/* The runtime's codes equal the driver's for every error that the stand-ins give. */
cudaError_t standin_end_call(standin_call *call, int result)
{
    if (result != cudaSuccess && result != cudaErrorNotReady)
        last_error = (cudaError_t)result;
    return (cudaError_t)DRIVER(standin_leave)(call, result);
}

RUNTIME_EXPORT cudaError_t cudaGetLastError(void)
{
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

RUNTIME_EXPORT cudaError_t cudaPeekAtLastError(void)
{
    return last_error;
}

RUNTIME_EXPORT const char *cudaGetErrorString(cudaError_t error)
{
    return error == cudaSuccess ? "no error" : "an error of the stand-in";
}

RUNTIME_EXPORT cudaError_t cudaRuntimeGetVersion(int *runtimeVersion)
{
    *runtimeVersion = STANDIN_ABI >= 13 ? 13000 : 12090;
    return cudaSuccess;
}

/* clang-format off */
API(cudaSetDevice, v3020, (int device), (device), use_device(device))
API(cudaGetDevice, v3020, (int *device), (device), (*device = current_device, cudaSuccess))
API_VOID(cudaDeviceSynchronize, v3020, DRIVER(cuCtxSynchronize)())
API_VOID(cudaDeviceReset, v3020,
         (bound = false, DRIVER(cuDevicePrimaryCtxReset_v2)(current_device)))

CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);
API_VOID(cudaProfilerStart, v4000, DRIVER(cuProfilerStart)())
API_VOID(cudaProfilerStop, v4000, DRIVER(cuProfilerStop)())
/* clang-format on */
