/* What the stand-in driver offers the stand-in runtime and CUPTI beyond the public API, as the
 * real one does through its export tables. Any thread. Times are CLOCK_MONOTONIC. */
#ifndef MEMTRACE_TESTS_STANDIN_PRIVATE_H
#define MEMTRACE_TESTS_STANDIN_PRIVATE_H

#include "tests/standin/standin.h"

#include <cupti.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define STANDIN_UNPACK(...) __VA_ARGS__

/* An API call in progress. */
typedef struct {
    CUpti_CallbackDomain domain;
    CUpti_CallbackId id;
    const char *name;
    const void *parameters;
    int result;
    bool watched;
    uint64_t correlation_data;
} standin_call;

/* Something that CUPTI makes an activity record of. */
typedef struct {
    CUpti_ActivityKind kind;
    uint32_t detail; /* the kind of copy, of overhead or of unified-memory counter */
    uint32_t flags;  /* the cause of a migration */
    CUpti_ActivityMemoryKind src_kind;
    CUpti_ActivityMemoryKind dst_kind;
    uint32_t device;
    uint32_t peer_device;
    uint32_t stream;
    uint32_t correlation;
    uint32_t graph;
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t value; /* bytes, fault groups or a faulting instruction */
    uint64_t address;
    uint64_t copies;
    const char *name;
    bool dropped;
} standin_activity;

/* CUPTI, as the driver sees it. */
typedef struct {
    bool (*wants)(CUpti_CallbackDomain domain, CUpti_CallbackId id);
    void (*notify)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
    void (*record)(const standin_activity *activity);
} standin_tool;

STANDIN_EXPORT void standin_attach(const standin_tool *tool);

/* A call nested in another shares its correlation id. standin_leave returns `result`. */
STANDIN_EXPORT void standin_enter(standin_call *call);
STANDIN_EXPORT int standin_leave(standin_call *call, int result);

STANDIN_EXPORT uint32_t standin_stream_id(CUstream stream);
STANDIN_EXPORT int standin_device_of(CUcontext context);

static inline uint64_t standin_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t standin_now_ns(void)
{
    return standin_clock_ns(CLOCK_MONOTONIC);
}

static inline bool standin_has_fault(const char *name)
{
    const char *fault = getenv("STANDIN_FAULT");
    return fault && strcmp(fault, name) == 0;
}

static inline _Noreturn void standin_abort(const char *why)
{
    (void)fprintf(stderr, "stand-in: %s\n", why);
    abort();
}

/* The driver API carries addresses as integers. */
static inline void *standin_pointer(CUdeviceptr address)
{
    return (void *)address;
}

#endif
