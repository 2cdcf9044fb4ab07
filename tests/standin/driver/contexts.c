/* cuInit with its injection library, the devices, and one context for each. */
#include "tests/standin/driver/driver.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

struct CUctx_st {
    atomic_bool active;
    atomic_uint resets;
};

static struct CUctx_st contexts[STANDIN_DEVICES];
static _Thread_local CUcontext current;
static _Thread_local CUcontext pushed_over;
static atomic_bool initialised;
static pid_t owner;

bool standin_initialised(void)
{
    return atomic_load_explicit(&initialised, memory_order_relaxed);
}

CUcontext standin_context(void)
{
    return current;
}

CUcontext standin_context_of(int device)
{
    return &contexts[device];
}

int standin_device_of(CUcontext context)
{
    return context ? (int)(context - contexts) : 0;
}

/* A child of a process that has initialised CUDA cannot use it. */
static void forget_in_child(void)
{
    initialised = false;
}

static void initialise(void)
{
    owner = getpid();
    pthread_atfork(NULL, NULL, forget_in_child);
    const char *path = getenv("CUDA_INJECTION64_PATH");
    int saved_errno = errno;
    void *library = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    int (*inject)(void) = library ? (int (*)(void))dlsym(library, "InitializeInjection") : NULL;
    errno = saved_errno;
    if (inject)
        inject();
    initialised = !standin_has_fault("no-device");
    if (initialised)
        standin_notify_resource(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, NULL, NULL);
}

STANDIN_EXPORT CUresult cuInit(unsigned Flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    standin_call call = {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuInit, "cuInit",
                         .parameters = &(cuInit_params){Flags}};
    standin_enter(&call);
    pthread_once(&once, initialise);
    CUresult failure = owner == getpid() ? CUDA_ERROR_NO_DEVICE : CUDA_ERROR_NOT_INITIALIZED;
    return standin_leave(&call, (int)(initialised ? CUDA_SUCCESS : failure));
}

STANDIN_EXPORT CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = 13000;
    return CUDA_SUCCESS;
}

static CUresult check_device(CUdevice device)
{
    return device >= 0 && device < STANDIN_DEVICES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

static CUresult retain(CUcontext *context, CUdevice device)
{
    if (check_device(device) != CUDA_SUCCESS)
        return CUDA_ERROR_INVALID_DEVICE;
    *context = &contexts[device];
    if (!atomic_exchange(&contexts[device].active, true))
        standin_notify_resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, *context, NULL);
    return CUDA_SUCCESS;
}

static CUresult reset(CUdevice device)
{
    standin_wait();
    if (contexts[device].active)
        standin_notify_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, &contexts[device],
                                NULL);
    contexts[device].active = false;
    contexts[device].resets++;
    standin_release_device(device);
    return CUDA_SUCCESS;
}

static CUresult pop(CUcontext *popped)
{
    if (popped)
        *popped = current;
    current = pushed_over;
    return CUDA_SUCCESS;
}

static int attribute(CUdevice_attribute which)
{
    switch (which) {
    case CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT:
        return 3;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return 9;
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
        return 1;
    default:
        return 0;
    }
}

/* clang-format off */
API(cuDeviceGetCount, (int *count), (count), (*count = STANDIN_DEVICES, CUDA_SUCCESS))
API(cuDeviceGet, (CUdevice *device, int ordinal), (device, ordinal),
    (*device = ordinal, check_device(ordinal)))
API(cuDeviceGetName, (char *name, int len, CUdevice dev), (name, len, dev),
    ((void)snprintf(name, (size_t)len, STANDIN_GPU_NAME), check_device(dev)))
API(cuDeviceGetUuid_v2, (CUuuid *uuid, CUdevice dev), (uuid, dev),
    (memset(uuid, 0xa0 + dev, sizeof *uuid), check_device(dev)))
API(cuDeviceGetPCIBusId, (char *pciBusId, int len, CUdevice dev), (pciBusId, len, dev),
    ((void)snprintf(pciBusId, (size_t)len, "FFFF:F%d:00.0", dev), check_device(dev)))
API(cuDeviceTotalMem_v2, (size_t *bytes, CUdevice dev), (bytes, dev),
    (*bytes = STANDIN_CARD_BYTES, check_device(dev)))
API(cuDeviceGetAttribute, (int *pi, CUdevice_attribute attrib, CUdevice dev), (pi, attrib, dev),
    (*pi = attribute(attrib), check_device(dev)))

API(cuDevicePrimaryCtxRetain, (CUcontext *pctx, CUdevice dev), (pctx, dev), retain(pctx, dev))
API(cuDevicePrimaryCtxRelease_v2, (CUdevice dev), (dev), check_device(dev))
API(cuDevicePrimaryCtxReset_v2, (CUdevice dev), (dev), reset(dev))
API(cuDevicePrimaryCtxGetState, (CUdevice dev, unsigned *flags, int *active), (dev, flags, active),
    (*flags = 0, *active = contexts[dev].active, CUDA_SUCCESS))
API(cuCtxSetCurrent, (CUcontext ctx), (ctx), (current = ctx, CUDA_SUCCESS))
API(cuCtxGetCurrent, (CUcontext *pctx), (pctx), (*pctx = current, CUDA_SUCCESS))
API(cuCtxGetId, (CUcontext ctx, unsigned long long *ctxId), (ctx, ctxId),
    (*ctxId = ctx->resets * STANDIN_DEVICES + standin_device_of(ctx) + 1,
     ctx->active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED))
API(cuCtxPushCurrent_v2, (CUcontext ctx), (ctx),
    (pushed_over = current, current = ctx, CUDA_SUCCESS))
API(cuCtxPopCurrent_v2, (CUcontext *pctx), (pctx), pop(pctx))
API(cuCtxGetDevice, (CUdevice *device), (device),
    (*device = standin_device_of(current), current ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT))
API_VOID(cuCtxSynchronize, current ? standin_wait() : CUDA_ERROR_INVALID_CONTEXT)

STANDIN_EXPORT CUresult cuProfilerStart(void);
STANDIN_EXPORT CUresult cuProfilerStop(void);
API_VOID(cuProfilerStart, CUDA_SUCCESS)
API_VOID(cuProfilerStop, CUDA_SUCCESS)
/* clang-format on */
