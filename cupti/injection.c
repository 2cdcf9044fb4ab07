/* The driver calls InitializeInjection from within the process's first cuInit, because the library
 * has put its own path in CUDA_INJECTION64_PATH. */
#include "cupti/buffers.h"
#include "cupti/callbacks.h"
#include "cupti/clock_map.h"
#include "cupti/source.h"
#include "cupti/yield.h"
#include "interpose/clock.h"
#include "interpose/driver.h"
#include "interpose/forward.h"
#include "interpose/keep.h"
#include "interpose/message.h"
#include "interpose/process/process.h"
#include "interpose/record/facts.h"
#include "interpose/record/recorder.h"
#include "interpose/room.h"
#include "interpose/settings.h"
#include "interpose/stacks/stacks.h"
#include "trace/reader.h"

#include <errno.h>
#include <string.h>

static bool is_taken;

/* True also if another client has CUPTI, since no other copy of the library would do better. */
static bool subscribe(mt_error *error)
{
    CUptiResult result = mt_callbacks_subscribe();
    is_taken = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ||
               result == CUPTI_ERROR_MAX_LIMIT_REACHED;
    if (result == CUPTI_SUCCESS) {
        mt_cupti.SetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
        result = mt_buffers_register();
        if (result != CUPTI_SUCCESS)
            mt_callbacks_unsubscribe();
    }
    return result == CUPTI_SUCCESS || is_taken ||
           mt_fail(
               error,
               "CUPTI %u does not start under driver %d (%s); set MEMTRACE_CUPTI to one that is "
               "no newer than the driver",
               mt_cupti.version, mt_driver_version(), mt_cupti_result_name(result));
}

static void start_cupti(void *writer)
{
    mt_stacks_start();
    /* A library that was not preloaded sees no dlclose. */
    mt_keep_now();
    mt_error error;
    if (strcmp(mt_setting()->cupti, "off") == 0) {
        mt_coverage_detach(MT_COVERAGE_USER, "MEMTRACE_CUPTI is off");
    } else if (!mt_yield_has_rival() && !mt_cupti_open(subscribe, &error)) {
        mt_coverage_detach(MT_COVERAGE_FAILURE, error.text);
        mt_warn("no GPU times, and only calls into a shared libcudart are seen: %s.", error.text);
    } else if (is_taken || !mt_cupti.handle) {
        mt_yield();
    } else {
        mt_fact_number(writer, MT_PROCESS, MT_FACT_CUPTI_VERSION, mt_cupti.version);
        mt_clock_map_now();
        mt_coverage_attach(&mt_cupti_source);
        mt_yield_watch_lookups();
        mt_process_drain_at_exit();
    }
}

MT_EXPORTED int InitializeInjection(void);
int InitializeInjection(void)
{
    static bool called;
    if (mt_process_inherited_cuda() || __atomic_exchange_n(&called, true, __ATOMIC_RELAXED))
        return 1;
    int saved_errno = errno;
    bool was_busy = mt_thread_is_busy;
    mt_thread_is_busy = true;
    uint64_t start_ns = mt_now_ns();
    mt_process_note_injection();
    mt_writer *writer = mt_process_start() ? mt_recorder_writer() : NULL;
    mt_thread *thread = writer ? mt_thread_current() : NULL;
    if (thread) {
        mt_driver_find();
        mt_with_room(start_cupti, writer);
        uint64_t end_ns = mt_now_ns();
        mt_record_phase(thread, MT_PHASE_PROFILER, start_ns, end_ns);
        mt_callbacks_await_driver(end_ns);
    }
    mt_thread_is_busy = was_busy;
    errno = saved_errno;
    return 1;
}
