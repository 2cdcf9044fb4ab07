#include "report/analysis/meter.h"

#include "report/analysis/graphs.h"
#include "report/analysis/locks.h"
#include "report/analysis/overhead.h"
#include "report/policy.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* With this many operations queued, a slow call is taken to be waiting for room in the queue,
     * which holds about a thousand. */
    DEEP_QUEUE_CALLS = 500,
    /* Sizes within a factor of 16 count as alike. */
    SIZE_CLASS_BITS = 4,
    SIZE_CLASS_COUNT = 6,
    SMALLEST_CLASS_BITS = 12,
};

/* An async copy, if it was the thread's last call. */
typedef struct {
    const mt_place *place; /* NULL if it was not */
    uint64_t ordinal;
    uint64_t stream;
    double ready_ns; /* when the work before it ended */
    bool guards_host;
} open_copy;

typedef struct {
    bool seen;
    uint64_t last_end_ns;
    uint64_t profiler_ns; /* since then */
    uint64_t queued_calls;
    double usual_issue_ns;
    bool has_host_work; /* it has queued work on host memory since it last waited */
    open_copy copy;
} thread_state;

/* The last call of its kind that had GPU times. It stands for those that have none. */
typedef struct {
    double weight; /* 0 if there was none */
    double busy_ns;
    double latency_ns;
    bool waited;
} sample;

typedef struct {
    sample copies[SIZE_CLASS_COUNT];
    sample sync;
    sample free;
} place_samples;

struct mt_meter {
    const mt_process *process;
    const mt_machine *machine;
    double origin_ns;
    mt_order *order;
    mt_overhead overhead;
    mt_locks locks;
    bool sees_callbacks;
    bool keeps_copy_samples;
    bool sees_nothing;
    uint64_t resumed_ns; /* when the last stretch without calls ended; 0 if there was none */
    bool has_managed_memory;
    bool has_context[MT_MAX_DEVICES];
    bool unseen_work[MT_MAX_DEVICES];   /* the GPU may be busy with work that has no times */
    bool older_work[MT_MAX_DEVICES];    /* or with work from before the window opened */
    double released_ns[MT_MAX_DEVICES]; /* the last hold on a stream that a call has waited out */
    MT_ARRAY(thread_state) threads;
    MT_ARRAY(place_samples) samples; /* by place */
    mt_awaited awaited;
};

mt_meter *mt_meter_new(const mt_process *process, mt_order *order)
{
    mt_meter *meter = mt_allocate(sizeof *meter);
    mt_overhead_begin(&meter->overhead,
                      process->lacks & MT_NEEDS(TRACER_COST) ? NULL : process->reference);
    meter->process = process;
    meter->machine = &process->machine;
    meter->origin_ns = mt_ns(process->trace->header.start_ns);
    meter->order = order;
    meter->sees_callbacks = true;
    /* The first pass finds out whether any copy will need one. */
    meter->keeps_copy_samples = !process->outline.sorts || process->outline.has_untimed;
    return meter;
}

void mt_meter_free(mt_meter *meter)
{
    free(meter->threads.items);
    free(meter->samples.items);
    free(meter);
}

static void note_other_step(mt_meter *meter, const mt_step *step)
{
    const mt_event *event = &step->event;
    if (event->type == MT_EVENT_PHASE && !step->call && event->phase.kind == MT_PHASE_PROFILER) {
        MT_AT(&meter->threads, step->thread)->profiler_ns += event->duration_ns;
    } else if (event->type == MT_EVENT_COVERAGE) {
        const mt_coverage *change = &event->coverage;
        meter->sees_callbacks = change->sees & MT_SEES_CALLBACKS;
        meter->resumed_ns = meter->sees_nothing ? change->start_ns : meter->resumed_ns;
        meter->sees_nothing = change->sees == 0;
        if (!(change->sees & MT_SEES_GPU) &&
            (change->cause == MT_COVERAGE_SAMPLING || change->sees == 0))
            memset(meter->older_work, true, sizeof meter->older_work);
    }
}

