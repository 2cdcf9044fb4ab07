#include "tools/memtrace/probe.h"

#include <dlfcn.h>
#include <stdint.h>

/* The driver's ABI, declared here so that this builds without a toolkit. */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuDriverGetVersion, (int *))                                                                 \
    X(cuGetErrorName, (int, const char **))                                                        \
    X(cuInit, (unsigned))                                                                          \
    X(cuDeviceGetCount, (int *))                                                                   \
    X(cuDeviceGetName, (char *, int, int))                                                         \
    X(cuDeviceTotalMem_v2, (size_t *, int))                                                        \
    X(cuDevicePrimaryCtxRetain, (void **, int))                                                    \
    X(cuCtxSetCurrent, (void *))                                                                   \
    X(cuMemAlloc_v2, (uint64_t *, size_t))                                                         \
    X(cuMemAllocManaged, (uint64_t *, size_t, unsigned))                                           \
    X(cuMemcpyHtoD_v2, (uint64_t, const void *, size_t))                                           \
    X(cuCtxSynchronize, (void))

#define DECLARE(name, parameters) static int(*name) parameters;
DRIVER_FUNCTIONS(DECLARE)

enum {
    ATTACH_GLOBAL = 1
};

static bool succeeded(const char *function, int result, mt_error *error)
{
    if (result == 0)
        return true;
    const char *name = NULL;
    if (cuGetErrorName)
        cuGetErrorName(result, &name);
    return mt_fail(error, "%s failed: %s (%d)", function, name ? name : "error", result);
}

#define CALL(name, ...)                                                                            \
    (name ? succeeded(#name, name(__VA_ARGS__), error) : mt_fail(error, "the driver lacks " #name))

bool mt_probe_driver(int *version, mt_error *error)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!driver)
        return mt_fail(error, "%s", dlerror());
#define LOOK_UP(name, parameters) name = (__typeof__(name))dlsym(driver, #name);
    DRIVER_FUNCTIONS(LOOK_UP)
    return CALL(cuDriverGetVersion, version);
}

bool mt_probe_gpu_count(int *count, mt_error *error)
{
    return CALL(cuInit, 0) && CALL(cuDeviceGetCount, count) &&
           (*count > 0 || mt_fail(error, "the driver sees none"));
}

bool mt_probe_gpu(int index, mt_probed_gpu *gpu, mt_error *error)
{
    return CALL(cuDeviceGetName, gpu->name, sizeof gpu->name, index) &&
           CALL(cuDeviceTotalMem_v2, &gpu->memory_bytes, index);
}

bool mt_probe_work(mt_error *error)
{
    static const char page[4096];
    void *context = NULL;
    uint64_t address = 0;
    if (!CALL(cuInit, 0) || !CALL(cuDevicePrimaryCtxRetain, &context, 0) ||
        !CALL(cuCtxSetCurrent, context) || !CALL(cuMemAlloc_v2, &address, sizeof page) ||
        !CALL(cuMemcpyHtoD_v2, address, page, sizeof page))
        return false;
    /* A platform without managed memory can still be traced. */
    (void)CALL(cuMemAllocManaged, &address, sizeof page, ATTACH_GLOBAL);
    return CALL(cuCtxSynchronize);
}
