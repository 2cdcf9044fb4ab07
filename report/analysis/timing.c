#include "report/analysis/timing.h"

#include "report/analysis/overhead.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of an operation's latency and its turnaround, the trace shows only the one that held it up. The
 * other takes its usual value, which matters only if a fix makes it the one that counts. */
#define USUAL_LATENCY_NS 4000.0
#define USUAL_TURNAROUND_NS 1500.0
/* An operation that could have started this much sooner was held up by something else. */
#define MAX_LATENCY_NS 250000.0
/* A large pageable upload starts once its first piece is staged, which takes up to this long. */
#define USUAL_STAGING_NS 400000.0
/* Queueing a copy takes some microseconds. A call this long that outlasts earlier work waited. */
#define MAX_ISSUE_NS 50000.0
/* A free that nothing else explains takes no more than this many times the reference. */
#define MAX_FREE_FACTOR 2.0

enum {
    /* With this many operations queued, a slow call is taken to be waiting for room in the queue,
     * which holds about a thousand. */
    DEEP_QUEUE_CALLS = 500,
};

typedef struct {
    bool seen;
    uint64_t last_end_ns;
    uint64_t profiler_ns; /* since then */
    uint64_t queued_calls;
    double usual_issue_ns;
} thread_state;

/* The last blocking copy of a place that had GPU times. */
typedef struct {
    double weight; /* 0 if there was none */
    double busy_ns;
    double latency_ns;
    bool waited;
} copy_sample;

struct mt_meter {
    const mt_process *process;
    mt_overhead overhead;
    bool sees_callbacks;
    bool has_context[MT_MAX_DEVICES];
    bool unseen_work[MT_MAX_DEVICES]; /* the GPU may be busy with work that has no times */
    bool older_work[MT_MAX_DEVICES];  /* or with work from before the window opened */
    MT_ARRAY(thread_state) threads;
    MT_ARRAY(copy_sample) samples; /* by place */
};

mt_curve mt_blocking_curve(bool download, bool pinned)
{
    if (download)
        return pinned ? MT_CURVE_D2H_PINNED_BLOCKING : MT_CURVE_D2H_PAGEABLE_BLOCKING;
    return pinned ? MT_CURVE_H2D_PINNED_BLOCKING : MT_CURVE_H2D_PAGEABLE_BLOCKING;
}

mt_copy_time mt_copy_time_of(const mt_reference *reference, uint64_t direction, uint64_t host_kind,
                             uint64_t bytes)
{
    if (!reference || !mt_crosses_link(direction) ||
        (host_kind != MT_KIND_PINNED && host_kind != MT_KIND_PAGEABLE))
        return (mt_copy_time){NAN, NAN, NAN};
    mt_curve curve = mt_blocking_curve(direction == MT_DIR_D2H, host_kind == MT_KIND_PINNED);
    return (mt_copy_time){mt_reference_ns(reference, curve, bytes),
                          mt_reference_ns(reference, curve + 1, bytes),
                          mt_reference_ns(reference, curve + 2, bytes)};
}

double mt_rows_ns(const mt_reference *reference, const mt_call *copy, uint64_t host_kind)
{
    static const mt_curve curves[2][2] = {{MT_CURVE_ROWS_H2D_PAGEABLE, MT_CURVE_ROWS_H2D_PINNED},
                                          {MT_CURVE_ROWS_D2H_PAGEABLE, MT_CURVE_ROWS_D2H_PINNED}};
    if (!reference)
        return NAN;
    mt_curve curve = curves[copy->direction == MT_DIR_D2H][host_kind == MT_KIND_PINNED];
    double rows = (double)copy->bytes / (double)copy->row_bytes;
    return rows * mt_reference_ns(reference, curve, copy->row_bytes);
}

mt_meter *mt_meter_new(const mt_process *process)
{
    mt_meter *meter = mt_allocate(sizeof *meter);
    mt_overhead_begin(&meter->overhead, process->reference);
    meter->process = process;
    meter->sees_callbacks = true;
    return meter;
}