static sample *sample_for(mt_meter *meter, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    place_samples *samples = MT_AT(&meter->samples, step->place->index);
    if (call->call_class != MT_CALL_COPY)
        return call->call_class == MT_CALL_FREE ? &samples->free : &samples->sync;
    int bits = 63 - __builtin_clzll(call->bytes >> SMALLEST_CLASS_BITS | 1);
    return &samples->copies[MT_MIN((bits + SIZE_CLASS_BITS - 1) / SIZE_CLASS_BITS,
                                   SIZE_CLASS_COUNT - 1)];
}

static void keep_sample(mt_meter *meter, const mt_step *step)
{
    const mt_measured *measured = step->measured;
    *sample_for(meter, step) =
        (sample){mt_weight_of(1, step->event.call.bytes), mt_busy_ns(step),
                 measured->timing.latency_ns, measured->wait_ns > meter->machine->latency_ns};
}

/* By CUDA's rules. Whether a large pageable upload blocked shows in the trace. */
static bool may_block(const mt_call *call)
{
    if (mt_blocks_on_host_memory(call))
        return true;
    if (call->call_class != MT_CALL_COPY || call->direction == MT_DIR_D2D ||
        call->direction == MT_DIR_P2P)
        return false;
    if (mt_host_kind(call) == MT_KIND_PAGEABLE)
        return call->direction != MT_DIR_H2D || call->bytes > MT_SMALL_COPY_BYTES;
    return !(call->flags & MT_FLAG_ASYNC);
}

static void measure_issue(thread_state *thread, const mt_step *step, bool behind_work)
{
    mt_measured *measured = step->measured;
    mt_timing *timing = &measured->timing;
    thread->queued_calls = behind_work ? thread->queued_calls + 1 : 0;
    double queue_ns = mt_ns(step->phase_ns[MT_PHASE_QUEUE_FULL]);
    if (thread->queued_calls < DEEP_QUEUE_CALLS && queue_ns == 0)
        thread->usual_issue_ns += (timing->own_ns - thread->usual_issue_ns) / 16;
    else
        queue_ns = MT_MAX(queue_ns, timing->own_ns - 2 * thread->usual_issue_ns);
    measured->wait_ns = MT_MIN(MT_MAX(queue_ns, 0), timing->own_ns);
    timing->own_ns -= measured->wait_ns;
}

/* The call comes after a host function or a wait for a value, which may not be over. */
static bool follows_hold(const mt_meter *meter, const mt_call *call)
{
    const mt_moment *work = &meter->awaited.streams;
    return work->work.kernel_ns == MT_OPEN_ENDED &&
           work->observed_ns > meter->released_ns[call->device];
}

/* How long a call itself needs before its operation starts; infinite if the trace cannot tell that
 * from a wait, as when the driver may be staging, faulting or migrating. */
static double own_latency_ns(mt_meter *meter, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    if (call->call_class != MT_CALL_COPY)
        return mt_blocks_on_host_memory(call) && follows_hold(meter, call)
                   ? meter->machine->latency_ns
                   : INFINITY;
    bool has_pageable = call->src_kind == MT_KIND_PAGEABLE || call->dst_kind == MT_KIND_PAGEABLE;
    bool prepares = (has_pageable && call->bytes > MT_SMALL_COPY_BYTES) || call->row_bytes ||
                    (call->flags & MT_FLAG_BATCH) || call->src_kind == MT_KIND_MANAGED ||
                    call->dst_kind == MT_KIND_MANAGED;
    if (!prepares || follows_hold(meter, call))
        return meter->machine->latency_ns;
    if (!meter->older_work[call->device])
        return INFINITY;
    const sample *last = sample_for(meter, step);
    return last->weight > 0 ? last->latency_ns : meter->machine->staging_ns;
}

/* A copy whose stream was ready may still have stood in line for its engine. */
static void note_engine_queue(const mt_meter *meter, const mt_step *step, double issued_ns)
{
    const mt_awaited *awaited = &meter->awaited;
    if (!awaited->after_other_stream || !awaited->awaits_engine || step->sort != MT_CALL_COPY ||
        step->measured->waits_for_lock)
        return;
    double queued_ns = awaited->observed_ns - MT_MAX(issued_ns, awaited->streams.observed_ns);
    if (queued_ns <= 0)
        return;
    step->measured->blocked_ns = queued_ns;
    step->measured->blocked_by = awaited->engine->place;
    step->measured->blocker = awaited->engine->bytes;
}

