/* Modules and launches. A kernel's handle is the address of its standin_kernel. */
#include "tests/standin/driver/driver.h"

static CUresult load(CUlibrary *library, const void *code)
{
    standin_activity overhead = {
        CUPTI_ACTIVITY_KIND_OVERHEAD, CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING,
        .correlation = standin_correlation(), .start_ns = standin_now_ns()};
    *library = (CUlibrary)code;
    standin_notify_resource(CUPTI_CBID_RESOURCE_MODULE_LOADED, standin_context(), NULL);
    overhead.end_ns = standin_now_ns();
    standin_record(&overhead);
    return CUDA_SUCCESS;
}

/* The module has one variable of each kind, whatever name is asked for. */
static CUresult get_variable(CUdeviceptr *address, size_t *bytes, CUpti_ActivityMemoryKind kind)
{
    static CUdeviceptr variables[2];
    CUdeviceptr *variable = &variables[kind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED];
    CUresult result =
        *variable ? CUDA_SUCCESS : standin_allocate(variable, STANDIN_VARIABLE_BYTES, kind);
    *address = *variable;
    if (bytes)
        *bytes = STANDIN_VARIABLE_BYTES;
    return result;
}

static CUresult get_parameter(const standin_kernel *kernel, size_t index, size_t *offset,
                              size_t *bytes)
{
    if (index >= STANDIN_MAX_PARAMETERS || !kernel->parameter_bytes[index])
        return CUDA_ERROR_INVALID_VALUE;
    *offset = 0;
    for (size_t i = 0; i < index; i++)
        *offset += (kernel->parameter_bytes[i] + 7) / 8 * 8;
    if (bytes)
        *bytes = kernel->parameter_bytes[index];
    return CUDA_SUCCESS;
}

static CUresult launch(const standin_kernel *kernel, void **arguments, CUstream stream)
{
    if (!kernel)
        return CUDA_ERROR_INVALID_HANDLE;
    if (kernel->during_launch)
        kernel->during_launch();
    for (size_t i = 0; i < STANDIN_MAX_PARAMETERS; i++) {
        if (kernel->parameter_bytes[i] == sizeof(CUdeviceptr))
            standin_gpu_touch(*(CUdeviceptr *)arguments[i]);
    }
    standin_activity run = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = kernel->name};
    return standin_submit(stream, (standin_work){.activity = run}, false);
}

/* clang-format off */
API(cuLibraryLoadData,
    (CUlibrary *library, const void *code, CUjit_option *jitOptions, void **jitOptionsValues,
     unsigned numJitOptions, CUlibraryOption *libraryOptions, void **libraryOptionValues,
     unsigned numLibraryOptions),
    (library, code, jitOptions, jitOptionsValues, numJitOptions, libraryOptions,
     libraryOptionValues, numLibraryOptions),
    load(library, code))
API(cuLibraryGetGlobal, (CUdeviceptr *dptr, size_t *bytes, CUlibrary library, const char *name),
    (dptr, bytes, library, name),
    get_variable(dptr, bytes, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC))
API(cuLibraryGetManaged, (CUdeviceptr *dptr, size_t *bytes, CUlibrary library, const char *name),
    (dptr, bytes, library, name), get_variable(dptr, bytes, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED))

API(cuKernelGetParamInfo,
    (CUkernel kernel, size_t paramIndex, size_t *paramOffset, size_t *paramSize),
    (kernel, paramIndex, paramOffset, paramSize),
    get_parameter((const standin_kernel *)kernel, paramIndex, paramOffset, paramSize))
/* It refuses the runtime's handles. */
API(cuFuncGetParamInfo,
    (CUfunction func, size_t paramIndex, size_t *paramOffset, size_t *paramSize),
    (func, paramIndex, paramOffset, paramSize), CUDA_ERROR_INVALID_HANDLE)

TWINS(cuLaunchKernel, _ptsz,
      (CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ, unsigned blockDimX,
       unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream,
       void **kernelParams, void **extra),
      (f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes, hStream,
       kernelParams, extra),
      launch((const standin_kernel *)f, kernelParams, ON(hStream)))
/* clang-format on */
