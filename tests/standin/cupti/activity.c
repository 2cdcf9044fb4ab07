/* Which activities CUPTI records, and on which clock. */
#include "tests/standin/cupti/internal.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_bool enabled[CUPTI_ACTIVITY_KIND_COUNT];
static atomic_bool counters[CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_COUNT];
static atomic_bool counters_configured;
static atomic_bool system_thread_ids;
static _Atomic CUpti_TimestampCallbackFunc own_clock;
static _Atomic uint64_t clock_offset_ns;
static bool silent;

static uint64_t realtime_ns(void)
{
    return standin_clock_ns(CLOCK_REALTIME);
}

static void adopt_clock(CUpti_TimestampCallbackFunc clock)
{
    uint64_t before_ns = standin_now_ns();
    uint64_t theirs_ns = clock();
    bool same = theirs_ns >= before_ns && theirs_ns <= standin_now_ns();
    clock_offset_ns = same ? 0 : theirs_ns - before_ns;
}

__attribute__((constructor)) static void set_defaults(void)
{
    silent = standin_has_fault("old-cupti");
    adopt_clock(realtime_ns);
}

uint64_t standin_cupti_time_ns(uint64_t monotonic_ns)
{
    return monotonic_ns + atomic_load_explicit(&clock_offset_ns, memory_order_relaxed);
}

void standin_cupti_record(const standin_activity *activity)
{
    if (silent || !atomic_load_explicit(&enabled[activity->kind], memory_order_relaxed))
        return;
    if (activity->kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER && !counters[activity->detail])
        return;
    if (activity->dropped) {
        standin_buffer_drop();
    } else if (activity->kind == CUPTI_ACTIVITY_KIND_OVERHEAD) {
        standin_activity overhead = *activity;
        overhead.value = system_thread_ids ? (uint64_t)gettid() : (uint64_t)pthread_self();
        standin_buffer_append(&overhead);
    } else {
        standin_buffer_append(activity);
    }
}

STANDIN_EXPORT CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    if (kind == CUPTI_ACTIVITY_KIND_KERNEL)
        standin_abort("CUPTI_ACTIVITY_KIND_KERNEL would serialise the program's kernels");
    if (kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER && !counters_configured)
        return CUPTI_ERROR_NOT_READY;
    enabled[kind] = true;
    return standin_cupti_start();
}

STANDIN_EXPORT CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    enabled[kind] = false;
    return standin_cupti_start();
}

STANDIN_EXPORT CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(
    CUpti_ActivityUnifiedMemoryCounterConfig *config, uint32_t count)
{
    if (standin_has_fault("no-paging"))
        return CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED;
    for (uint32_t i = 0; i < count; i++)
        counters[config[i].kind] = config[i].enable != 0;
    counters_configured = true;
    return standin_cupti_start();
}

STANDIN_EXPORT CUptiResult
cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    if (atomic_exchange(&own_clock, funcTimestamp) == funcTimestamp)
        standin_abort("setting the timestamp callback twice corrupts records");
    adopt_clock(funcTimestamp);
    return standin_cupti_start();
}

STANDIN_EXPORT CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    *timestamp = standin_cupti_time_ns(standin_now_ns());
    return standin_cupti_start();
}

STANDIN_EXPORT CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return standin_cupti_start();
}

STANDIN_EXPORT CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attr,
                                                     size_t *valueSize, void *value)
{
    (void)attr;
    return valueSize && value ? standin_cupti_start() : CUPTI_ERROR_INVALID_PARAMETER;
}