static void measure_op(mt_meter *meter, thread_state *thread, const mt_step *step, double issued_ns)
{
    const mt_call *call = &step->event.call;
    mt_timing *timing = &step->measured->timing;
    double awaited_ns = meter->awaited.observed_ns;
    double start_ns = mt_ns(step->gpu_start_ns) - meter->origin_ns;
    double returned_ns = issued_ns + timing->own_ns;
    double ready_ns = start_ns - own_latency_ns(meter, step);
    double queued_ns = may_block(call) || returned_ns > start_ns ? issued_ns : returned_ns;
    if (ready_ns > MT_MAX(queued_ns, awaited_ns) + MT_MAX_LATENCY_NS) {
        timing->held_ns = ready_ns - MT_MAX(issued_ns, awaited_ns);
        awaited_ns = ready_ns;
    }
    note_engine_queue(meter, step, issued_ns);

    /* Of the latency and the turnaround, the trace shows only the one that held the operation up.
     * The other takes its usual value, which matters only if a fix makes it the one that counts. */
    timing->has_op = timing->needs_engine = true;
    timing->gpu_ns = mt_ns(step->gpu_end_ns - step->gpu_start_ns);
    timing->latency_ns = start_ns - issued_ns;
    timing->turnaround_ns = start_ns - awaited_ns;
    if (awaited_ns > issued_ns)
        timing->latency_ns =
            MT_MIN(timing->latency_ns, MT_MAX(timing->turnaround_ns, meter->machine->latency_ns));
    else
        timing->turnaround_ns = MT_MIN(timing->turnaround_ns, meter->machine->turnaround_ns);

    bool staged_upload = call->direction == MT_DIR_H2D && call->src_kind == MT_KIND_PAGEABLE;
    timing->blocks = may_block(call) && (!(staged_upload || mt_blocks_on_host_memory(call)) ||
                                         returned_ns >= start_ns);
    /* The trace has the last word on a copy or memset that the driver may choose to finish at once.
     * Any other that is slow to return was waiting for a lock. */
    bool may_finish = staged_upload || !(call->flags & MT_FLAG_ASYNC) ||
                      call->src_kind == MT_KIND_MANAGED || call->dst_kind == MT_KIND_MANAGED;
    timing->blocks |= (call->call_class == MT_CALL_COPY || call->call_class == MT_CALL_MEMSET) &&
                      may_finish && awaited_ns > issued_ns + MT_MAX_ISSUE_NS &&
                      returned_ns >= awaited_ns;
    timing->blocks |= step->sort == MT_CALL_GRAPH_LAUNCH && mt_graph_is_staged(step) &&
                      returned_ns >= start_ns + timing->gpu_ns;
    timing->waits = timing->blocks;
    if (timing->blocks) {
        timing->return_ns = returned_ns - (start_ns + timing->gpu_ns);
        step->measured->wait_ns = MT_MAX(start_ns - issued_ns - timing->latency_ns, 0);
        timing->own_ns = 0;
        thread->queued_calls = 0;
        meter->older_work[call->device] = false;
    } else {
        measure_issue(thread, step, awaited_ns > returned_ns);
    }
}

/* The rest of the call was a wait for work that the trace does not show. */
static void keep_at_most(mt_measured *measured, double own_ns)
{
    double rest_ns = MT_MAX(measured->timing.own_ns - own_ns, 0);
    measured->timing.own_ns -= rest_ns;
    measured->timing.unseen_ns += rest_ns;
    measured->wait_ns += rest_ns;
}

/* With no GPU times, a blocking copy behind other work cannot be told from its wait. It is given no
 * more than its line's last sample of a like size took, or else the reference's time, or else
 * nothing. A copy that does not block is taken to keep its stream as busy as that sample did. */
