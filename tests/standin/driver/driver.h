/* What the files of the stand-in libcuda share. Any thread may call these. The paths that a copy
 * takes hold no lock, so that they neither slow a benchmark nor hide a race from a sanitizer. */
#ifndef MEMTRACE_TESTS_STANDIN_DRIVER_DRIVER_H
#define MEMTRACE_TESTS_STANDIN_DRIVER_DRIVER_H

#include "tests/standin/private.h"

#include <stdatomic.h>

#define DRIVER_BODY(name, per_thread_, parameters_, work)                                          \
    {                                                                                              \
        const bool per_thread = per_thread_;                                                       \
        (void)per_thread;                                                                          \
        standin_call call = {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name, #name,    \
                             .parameters = parameters_};                                           \
        standin_enter(&call);                                                                      \
        return standin_leave(&call, standin_initialised() ? (work) : CUDA_ERROR_NOT_INITIALIZED);  \
    }

#define DRIVER_FORM(name, per_thread_, signature, arguments, work)                                 \
    STANDIN_EXPORT CUresult name signature;                                                        \
    CUresult name signature DRIVER_BODY(name, per_thread_,                                         \
                                        (&(name##_params){STANDIN_UNPACK arguments}), work)

/* Defines a call, with CUPTI's callbacks around `work`. */
#define API(name, signature, arguments, work) DRIVER_FORM(name, false, signature, arguments, work)

#define API_VOID(name, work) STANDIN_EXPORT CUresult name(void) DRIVER_BODY(name, false, NULL, work)

/* Defines a call and its per-thread twin. In `work`, ON(stream) is the stream that is meant. */
#define TWINS(name, suffix, signature, arguments, work)                                            \
    DRIVER_FORM(name, false, signature, arguments, work)                                           \
    DRIVER_FORM(name##suffix, true, signature, arguments, work)

#define ON(stream) standin_default_stream(stream, per_thread)

static inline CUstream standin_default_stream(CUstream stream, bool per_thread)
{
    if (stream)
        return stream;
    return per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

/* callbacks.c */
uint32_t standin_correlation(void);
void standin_notify_resource(CUpti_CallbackIdResource id, CUcontext context, CUstream stream);
void standin_record(const standin_activity *activity);

/* contexts.c */
bool standin_initialised(void);
CUcontext standin_context(void);
CUcontext standin_context_of(int device);

/* memory.c */
typedef struct {
    _Atomic CUdeviceptr address; /* 0: the slot is free */
    _Atomic size_t bytes;
    unsigned long long id;
    CUpti_ActivityMemoryKind kind;
    int device;
    bool registered;
    atomic_bool on_gpu;            /* of managed memory */
    CUDA_ARRAY3D_DESCRIPTOR shape; /* of an array */
} standin_block;

/* NULL for pageable memory. */
standin_block *standin_find_block(CUdeviceptr address);
CUpti_ActivityMemoryKind standin_kind_of(CUdeviceptr address);
/* Device addresses cannot be read, as on a GPU; this is where their bytes are kept. */
void *standin_backing(CUdeviceptr address);
CUresult standin_allocate(CUdeviceptr *address, size_t bytes, CUpti_ActivityMemoryKind kind);
CUresult standin_register(CUdeviceptr address, size_t bytes, CUpti_ActivityMemoryKind kind);
CUresult standin_release(CUdeviceptr address);
/* Frees what the program allocated or registered on a device, as a reset does. */
void standin_release_device(int device);
size_t standin_free_bytes(void);
/* A managed allocation on the GPU other than `keep`, if together they exceed the card. */
standin_block *standin_block_to_evict(const standin_block *keep);

/* engine.c */
typedef struct {
    standin_activity activity;
    void *dst; /* where bytes really move; NULL if none do */
    const void *src;
    size_t rows; /* 0 for one run of bytes */
    size_t dst_pitch;
    size_t src_pitch;
} standin_work;

CUresult standin_submit(CUstream stream, standin_work work, bool blocking);
bool standin_gpu_idle(void);
CUresult standin_wait(void);

/* streams.c: keeps the work for a graph, if the stream is being captured. */
bool standin_capture(CUstream stream, const standin_work *work);
void standin_add_node(CUgraph graph, const standin_work *work);

/* pools.c: memory of the card that the pool holds and the program does not use. */
size_t standin_pool_idle_bytes(void);

/* paging.c */
void standin_gpu_touch(CUdeviceptr address);
void standin_cpu_touch(const void *address, const void *instruction);
void standin_thrash(const void *address);

#endif