void mt_meter_free(mt_meter *meter)
{
    free(meter->threads.items);
    free(meter->samples.items);
    free(meter);
}

void mt_meter_note(mt_meter *meter, const mt_step *step)
{
    const mt_event *event = &step->event;
    if (event->type == MT_EVENT_PHASE && !step->call && event->phase.kind == MT_PHASE_PROFILER) {
        MT_AT(&meter->threads, step->thread)->profiler_ns += event->duration_ns;
    } else if (event->type == MT_EVENT_COVERAGE) {
        const mt_coverage *change = &event->coverage;
        meter->sees_callbacks = change->sees & MT_SEES_CALLBACKS;
        if (!(change->sees & MT_SEES_GPU) &&
            (change->cause == MT_COVERAGE_SAMPLING || change->sees == 0))
            memset(meter->older_work, true, sizeof meter->older_work);
    }
}

/* By CUDA's rules. Whether a large pageable upload blocked shows in the trace. */
static bool may_block(const mt_call *call)
{
    if (call->call_class != MT_CALL_COPY || call->direction == MT_DIR_D2D ||
        call->direction == MT_DIR_P2P)
        return false;
    if (mt_host_kind(call) == MT_KIND_PAGEABLE)
        return call->direction != MT_DIR_H2D || call->bytes > MT_SMALL_COPY_BYTES;
    return !(call->flags & MT_FLAG_ASYNC);
}

static void measure_issue(thread_state *thread, mt_step *step, bool behind_work)
{
    mt_timing *timing = &step->measured->timing;
    thread->queued_calls = behind_work ? thread->queued_calls + 1 : 0;
    double queue_ns = mt_ns(step->phase_ns[MT_PHASE_QUEUE_FULL]);
    if (thread->queued_calls < DEEP_QUEUE_CALLS && queue_ns == 0)
        thread->usual_issue_ns += (timing->own_ns - thread->usual_issue_ns) / 16;
    else
        queue_ns = MT_MAX(queue_ns, timing->own_ns - 2 * thread->usual_issue_ns);
    step->measured->wait_ns = MT_MIN(MT_MAX(queue_ns, 0), timing->own_ns);
    timing->own_ns -= step->measured->wait_ns;
}

/* How long a copy itself needs before its operation starts; infinite if the trace cannot tell that
 * from a wait, as when the driver may be staging, faulting or migrating. */
static double own_latency_ns(mt_meter *meter, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    if (call->call_class != MT_CALL_COPY)
        return INFINITY;
    bool has_pageable = call->src_kind == MT_KIND_PAGEABLE || call->dst_kind == MT_KIND_PAGEABLE;
    bool prepares = (has_pageable && call->bytes > MT_SMALL_COPY_BYTES) || call->row_bytes ||
                    (call->flags & MT_FLAG_BATCH) || call->src_kind == MT_KIND_MANAGED ||
                    call->dst_kind == MT_KIND_MANAGED;
    if (!prepares)
        return USUAL_LATENCY_NS;
    const copy_sample *sample = MT_AT(&meter->samples, step->place->index);
    return !meter->older_work[call->device] ? INFINITY
           : sample->weight > 0             ? sample->latency_ns
                                            : USUAL_STAGING_NS;
}