static void measure_untimed(mt_meter *meter, const mt_step *step, double issued_ns)
{
    const mt_call *call = &step->event.call;
    mt_measured *measured = step->measured;
    mt_timing *timing = &measured->timing;
    bool *unseen_work = &meter->unseen_work[call->device];
    bool blocks = may_block(call);
    /* Work that has times is waited for as usual: the CPU makes some copies and memsets itself. */
    double seen_wait_ns = meter->awaited.observed_ns - issued_ns;
    bool may_wait =
        blocks || (call->call_class == MT_CALL_MEMSET && seen_wait_ns > MT_MAX_ISSUE_NS);
    bool waited = may_wait && seen_wait_ns > 0 && seen_wait_ns <= timing->own_ns;
    timing->waits = waited || (blocks && seen_wait_ns <= 0);
    measured->wait_ns = waited ? seen_wait_ns : 0;
    timing->own_ns -= measured->wait_ns;
    if (call->call_class != MT_CALL_COPY) {
        if (blocks && (*unseen_work || !mt_sees_launches(step) || follows_hold(meter, call)))
            keep_at_most(measured, 0);
        *unseen_work = !timing->waits;
        return;
    }
    const sample *last = sample_for(meter, step);
    double sampled_ns =
        last->weight > 0 ? last->busy_ns * mt_weight_of(1, call->bytes) / last->weight : NAN;
    if (blocks && (mt_sees_launches(step) ? *unseen_work || follows_hold(meter, call)
                                          : last->waited || last->weight == 0)) {
        double copy_ns = !isnan(sampled_ns)
                             ? sampled_ns
                             : mt_copy_time_of(meter->process->reference, call->direction,
                                               mt_host_kind(call), call->bytes)
                                   .blocking_ns;
        keep_at_most(measured, isnan(copy_ns) ? 0 : copy_ns);
    } else if (!blocks && !mt_sees_launches(step) && !isnan(sampled_ns)) {
        timing->has_op = true;
        timing->gpu_ns = sampled_ns;
        keep_at_most(measured, MT_MAX(sampled_ns, meter->machine->latency_ns));
    }
    *unseen_work = !blocks && *unseen_work;
}

/* A synchronise or a free. Behind work that has no times, its wait cannot be told from the rest. It
 * is then given its line's last sample; a free that has none gets what the reference allows. */
static void measure_wait(mt_meter *meter, const mt_step *step, double issued_ns)
{
    const mt_call *call = &step->event.call;
    mt_measured *measured = step->measured;
    bool *unseen_work = &meter->unseen_work[call->device];
    measured->timing.waits = true;
    measured->wait_ns = MT_MAX(meter->awaited.observed_ns - issued_ns, 0);
    measured->timing.own_ns -= measured->wait_ns;
    if (*unseen_work || meter->older_work[call->device] || follows_hold(meter, call)) {
        const sample *last = sample_for(meter, step);
        const mt_reference *reference = meter->process->reference;
        mt_curve curve = call->dst_kind == MT_KIND_PINNED ? MT_CURVE_MALLOC_HOST : MT_CURVE_MALLOC;
        bool has_price = call->call_class == MT_CALL_FREE && reference && !*unseen_work;
        double pair_ns = has_price ? mt_reference_ns(reference, curve, call->bytes) : 0;
        keep_at_most(measured, last->weight > 0
                                   ? last->busy_ns * mt_weight_of(1, call->bytes) / last->weight
                                   : fmax(MT_MAX_FREE_FACTOR * pair_ns, 0));
    } else {
        keep_sample(meter, step);
    }
    *unseen_work = false;
    meter->older_work[call->device] &= !mt_sees_launches(step);
}

static uint64_t setup_ns_of(mt_meter *meter, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    /* Wrappers alone cannot see the context being created inside a device's first call. */
    bool hides_context = !meter->sees_callbacks && !meter->has_context[call->device];
    meter->has_context[call->device] = true;
    if (hides_context || call->call_class == MT_CALL_MODULE_LOAD ||
        call->call_class == MT_CALL_CONTEXT_INIT)
        return call->duration_ns - step->phase_ns[MT_PHASE_PROFILER];
    return step->phase_ns[MT_PHASE_MODULE_LOAD] + step->phase_ns[MT_PHASE_CONTEXT_INIT];
}

