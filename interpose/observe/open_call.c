#include "interpose/observe/open_call.h"

#include "interpose/attributes.h"
#include "interpose/cache.h"
#include "interpose/calls/copies.h"
#include "interpose/calls/describe.h"
#include "interpose/clock.h"
#include "interpose/driver.h"
#include "interpose/nvtx/nvtx.h"
#include "interpose/observe/allocations.h"
#include "interpose/process/monitor.h"
#include "interpose/process/process.h"
#include "interpose/record/content.h"
#include "interpose/record/coverage.h"
#include "interpose/record/facts.h"
#include "interpose/record/recorder.h"
#include "interpose/room.h"
#include "interpose/settings.h"
#include "interpose/stacks/sampler.h"
#include "interpose/stacks/stacks.h"
#include "interpose/system.h"
#include "interpose/trace_state.h"

#include <string.h>

/* Recording a call takes under a microsecond. Anything this slow was a new stack, a new chunk, a
 * hash or start-up, and gets a phase so that it is not charged to the program. */
#define SLOW_PATH_NS (5 * MT_US)
/* A launch or a query that takes this long has waited for something, and needs a site. */
#define SLOW_CALL_NS (100 * MT_US)

enum {
    /* Counting faults costs 1 us, which is 3% of a pageable copy of this size. */
    MIN_BYTES_TO_COUNT_FAULTS = 256 * 1024,
    /* Fewer can come from the driver's own buffers. */
    MIN_FAULTS_TO_CHECK_FILE = 4,
    /* Under a framework a stack costs more than a launch or a memset does. The first few show where
     * a kernel, or a memset of one size, is used. */
    REPEATS_WITH_STACKS = 8,
};

_Static_assert(MT_API_COUNT <= (int)MT_MAX_NAMED_CALLS, "raise MT_MAX_NAMED_CALLS");

static mt_calls_part *const self = &mt_this_trace.calls;
static bool has_captured; /* atomic */

bool mt_call_is_carried(const mt_api *api)
{
    const unsigned classes = 1U << MT_CALL_ALLOC | 1U << MT_CALL_FREE | 1U << MT_CALL_MAP |
                             1U << MT_CALL_UNMAP | 1U << MT_CALL_RESET |
                             1U << MT_CALL_STREAM_CREATE;
    return classes >> api->call_class & 1;
}

MT_RARE static uint64_t define_name(const mt_api *api)
{
    char name[MT_MAX_API_NAME_BYTES];
    mt_api_name(api, name);
    uint64_t id = mt_record_string(name);
    __atomic_store_n(&self->name_ids[api - mt_apis], id, __ATOMIC_RELEASE);
    return id;
}

static uint64_t name_id(const mt_api *api)
{
    uint64_t id = __atomic_load_n(&self->name_ids[api - mt_apis], __ATOMIC_ACQUIRE);
    return id ? id : define_name(api);
}

static void note_own_time(mt_thread *thread, uint64_t start_ns, uint64_t end_ns)
{
    if (end_ns - start_ns >= SLOW_PATH_NS && !(thread->call.coverage & MT_HOLD_BY_USER))
        mt_record_phase(thread, MT_PHASE_PROFILER, start_ns, end_ns);
}

MT_RARE static void prepare_for_release(mt_open_call *open)
{
    const mt_call *call = &open->event.call;
    if (mt_setting()->hash)
        mt_content_before_free(call);
    if (call->call_class == MT_CALL_FREE)
        mt_allocations_before_free(open);
}

