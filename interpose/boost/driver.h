/* The functions of libcuda that the remedies call. They never pass through a wrapper. Any thread.
 */
#ifndef MEMTRACE_INTERPOSE_BOOST_DRIVER_H
#define MEMTRACE_INTERPOSE_BOOST_DRIVER_H

#include <cuda.h>
#include <stdatomic.h>
#include <stdbool.h>

/* X(name, required). A driver that lacks a required one is older than CUDA 12, and is left alone.
 */
#define BOOST_DRIVER_FUNCTIONS(X)                                                                  \
    X(cuCtxGetCurrent, true)                                                                       \
    X(cuCtxGetDevice, true)                                                                        \
    X(cuCtxGetId, true)                                                                            \
    X(cuCtxSynchronize, true)                                                                      \
    X(cuDeviceGetAttribute, true)                                                                  \
    X(cuDeviceGetCount, true)                                                                      \
    X(cuDeviceGetDefaultMemPool, true)                                                             \
    X(cuDevicePrimaryCtxGetState, true)                                                            \
    X(cuDeviceTotalMem_v2, true)                                                                   \
    X(cuEventCreate, true)                                                                         \
    X(cuEventQuery, true)                                                                          \
    X(cuEventRecord, true)                                                                         \
    X(cuEventSynchronize, true)                                                                    \
    X(cuFuncGetParamInfo, false)                                                                   \
    X(cuGetProcAddress_v2, true)                                                                   \
    X(cuKernelGetParamInfo, false)                                                                 \
    X(cuMemFreeHost, true)                                                                         \
    X(cuMemFree_v2, true)                                                                          \
    X(cuMemHostRegister_v2, true)                                                                  \
    X(cuMemPoolGetAttribute, true)                                                                 \
    X(cuMemPoolSetAttribute, true)                                                                 \
    X(cuMemPoolTrimTo, true)                                                                       \
    X(cuMemPrefetchAsync_v2, false)                                                                \
    X(cuMemcpy2DAsync_v2, true)                                                                    \
    X(cuMemcpyDtoHAsync_v2, true)                                                                  \
    X(cuMemcpyHtoDAsync_v2, true)                                                                  \
    X(cuPointerGetAttributes, true)                                                                \
    X(cuStreamGetCtx, true)                                                                        \
    X(cuStreamGetId, true)                                                                         \
    X(cuStreamIsCapturing, true)                                                                   \
    X(cuStreamQuery, true)                                                                         \
    X(cuStreamSynchronize, true)                                                                   \
    X(cuThreadExchangeStreamCaptureMode, true)

#define BOOST_DRIVER_FIELD(name, required) void *_Atomic name##_address;
extern struct boost_driver {
    BOOST_DRIVER_FUNCTIONS(BOOST_DRIVER_FIELD)
} boost_driver;

#define DRIVER(name) ((__typeof__(name) *)boost_driver.name##_address)

/* The handle of the driver, once the program has loaded it; until then NULL. */
void *boost_driver_library(void);

/* Whether DRIVER has every required function. */
bool boost_driver_is_complete(void);

#endif