/* Frameworks make their blocking copies from an async one and a synchronise. */
static void follow_pairs(const mt_meter *meter, thread_state *thread, mt_step *step,
                         double issued_ns)
{
    const mt_call *call = &step->event.call;
    mt_measured *measured = step->measured;
    const open_copy *copy = &thread->copy;
    if (copy->place && step->sort == MT_CALL_SYNC_STREAM && call->stream == copy->stream &&
        !(call->flags & MT_FLAG_POLL) &&
        (measured->timing.before_ns < MT_MAX_PAIR_PAUSE_NS ||
         (step->place == copy->place && step->is_via_framework))) {
        measured->completes_copy = true;
        measured->copy_ordinal = copy->ordinal;
        measured->guards_host = copy->guards_host;
        if (mt_sees_launches(step))
            measured->drain_ns = MT_MIN(measured->wait_ns, MT_MAX(copy->ready_ns - issued_ns, 0));
        step->owner = copy->place;
    }
    thread->copy.place = NULL;
    if (step->sort == MT_CALL_COPY && (call->flags & MT_FLAG_ASYNC))
        thread->copy = (open_copy){step->place, step->ordinal, call->stream,
                                   meter->awaited.streams.observed_ns, measured->guards_host};
}

/* The host can depend on GPU work only through memory that both of them reach. */
static void follow_host_work(mt_meter *meter, thread_state *thread, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    meter->has_managed_memory |= call->dst_kind == MT_KIND_MANAGED;
    step->measured->guards_host = thread->has_host_work || meter->has_managed_memory;
    if (step->measured->timing.waits)
        thread->has_host_work = false;
    else if (step->sort == MT_CALL_COPY)
        thread->has_host_work |=
            call->src_kind == MT_KIND_PINNED || call->dst_kind == MT_KIND_PINNED;
    else if (MT_LAUNCH_CLASSES >> step->sort & 1)
        thread->has_host_work |= step->parts || step->sort == MT_CALL_GRAPH_LAUNCH;
    else if (call->flags & MT_FLAG_HOLDS_STREAM)
        thread->has_host_work = true;
}

/* Before the window that the user asked for, the run stays as it was traced, so that the replay
 * enters the window as the trace did. Returns whether the call lies before it. */
static bool measure_pause(mt_meter *meter, const thread_state *thread, const mt_step *step)
{
    const mt_process *process = meter->process;
    const mt_call *call = &step->event.call;
    mt_timing *timing = &step->measured->timing;
    double pause_ns =
        mt_ns(call->start_ns) - (thread->seen ? mt_ns(thread->last_end_ns) : meter->origin_ns);
    timing->before_ns = pause_ns - MT_MIN((double)thread->profiler_ns, MT_MAX(pause_ns, 0));
    /* A pause that reaches into a stretch without records holds calls, and not the host's work. */
    if (meter->resumed_ns > thread->last_end_ns)
        timing->fixed_ns = MT_MAX(timing->before_ns - mt_ns(call->start_ns - meter->resumed_ns), 0);
    if (!process->filter.from_ns)
        return false;
    double inside_ns =
        (double)mt_process_time_ns(process, call->start_ns) - (double)process->filter.from_ns;
    if (inside_ns < pause_ns) {
        timing->fixed_ns = MT_MAX(timing->fixed_ns, pause_ns - MT_MAX(inside_ns, 0));
        timing->before_ns = pause_ns;
    }
    if (inside_ns < 0)
        timing->before_ns += mt_ns(step->phase_ns[MT_PHASE_PROFILER]);
    return inside_ns < 0;
}

static const mt_moment *last_work(const mt_awaited *awaited)
{
    return awaited->observed_ns > awaited->streams.observed_ns ? &awaited->engine->end
                                                               : &awaited->streams;
}