void mt_call_open(mt_thread *thread, const mt_interception *interception, uint64_t coverage)
{
    uint64_t seen_ns = interception->seen_ns ? interception->seen_ns : mt_now_ns();
    const mt_api *api = interception->api;
    mt_open_call *open = &thread->call;
    if (!__atomic_load_n(&self->any_seen, __ATOMIC_RELAXED))
        __atomic_store_n(&self->any_seen, true, __ATOMIC_RELAXED);
    open->api = api;
    open->wrapper = interception->places ? interception : NULL;
    open->coverage = coverage;
    open->phase = NULL;
    open->mapped.count = 0;
    open->knows_context = false;
    if (interception->places)
        mt_args_gather(&open->args, api, interception->places);
    else
        mt_args_unpack(&open->args, api, interception->params);
    if (MT_HAS(&open->args, graph_node) && !mt_node_is_copy(&open->args)) {
        open->api = NULL;
        return;
    }
    mt_sampler_note_call(thread);

    mt_call *call = &open->event.call;
    open->event.type = MT_EVENT_CALL;
    *call = (mt_call){.correlation = interception->correlation, .thread = thread->id};
    call->idle_ns = mt_pauses_idle_ns(&thread->pauses, seen_ns);
    /* Answers can be kept only while every call that could change them is seen. */
    mt_kinds *kinds = coverage & MT_SEES_CALLBACKS ? &thread->kinds : NULL;
    if (kinds && api->call_class == MT_CALL_COPY)
        mt_kinds_refresh(kinds, seen_ns);
    open->device = mt_describe_request(api, &open->args, kinds, call);
    if (api->call_class == MT_CALL_FREE || api->call_class == MT_CALL_RESET)
        prepare_for_release(open);
    /* Afterwards the thread may have no context to ask. */
    if (api->call_class == MT_CALL_RESET && open->device < 0)
        open->device = (int)mt_driver_current_device();
    /* The cost of a new site then comes before its first transfer, and not in the gap after it. */
    bool is_quick = api->traits & MT_TRAIT_FREQUENT;
    if (api->call_class == MT_CALL_COPY) {
        call->stack = mt_stack_repeated(thread, seen_ns);
        is_quick = call->stack != 0;
        if (!call->stack)
            call->stack = mt_stack_here(thread, seen_ns);
        call->api = name_id(api);
    }
    open->counts_faults =
        api->call_class == MT_CALL_COPY && !(call->flags & MT_FLAG_CAPTURED) &&
        call->bytes >= MIN_BYTES_TO_COUNT_FAULTS &&
        (call->src_kind == MT_KIND_PAGEABLE || call->dst_kind == MT_KIND_PAGEABLE);
    if (open->counts_faults) {
        /* A buffer that the thread has just allocated and filled shows in the faults before. */
        uint64_t faults = mt_thread_faults();
        call->faults_before = faults - thread->faults + 1;
        thread->faults = faults;
    }
    /* The clock is a fifth of what recording a call costs, so it is read again only after slow
     * work. */
    call->start_ns =
        is_quick && !open->counts_faults && !interception->seen_ns ? seen_ns : mt_now_ns();
    note_own_time(thread, seen_ns, call->start_ns);
}

void mt_call_note_context(mt_thread *thread, uint64_t context)
{
    if (context != thread->context) {
        thread->context = context;
        thread->context_device = mt_driver_current_device();
    }
    thread->call.knows_context = true;
}

static uint64_t device_of(const mt_thread *thread)
{
    const mt_open_call *open = &thread->call;
    return open->device >= 0     ? (uint64_t)open->device
           : open->knows_context ? thread->context_device
                                 : mt_driver_current_device();
}