static void measure_op(mt_meter *meter, mt_step *step, double issued_ns, double awaited_ns)
{
    const mt_call *call = &step->event.call;
    mt_timing *timing = &step->measured->timing;
    double origin_ns = mt_ns(meter->process->trace->header.start_ns);
    double start_ns = mt_ns(step->gpu_start_ns) - origin_ns;
    double returned_ns = issued_ns + timing->own_ns;
    double ready_ns = start_ns - own_latency_ns(meter, step);
    double queued_ns = may_block(call) || returned_ns > start_ns ? issued_ns : returned_ns;
    if (ready_ns > MT_MAX(queued_ns, awaited_ns) + MAX_LATENCY_NS) {
        timing->held_ns = ready_ns - MT_MAX(issued_ns, awaited_ns);
        awaited_ns = ready_ns;
    }
    timing->has_op = true;
    timing->gpu_ns = mt_ns(step->gpu_end_ns - step->gpu_start_ns);
    timing->latency_ns = start_ns - issued_ns;
    timing->turnaround_ns = start_ns - awaited_ns;
    if (awaited_ns > issued_ns)
        timing->latency_ns =
            MT_MIN(timing->latency_ns, MT_MAX(timing->turnaround_ns, USUAL_LATENCY_NS));
    else
        timing->turnaround_ns = MT_MIN(timing->turnaround_ns, USUAL_TURNAROUND_NS);

    bool staged_upload = call->direction == MT_DIR_H2D && call->src_kind == MT_KIND_PAGEABLE;
    timing->blocks = may_block(call) && (!staged_upload || returned_ns >= start_ns);
    thread_state *thread = &meter->threads.items[step->thread];
    /* The trace has the last word on a copy that the driver may choose to finish at once. Any other
     * that is slow to return was waiting for a lock. */
    bool may_finish = staged_upload || !(call->flags & MT_FLAG_ASYNC) ||
                      call->src_kind == MT_KIND_MANAGED || call->dst_kind == MT_KIND_MANAGED;
    timing->blocks |= call->call_class == MT_CALL_COPY && may_finish &&
                      awaited_ns > issued_ns + MAX_ISSUE_NS && returned_ns >= awaited_ns;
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

/* The rest of the call was a wait that no fix shortens. Returns that. */
static double keep_at_most(mt_timing *timing, double own_ns)
{
    double rest_ns = MT_MAX(timing->own_ns - own_ns, 0);
    timing->own_ns -= rest_ns;
    timing->before_ns += rest_ns;
    return rest_ns;
}

/* With no GPU times, a blocking copy behind other work cannot be told from its wait. It is given
 * no more than its line's last sample took, or else the reference's time, or else nothing. */
static void measure_untimed(mt_meter *meter, mt_step *step, double seen_wait_ns)
{
    const mt_call *call = &step->event.call;
    mt_timing *timing = &step->measured->timing;
    bool *unseen_work = &meter->unseen_work[call->device];
    const copy_sample *sample = MT_AT(&meter->samples, step->place->index);
    bool blocks = may_block(call);
    bool may_have_waited =
        mt_sees_launches(step) ? *unseen_work : sample->waited || sample->weight == 0;
    /* Work that has times is waited for as usual: the CPU makes some copies itself. */
    timing->waits = blocks && seen_wait_ns > 0 && seen_wait_ns <= timing->own_ns;
    step->measured->wait_ns = timing->waits ? seen_wait_ns : 0;
    timing->own_ns -= step->measured->wait_ns;
    if (blocks && may_have_waited) {
        double copy_ns = sample->weight > 0
                             ? sample->busy_ns * mt_weight_of(1, call->bytes) / sample->weight
                             : mt_copy_time_of(meter->process->reference, call->direction,
                                               mt_host_kind(call), call->bytes)
                                   .blocking_ns;
        step->measured->wait_ns += keep_at_most(timing, isnan(copy_ns) ? 0 : copy_ns);
    }
    *unseen_work = call->call_class != MT_CALL_COPY ? true : !blocks && *unseen_work;
}

static void measure_wait(mt_meter *meter, mt_step *step, double issued_ns, double awaited_ns)
{
    const mt_call *call = &step->event.call;
    mt_timing *timing = &step->measured->timing;
    bool *unseen_work = &meter->unseen_work[call->device];
    step->measured->wait_ns = MT_MAX(awaited_ns - issued_ns, 0);
    timing->own_ns -= step->measured->wait_ns;
    if (call->call_class == MT_CALL_FREE && (*unseen_work || meter->older_work[call->device])) {
        /* How much of the free was its wait cannot be known. */
        const mt_reference *reference = meter->process->reference;
        mt_curve curve = call->dst_kind == MT_KIND_PINNED ? MT_CURVE_MALLOC_HOST : MT_CURVE_MALLOC;
        double pair_ns =
            reference && !*unseen_work ? mt_reference_ns(reference, curve, call->bytes) : 0;
        keep_at_most(timing, fmax(MAX_FREE_FACTOR * pair_ns, 0));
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

void mt_meter_measure(mt_meter *meter, mt_step *step, const mt_moment *awaited)
{
    const mt_call *call = &step->event.call;
    uint64_t origin_ns = meter->process->trace->header.start_ns;
    thread_state *thread = MT_AT(&meter->threads, step->thread);
    double pause_ns = mt_ns(call->start_ns) - mt_ns(thread->seen ? thread->last_end_ns : origin_ns);
    mt_timing *timing = &step->measured->timing;
    timing->before_ns = pause_ns - MT_MIN((double)thread->profiler_ns, MT_MAX(pause_ns, 0));
    timing->load_ns = mt_ns(setup_ns_of(meter, step));
    timing->own_ns = mt_ns(call->duration_ns - step->phase_ns[MT_PHASE_PROFILER]) - timing->load_ns;
    thread->seen = true;
    thread->last_end_ns = MT_END_NS(call);
    uint64_t profiler_ns = thread->profiler_ns;
    thread->profiler_ns = 0;
    if (!awaited)
        return;

    timing->waits = true;
    double issued_ns = mt_ns(MT_END_NS(call)) - mt_ns(origin_ns) - timing->own_ns;
    bool queues_work = call->call_class == MT_CALL_COPY || call->call_class == MT_CALL_MEMSET ||
                       call->call_class == MT_CALL_LAUNCH ||
                       call->call_class == MT_CALL_GRAPH_LAUNCH;
    if (!queues_work) {
        measure_wait(meter, step, issued_ns, awaited->observed_ns);
    } else if (step->timed) {
        measure_op(meter, step, issued_ns, awaited->observed_ns);
        timing->waits = timing->blocks;
        mt_overhead_remove(&meter->overhead, step, profiler_ns);
        if (timing->blocks)
            *MT_AT(&meter->samples, step->place->index) =
                (copy_sample){mt_weight_of(1, call->bytes), mt_timing_busy_ns(timing),
                              timing->latency_ns, step->measured->wait_ns > USUAL_LATENCY_NS};
    } else {
        measure_untimed(meter, step, awaited->observed_ns - issued_ns);
    }
    step->measured->wait_kernel =
        step->measured->wait_ns > 0 && awaited->observed_ns > issued_ns ? awaited->kernel : 0;
}

double mt_timing_busy_ns(const mt_timing *timing)
{
    if (!timing->has_op)
        return MT_MAX(timing->own_ns, 0);
    if (timing->blocks)
        return timing->latency_ns + timing->gpu_ns + MT_MAX(timing->return_ns, 0);
    return MT_MAX(timing->own_ns, timing->turnaround_ns + timing->gpu_ns);
}

void mt_timing_drop(mt_timing *timing)
{
    *timing = (mt_timing){.before_ns = timing->before_ns,
                          .load_ns = timing->load_ns,
                          .held_ns = timing->held_ns,
                          .waits = timing->waits};
}

void mt_timing_set_copy(mt_timing *timing, mt_copy_time time, bool blocks)
{
    /* The reference cannot tell the way there from the way back. */
    double trip_ns = MT_MAX(time.blocking_ns - time.async_ns, 0) / 2;
    timing->has_op = true;
    timing->blocks = timing->waits = blocks;
    timing->own_ns = time.issue_ns;
    timing->latency_ns = timing->return_ns = trip_ns;
    timing->turnaround_ns = blocks ? trip_ns : 0;
    timing->gpu_ns = MT_MIN(time.async_ns, time.blocking_ns);
}

void mt_timing_add_host(mt_timing *timing, double host_ns)
{
    timing->before_ns = MT_MAX(timing->before_ns + host_ns, MT_MIN(timing->before_ns, 0));
}

void mt_timing_scale(mt_timing *timing, double factor)
{
    timing->own_ns *= factor;
    timing->latency_ns *= factor;
    timing->turnaround_ns *= factor;
    timing->gpu_ns *= factor;
    timing->return_ns *= factor;
}