static void measure_call(mt_meter *meter, mt_step *step)
{
    const mt_call *call = &step->event.call;
    const mt_awaited *awaited = &meter->awaited;
    mt_measured *measured = step->measured;
    mt_timing *timing = &measured->timing;
    thread_state *thread = MT_AT(&meter->threads, step->thread);
    bool depends = mt_order_awaited(meter->order, step, &meter->awaited);
    bool stays_traced = measure_pause(meter, thread, step);
    timing->load_ns = mt_ns(setup_ns_of(meter, step));
    timing->own_ns = mt_ns(call->duration_ns - step->phase_ns[MT_PHASE_PROFILER]) - timing->load_ns;
    if (mt_ns(call->idle_ns) > MT_MAX_ISSUE_NS)
        mt_locks_measure_pause(&meter->locks, step);
    if (timing->own_ns > MT_MAX_ISSUE_NS)
        mt_locks_measure(&meter->locks, step,
                         depends ? meter->origin_ns + awaited->observed_ns : 0);

    double end_ns = mt_ns(MT_END_NS(call)) - meter->origin_ns;
    double issued_ns = end_ns - timing->own_ns;
    bool queues_work = (MT_CLASS(COPY) | MT_CLASS(MEMSET) | MT_LAUNCH_CLASSES) >> step->sort & 1;
    if (call->flags & MT_FLAG_HOLDS_STREAM) {
        /* An operation that takes no time: what follows it shows how long it really took. */
        timing->has_op = depends;
    } else if (depends && !queues_work) {
        measure_wait(meter, step, issued_ns);
    } else if (depends && step->timed) {
        measure_op(meter, thread, step, issued_ns);
        if (!stays_traced)
            mt_overhead_remove(&meter->overhead, step, thread->profiler_ns);
        if (step->sort == MT_CALL_COPY && meter->keeps_copy_samples)
            keep_sample(meter, step);
    } else if (depends) {
        measure_untimed(meter, step, issued_ns);
    }
    if (measured->wait_ns > 0 && awaited->observed_ns > issued_ns) {
        measured->wait_kernel = last_work(awaited)->work.kernel;
        measured->waits_for_others = last_work(awaited)->thread != step->thread;
    }
    if (timing->waits && follows_hold(meter, call))
        meter->released_ns[call->device] = awaited->streams.observed_ns;
    measured->drain_ns = timing->waits ? measured->wait_ns : 0;
    measured->copy_ordinal = step->ordinal;
    measured->beside_kernel = awaited->kernels_until_ns > end_ns;
    follow_host_work(meter, thread, step);
    follow_pairs(meter, thread, step, issued_ns);
    thread->seen = true;
    thread->last_end_ns = MT_END_NS(call);
    thread->profiler_ns = 0;
}

void mt_meter_measure(mt_meter *meter, mt_step *step)
{
    if (step->event.type != MT_EVENT_CALL)
        note_other_step(meter, step);
    else if (!mt_call_is_a_note(&step->event.call))
        measure_call(meter, step);
}

const mt_awaited *mt_meter_awaited(const mt_meter *meter)
{
    return &meter->awaited;
}

/* A wait is blamed on the longest kernel of the unbroken run of work that it ended with. */
static mt_work work_of(const mt_meter *meter, const mt_step *call)
{
    bool queued_behind =
        meter->awaited.observed_ns > mt_ns(call->event.start_ns) - meter->origin_ns;
    mt_work work = queued_behind ? last_work(&meter->awaited)->work : (mt_work){0};
    for (const mt_step *op = call->ops; op; op = op->next) {
        float op_ns = (float)mt_ns(op->event.duration_ns);
        if (op_ns > work.kernel_ns)
            work = (mt_work){op->event.op.kind == MT_OP_KERNEL ? (uint32_t)op->event.op.name : 0,
                             op_ns};
    }
    return work;
}

void mt_meter_advance(mt_meter *meter, const mt_step *call, mt_moment *op_end, bool has_op)
{
    if (has_op) {
        op_end->observed_ns =
            call->timed ? mt_ns(call->gpu_end_ns) - meter->origin_ns : meter->awaited.observed_ns;
        op_end->work = work_of(meter, call);
        op_end->thread = (uint32_t)call->thread;
        if (call->event.call.flags & MT_FLAG_HOLDS_STREAM) {
            /* A nanosecond later, so that it replaces the stream's end. */
            op_end->observed_ns =
                MT_MAX(op_end->observed_ns, mt_ns(call->event.start_ns) - meter->origin_ns) + 1;
            op_end->work.kernel_ns = MT_OPEN_ENDED;
        }
    }
    mt_order_advance(meter->order, call, has_op ? op_end : NULL);
}