/* Other streams join a capture by waiting for its events, so only the driver knows them all. */
static bool is_captured(const mt_thread *thread, uint64_t stream)
{
    bool sees_every_capture = thread->call.coverage & MT_SEES_CALLBACKS;
    if (stream == 0 || stream == MT_STREAM_LEGACY ||
        (sees_every_capture && !__atomic_load_n(&has_captured, __ATOMIC_RELAXED)))
        return false;
    const mt_driver_functions *driver = mt_driver();
    if (!driver->is_capturing)
        return stream == thread->capturing_stream;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return driver->is_capturing((CUstream)stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static void steer(mt_thread *thread, uint32_t traits)
{
    if (traits & MT_TRAIT_BEGINS_CAPTURE) {
        __atomic_store_n(&has_captured, true, __ATOMIC_RELAXED);
        thread->capturing_stream = thread->call.event.call.stream;
    } else if (traits & MT_TRAIT_ENDS_CAPTURE) {
        thread->capturing_stream = 0;
    } else if (traits & (MT_TRAIT_PROFILER_START | MT_TRAIT_PROFILER_STOP) &&
               mt_setting()->profiler_api) {
        mt_coverage_hold(MT_HOLD_PROFILER_API, traits & MT_TRAIT_PROFILER_STOP);
    }
}

static bool needs_stack(const mt_open_call *open)
{
    const mt_call *call = &open->event.call;
    bool is_memset = call->call_class == MT_CALL_MEMSET;
    if (!(is_memset || open->api->traits & MT_TRAIT_FREQUENT) || call->result != 0 ||
        open->mapped.count || call->duration_ns >= SLOW_CALL_NS)
        return true;
    if (!is_memset && call->call_class != MT_CALL_LAUNCH)
        return false;
    uint64_t work = is_memset ? call->bytes : MT_NUMBER(&open->args, function);
    uint64_t count = mt_cache_get(&mt_this_trace.caches.work_counts, work);
    if (!count && !is_memset)
        mt_monitor_count_new_kernel();
    if (count < REPEATS_WITH_STACKS)
        mt_cache_put(&mt_this_trace.caches.work_counts, work, count + 1);
    return count < REPEATS_WITH_STACKS;
}

MT_RARE static void count_faults(mt_thread *thread, mt_call *call)
{
    call->faults = mt_thread_faults() - thread->faults;
    thread->faults += call->faults;
    uint64_t host = call->dst_kind == MT_KIND_PAGEABLE ? call->dst : call->src;
    if (call->faults >= MIN_FAULTS_TO_CHECK_FILE &&
        mt_page_is_file_backed(host + (call->row_bytes ? 0 : call->bytes / 2)))
        call->flags |= MT_FLAG_FILE_BACKED;
}

MT_RARE static void record_parts(mt_thread *thread)
{
    const mt_open_call *open = &thread->call;
    const mt_call *call = &open->event.call;
    for (size_t i = 0; call->flags & MT_FLAG_BATCH && i < call->argument; i++) {
        mt_event item = {MT_EVENT_PART, .part = {.start_ns = call->start_ns, .thread = thread->id}};
        mt_describe_item(open->api, &open->args, i, &item.part);
        mt_record(thread, &item);
    }
    for (size_t i = 0; i < open->mapped.count; i++) {
        mt_event argument = {MT_EVENT_PART, .part = {.start_ns = call->start_ns,
                                                     .thread = thread->id,
                                                     .dst = open->mapped.items[i].parameter,
                                                     .src = open->mapped.items[i].address,
                                                     .bytes = open->mapped.items[i].bytes,
                                                     .src_kind = MT_KIND_PINNED}};
        mt_record(thread, &argument);
    }
}

/* CUDA accepts it and does nothing, so it has no GPU time to look for. */
static bool is_empty(const mt_call *call)
{
    return (call->call_class == MT_CALL_COPY || call->call_class == MT_CALL_MEMSET) && !call->bytes;
}

static void complete_success(mt_thread *thread)
{
    mt_open_call *open = &thread->call;
    mt_call *call = &open->event.call;
    mt_describe_outcome(open->api, &open->args, call);
    if (call->flags & MT_FLAG_CAPTURED ||
        (call->call_class != MT_CALL_STREAM_CREATE && is_captured(thread, call->stream))) {
        call->flags |= MT_FLAG_CAPTURED;
    } else if (!is_empty(call) && mt_coverage_times_gpu(open->coverage) &&
               mt_coverage_times_gpu(mt_coverage_state())) {
        call->flags |= MT_FLAG_TIMED;
        if (call->call_class == MT_CALL_LAUNCH ||
            (call->call_class == MT_CALL_COPY && call->direction != MT_DIR_H2H))
            mt_coverage_expect_gpu_record();
        if (mt_api_queues_work(open->api) && mt_setting()->light)
            mt_monitor_count_timed_call(call->call_class == MT_CALL_LAUNCH);
    }
    if (call->call_class == MT_CALL_GRAPH_LAUNCH)
        mt_monitor_note_uncounted_work();
    else if (!(open->api->traits & MT_TRAIT_FREQUENT))
        mt_monitor_add_other_call(call->duration_ns);
    mt_writer *writer = mt_recorder_writer();
    if (writer && (mt_call_is_carried(open->api) || mt_api_queues_work(open->api)))
        mt_facts_of_device(writer, call->device);
}

static void record(mt_thread *thread)
{
    mt_open_call *open = &thread->call;
    mt_call *call = &open->event.call;
    if (!call->api)
        call->api = name_id(open->api);
    call->device = device_of(thread);
    const char *range = mt_nvtx_range();
    call->range = range ? mt_record_string(range) : 0;
    if (call->result == 0)
        complete_success(thread);
    mt_allocations_after_call(thread);
    if (open->coverage & MT_HOLD_BY_USER) {
        if (call->result != 0 || !mt_call_is_carried(open->api))
            return;
        call->flags |= MT_FLAG_CARRIED;
        call->duration_ns = 0;
        call->idle_ns = 0;
    }
    mt_record(thread, &open->event);
    if (call->result != 0)
        return;
    if (call->flags & MT_FLAG_BATCH || open->mapped.count)
        record_parts(thread);
    if (call->flags & MT_FLAG_CAPTURED)
        return;
    if (call->call_class == MT_CALL_COPY)
        mt_thread_count_copies(thread, call->flags & MT_FLAG_BATCH ? call->argument : 1,
                               call->bytes);
    if (open->coverage & MT_SEES_CONTENT)
        mt_content_after_call(thread);
}

/* A wrapped call has returned, and the driver has not started memtrace. */
MT_RARE static void go_on_without_injection(void *unused)
{
    (void)unused;
    mt_driver_find();
    mt_stacks_start_aside();
    mt_process_explain_no_injection();
}

void mt_call_close(mt_thread *thread, int result, uint64_t end_ns)
{
    mt_open_call *open = &thread->call;
    mt_call *call = &open->event.call;
    call->duration_ns = end_ns - call->start_ns;
    call->result = (uint32_t)result;
    if (open->counts_faults)
        count_faults(thread, call);
    if (!mt_coverage_is_settled())
        mt_with_room(go_on_without_injection, NULL);
    if (!mt_pauses_end_call(&thread->pauses, call))
        return;
    bool takes_stack = !call->stack && needs_stack(open);
    bool may_be_slow = takes_stack || open->counts_faults || call->flags & MT_FLAG_BATCH ||
                       open->coverage & MT_SEES_CONTENT || !thread->lane ||
                       mt_lane_needs_chunk(thread->lane);
    if (takes_stack)
        call->stack = mt_stack_here(thread, end_ns);
    record(thread);
    if (result == 0)
        steer(thread, open->api->traits);
    if (may_be_slow)
        note_own_time(thread, end_ns, mt_now_ns());
}
