#include "cupti/source.h"

#include "cupti/buffers.h"
#include "cupti/callbacks.h"
#include "interpose/clock.h"
#include "interpose/gate.h"

/* A launch can wait long for room in its queue. Other threads are held up for only this much at a
 * time meanwhile, and after a second the switch goes ahead regardless. */
#define HOLD_NS MT_MS
enum {
    MAX_HOLDS = 500
};

static unsigned collecting; /* mt_sees */
static bool paging_is_configured;

static CUptiResult switch_kind(CUpti_ActivityKind kind, bool on)
{
    return on ? mt_cupti.ActivityEnable(kind) : mt_cupti.ActivityDisable(kind);
}

static void stop_launches(void)
{
    struct timespec pause = mt_timespec(HOLD_NS);
    for (int holds = 1; !mt_gate_close(MT_GATE_LAUNCH, HOLD_NS) && holds < MAX_HOLDS; holds++) {
        mt_gate_open(MT_GATE_LAUNCH);
        nanosleep(&pause, NULL);
    }
}

static CUptiResult switch_timing(bool on)
{
    static const CUpti_ActivityKind kinds[] = {
        CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET,
        CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};
    stop_launches();
    CUptiResult failure = CUPTI_SUCCESS;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        CUptiResult result = switch_kind(kinds[i], on);
        failure = failure == CUPTI_SUCCESS ? result : failure;
    }
    /* The trace is only less exact without these. */
    switch_kind(CUPTI_ACTIVITY_KIND_OVERHEAD, on);

    mt_gate_open(MT_GATE_LAUNCH);
    return failure;
}

static CUptiResult configure_counters(CUpti_ActivityUnifiedMemoryCounterScope scope, int last_kind)
{
    CUpti_ActivityUnifiedMemoryCounterConfig
        counters[CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_COUNT];
    for (int kind = 1; kind <= last_kind; kind++)
        counters[kind - 1] = (CUpti_ActivityUnifiedMemoryCounterConfig){
            .scope = scope, .kind = (CUpti_ActivityUnifiedMemoryCounterKind)kind, .enable = 1};
    return mt_cupti.ActivityConfigureUnifiedMemoryCounter(counters, (uint32_t)last_kind);
}

static CUptiResult switch_paging(bool on)
{
    if (on && !paging_is_configured) {
        CUpti_ActivityUnifiedMemoryCounterScope scope =
            CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES;
        CUptiResult result = configure_counters(
            scope, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD);
        /* Migration between devices is refused where they are not peers. */
        if (result != CUPTI_SUCCESS)
            result =
                configure_counters(scope, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_REMOTE_MAP);
        if (result != CUPTI_SUCCESS)
            return result;
        paging_is_configured = true;
    }
    return switch_kind(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER, on);
}

static unsigned collect(unsigned sees, mt_error *error)
{
    static const struct {
        mt_sees bit;
        CUptiResult (*set)(bool on);
        const char *name;
    } switches[] = {

        {MT_SEES_GPU, switch_timing, "GPU times"},
        {MT_SEES_PAGING, switch_paging, "unified-memory events"},
    };
    for (size_t i = 0; i < sizeof switches / sizeof *switches; i++) {
        unsigned bit = switches[i].bit;
        if (!((sees ^ collecting) & bit))
            continue;
        CUptiResult result = switches[i].set(sees & bit);
        if (result != CUPTI_SUCCESS && sees & bit) {
            switches[i].set(false);
            mt_fail(error, "%s are unavailable: CUPTI answers %s on this GPU, driver or platform",
                    switches[i].name, mt_cupti_result_name(result));
            return bit;
        }
        collecting ^= bit;
    }
    return 0;
}

static void release(void)
{
    mt_error unused;
    collect(0, &unused);
    mt_buffers_drain();
    mt_buffers_release();
    mt_cupti.SetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT);
    mt_callbacks_unsubscribe();
}

const mt_gpu_source mt_cupti_source = {collect, mt_buffers_flush, mt_buffers_drain, release};
