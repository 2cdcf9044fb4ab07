#include "interpose/observe/observe.h"

#include "interpose/attributes.h"
#include "interpose/clock.h"
#include "interpose/observe/allocations.h"
#include "interpose/observe/open_call.h"
#include "interpose/process/process.h"
#include "interpose/record/coverage.h"
#include "interpose/record/recorder.h"
#include "interpose/stacks/sampler.h"

#include <errno.h>

enum {
    /* Calls that change what memtrace does next, even while the user has recording on hold. */
    STEERING = MT_TRAIT_BEGINS_CAPTURE | MT_TRAIT_ENDS_CAPTURE | MT_TRAIT_PROFILER_START |
               MT_TRAIT_PROFILER_STOP,
};

static bool is_wanted(const mt_api *api, uint64_t coverage)
{
    return !(coverage & MT_HOLD_BY_USER) || api->traits & STEERING || mt_call_is_carried(api);
}

/* memtrace gave CUPTI up in mid-call, so the call's end will never be intercepted. */
static bool was_abandoned(const mt_open_call *open, uint64_t coverage)
{
    return !open->wrapper && open->coverage & ~coverage & MT_SEES_CALLBACKS;
}

static bool is_phase(const mt_api *api)
{
    return api->call_class == MT_CALL_MODULE_LOAD || api->call_class == MT_CALL_CONTEXT_INIT;
}

static void enter_within(mt_open_call *open, const mt_interception *interception, uint64_t coverage)
{
    mt_call *call = &open->event.call;
    /* The id that the GPU's records will carry is that of the call which does the work. */
    if (interception->correlation && interception->api->call_class == call->call_class) {
        call->correlation = interception->correlation;
        open->coverage = coverage;
    } else if (!call->correlation) {
        call->correlation = interception->correlation;
    }
    if (is_phase(interception->api) && !open->phase) {
        open->phase = interception->api;
        open->phase_start_ns = mt_now_ns();
    }
}

static void start_for_wrapper(void)
{
    if (!(mt_coverage_state() & MT_SEES_WRAPPERS) && mt_process_start())
        mt_coverage_gain(MT_SEES_WRAPPERS);
}

/* A forked child gets a trace only once a call has succeeded there. */
static bool may_record(const mt_interception *interception)
{
    return mt_process_inherited_cuda() ? interception->places != NULL
                                       : mt_recorder_writer() != NULL;
}

static void note_interception(mt_thread *thread, const mt_interception *interception)
{
    thread->frame = interception->frame;
    if (mt_call_is_carried(interception->api))
        mt_kinds_note_change();
}

static void enter(const mt_interception *interception)
{
    const mt_api *api = interception->api;
    if (interception->places && !mt_process_inherited_cuda())
        start_for_wrapper();
    if (!may_record(interception))
        return;
    mt_thread *thread = mt_thread_current();
    if (!thread)
        return;
    note_interception(thread, interception);
    uint64_t coverage = mt_coverage_state();
    mt_open_call *open = &thread->call;
    if (open->api && was_abandoned(open, coverage)) {
        mt_writer *writer = mt_recorder_writer();
        if (writer)
            mt_writer_count_lost(writer, 1);
        mt_sampler_note_return(thread, mt_now_ns());
        open->api = NULL;
    }
    if (open->api)
        enter_within(open, interception, coverage);
    else if (is_wanted(api, coverage))
        mt_call_open(thread, interception, coverage);
    /* The driver follows only the managed memory that is allocated after this. */
    if (api->traits & MT_TRAIT_MANAGED && open->api) {
        uint64_t start_ns = mt_now_ns();
        mt_coverage_want_paging();
        if (mt_coverage_state() != coverage)
            mt_record_phase(thread, MT_PHASE_PROFILER, start_ns, mt_now_ns());
    }
    if (api->traits & MT_TRAIT_UNLOADS)
        mt_zero_copy_forget_kernels();
}

/* What only the driver's interception can tell, whether or not it is the outermost. */
static void leave_driver_call(mt_thread *thread, const mt_interception *interception)
{
    const mt_api *api = interception->api;
    mt_args args;
    if (api->call_class == MT_CALL_LAUNCH && thread->call.api && mt_zero_copy_is_possible()) {
        bool is_outermost = thread->call.api == api;
        if (!is_outermost)
            mt_args_unpack(&args, api, interception->params);
        mt_zero_copy_scan(is_outermost ? &thread->call.args : &args, &thread->call.mapped);
    } else if (api->traits & MT_TRAIT_VARIABLE) {
        mt_args_unpack(&args, api, interception->params);
        uint64_t start_ns = mt_now_ns();
        if (mt_allocations_note_variable(thread, &args, start_ns))
            mt_record_phase(thread, MT_PHASE_PROFILER, start_ns, mt_now_ns());
    } else if ((api->call_class == MT_CALL_CONTEXT_INIT || api->call_class == MT_CALL_RESET) &&
               mt_allocations_note_context(api) && thread->call.api == api) {
        thread->call.event.call.call_class = MT_CALL_OTHER;
    }
}

static void leave(const mt_interception *interception, int result)
{
    if (!may_record(interception))
        return;
    mt_thread *thread = mt_thread_current();
    if (!thread)
        return;
    note_interception(thread, interception);
    mt_open_call *open = &thread->call;
    if (result == 0 && interception->api->traits & MT_FLAG_DRIVER)
        leave_driver_call(thread, interception);
    if (!open->api)
        return;
    if (interception->context)
        mt_call_note_context(thread, interception->context);
    if (open->wrapper ? open->wrapper == interception
                      : !interception->places && open->api == interception->api) {
        uint64_t end_ns = mt_now_ns();
        if (mt_process_inherited_cuda() && result == 0)
            start_for_wrapper();
        if (mt_recorder_writer())
            mt_call_close(thread, result, end_ns);
        mt_sampler_note_return(thread, end_ns);
        open->api = NULL;
    } else if (open->phase == interception->api) {
        bool is_load = open->phase->call_class == MT_CALL_MODULE_LOAD;
        mt_record_phase(thread, is_load ? MT_PHASE_MODULE_LOAD : MT_PHASE_CONTEXT_INIT,
                        open->phase_start_ns, mt_now_ns());
        open->phase = NULL;
    }
}

static bool is_held(const mt_api *api)
{
    return api->traits & MT_TRAIT_FREQUENT && mt_coverage_state() & MT_HOLD_ANY;
}

bool mt_observe_can_skip(const mt_api *api, uint32_t correlation)
{
    const mt_thread *thread = mt_this_thread;
    if (!thread || !thread->call.api)
        return is_held(api);
    return api->call_class == MT_CALL_COPY && api != thread->call.api && correlation &&
           correlation == thread->call.event.call.correlation;
}

MT_HOT void mt_observe_enter(const mt_interception *interception)
{
    if (mt_thread_is_busy || is_held(interception->api))
        return;
    int saved_errno = errno;
    mt_thread_is_busy = true;
    enter(interception);
    mt_thread_is_busy = false;
    errno = saved_errno;
}

MT_HOT void mt_observe_leave(const mt_interception *interception, int result)
{
    if (mt_thread_is_busy)
        return;
    int saved_errno = errno;
    mt_thread_is_busy = true;
    leave(interception, result);
    mt_thread_is_busy = false;
    errno = saved_errno;
}
