/* What the files of the stand-in libcudart share. Each call goes to the driver through calls that
 * CUPTI sees nested in it. Any thread may call these. */
#ifndef MEMTRACE_TESTS_STANDIN_RUNTIME_RUNTIME_H
#define MEMTRACE_TESTS_STANDIN_RUNTIME_RUNTIME_H

#include "tests/standin/lookup.h"
#include "tests/standin/private.h"

#include <cuda_runtime_api.h>

/* The static form exports nothing, so no wrapper can stand in front of it. */
#ifdef STANDIN_STATIC
#define RUNTIME_EXPORT
#else
#define RUNTIME_EXPORT STANDIN_EXPORT
#endif

/* The driver is started before CUPTI hears of the call, and the context made after. */
#define RUNTIME_BODY(name, id, per_thread_, parameters_, work)                                     \
    {                                                                                              \
        const bool per_thread = per_thread_;                                                       \
        (void)per_thread;                                                                          \
        cudaError_t status = standin_start_driver();                                               \
        if (status != cudaSuccess)                                                                 \
            return status;                                                                         \
        standin_call call = {CUPTI_CB_DOMAIN_RUNTIME_API, id, name, .parameters = parameters_};    \
        standin_begin_call(&call);                                                                 \
        return standin_end_call(&call, (int)(work));                                               \
    }

#define RUNTIME_FORM(name, version, per_thread_, signature, arguments, work)                       \
    RUNTIME_EXPORT cudaError_t name signature;                                                     \
    cudaError_t name signature RUNTIME_BODY(                                                       \
        #name, CUPTI_RUNTIME_TRACE_CBID_##name##_##version, per_thread_,                           \
        (&(name##_##version##_params){STANDIN_UNPACK arguments}), work)

/* Defines a call, with CUPTI's callbacks around `work`. */
#define API(name, version, signature, arguments, work)                                             \
    RUNTIME_FORM(name, version, false, signature, arguments, work)

#define API_VOID(name, version, work)                                                              \
    RUNTIME_EXPORT cudaError_t name(void);                                                         \
    cudaError_t name(void)                                                                         \
        RUNTIME_BODY(#name, CUPTI_RUNTIME_TRACE_CBID_##name##_##version, false, NULL, work)

/* Defines a call and its per-thread twin. In `work`, TWIN(name) is the driver's matching form. */
#define TWINS(name, version, suffix, twin_version, signature, arguments, work)                     \
    RUNTIME_FORM(name, version, false, signature, arguments, work)                                 \
    RUNTIME_FORM(name##suffix, twin_version, true, signature, arguments, work)

#define TWIN(name) DRIVER_TWIN(name, per_thread)

/* state.c */
cudaError_t standin_start_driver(void);
void standin_begin_call(standin_call *call);
cudaError_t standin_end_call(standin_call *call, int result);

/* modules.c: loads the program's module, if it is not loaded yet. */
void standin_load_module(void);
CUdeviceptr standin_symbol_address(const void *symbol);

/* copies.c */
typedef struct {
    cudaStream_t stream;
    bool async;
    bool per_thread;
} standin_queue;

#define BLOCKING ((standin_queue){NULL, false, per_thread})
#define ASYNC ((standin_queue){stream, true, per_thread})

CUresult standin_copy_box(const void *dst, const void *src, size_t width_bytes, size_t rows,
                          standin_queue queue);

#endif
