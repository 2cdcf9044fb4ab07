#include "report/analysis/timeline.h"

#include <stdlib.h>

typedef struct {
    bool seen;
    mt_moment end; /* of its last call */
} thread_state;

struct mt_timeline {
    uint64_t origin_ns;
    size_t lane_count;
    mt_order *order;
    mt_meter *meter;
    mt_moment awaited; /* by the call being replayed */
    mt_moment op_end;
    MT_ARRAY(thread_state) threads;
    mt_moment last_start; /* of the last call of any thread */
    mt_moment last_end;   /* the latest end of any thread's call */
};

void mt_timeline_measure(mt_timeline *timeline, mt_step *step)
{
    if (step->event.type != MT_EVENT_CALL) {
        mt_meter_note(timeline->meter, step);
        return;
    }
    if (mt_call_is_a_note(&step->event.call))
        return;
    bool depends = mt_order_awaited(timeline->order, step, &timeline->awaited);
    mt_meter_measure(timeline->meter, step, depends ? &timeline->awaited : NULL);
}

static bool slept(const thread_state *thread, const mt_call *call, double start_ns)
{
    return 2 * (double)call->idle_ns > start_ns - thread->end.observed_ns;
}

/* The trace does not show locks or joins between threads. A thread that is new, or that slept
 * while another made calls, is taken to have waited for that one, and so inherits its lead. Threads
 * that stay busy keep their own, so parallel gains are not added up. NULL if it waited for none. */
static const mt_moment *handed_over_by(const mt_timeline *timeline, const thread_state *thread,
                                       const mt_call *call, double start_ns)
{
    bool others_done = timeline->last_end.observed_ns <= start_ns;
    if (!thread->seen)
        return timeline->threads.count == 1 ? NULL
               : others_done                ? &timeline->last_end
                                            : &timeline->last_start;
    return slept(thread, call, start_ns) && others_done &&
                   timeline->last_end.observed_ns > thread->end.observed_ns
               ? &timeline->last_end
               : NULL;
}

static void replay_lanes(mt_timeline *timeline, const mt_step *step,
                         const mt_timing *const *timings, bool *has_op)
{
    thread_state *thread = MT_AT(&timeline->threads, step->thread);
    double start_ns = mt_ns(step->event.start_ns) - mt_ns(timeline->origin_ns);
    const mt_moment *giver = handed_over_by(timeline, thread, &step->event.call, start_ns);
    double since_giver_ns = giver ? start_ns - giver->observed_ns : 0;
    /* A thread that wakes in the middle of another's call, as a watchdog does, would sleep less in
     * a shorter run. It keeps pace with that one, lest it hold the end of the run in place. */
    bool keeps_pace = !giver && slept(thread, &step->event.call, start_ns) &&
                      timeline->last_start.observed_ns > thread->end.observed_ns;
    double since_other_ns = start_ns - timeline->last_start.observed_ns;
    for (size_t i = 0; i < timeline->lane_count; i++) {
        const mt_timing *timing = timings[i];
        double awaited_ns = timeline->awaited.lanes_ns[i];
        double now_ns = thread->end.lanes_ns[i] + timing->before_ns;
        if (giver)
            now_ns = MT_MAX(thread->end.lanes_ns[i], giver->lanes_ns[i] + since_giver_ns) +
                     (timing->before_ns - step->measured->timing.before_ns);
        else if (keeps_pace)
            now_ns = MT_MIN(now_ns, MT_MAX(thread->end.lanes_ns[i],
                                           timeline->last_start.lanes_ns[i] + since_other_ns));
        timeline->last_start.lanes_ns[i] = now_ns;
        now_ns += timing->load_ns;
        if (timing->held_ns > 0)
            awaited_ns = MT_MAX(now_ns, awaited_ns) + timing->held_ns;

        double op_end_ns = awaited_ns;
        if (timing->has_op) {
            op_end_ns = MT_MAX(now_ns + timing->latency_ns, awaited_ns + timing->turnaround_ns) +
                        timing->gpu_ns;
            *has_op = true;
        }
        double end_ns = timing->blocks  ? op_end_ns + timing->return_ns
                        : timing->waits ? MT_MAX(now_ns, awaited_ns) + timing->own_ns
                                        : now_ns + timing->own_ns;
        timeline->op_end.lanes_ns[i] = op_end_ns;
        thread->end.lanes_ns[i] = MT_MAX(now_ns, end_ns);
    }
    timeline->last_start.observed_ns = start_ns;
    thread->seen = true;
    thread->end.observed_ns = start_ns + mt_ns(step->event.duration_ns);
    mt_moment_merge(&timeline->last_end, &thread->end, timeline->lane_count);
}

/* A wait is blamed on the longest kernel of the unbroken run of work that it ended with. */
static void name_kernel(mt_timeline *timeline, const mt_step *step)
{
    const mt_moment *awaited = &timeline->awaited;
    mt_moment *end = &timeline->op_end;
    bool queued_behind =
        awaited->observed_ns > mt_ns(step->event.start_ns) - mt_ns(timeline->origin_ns);
    end->kernel = queued_behind ? awaited->kernel : 0;
    end->kernel_ns = queued_behind ? awaited->kernel_ns : 0;
    for (const mt_step *op = step->ops; op; op = op->next) {
        if (mt_ns(op->event.duration_ns) > end->kernel_ns) {
            end->kernel = op->event.op.kind == MT_OP_KERNEL ? op->event.op.name : 0;
            end->kernel_ns = mt_ns(op->event.duration_ns);
        }
    }
}

void mt_timeline_replay(mt_timeline *timeline, const mt_step *step, const mt_timing *const *timings)
{
    bool has_op = step->measured->timing.has_op;
    if (timeline->lane_count && !mt_call_is_a_note(&step->event.call))
        replay_lanes(timeline, step, timings, &has_op);
    if (has_op) {
        timeline->op_end.observed_ns = step->timed
                                           ? mt_ns(step->gpu_end_ns) - mt_ns(timeline->origin_ns)
                                           : timeline->awaited.observed_ns;
        if (!timeline->lane_count)
            name_kernel(timeline, step);
    }
    mt_order_advance(timeline->order, step, has_op ? &timeline->op_end : NULL);
}

void mt_timeline_reach(const mt_timeline *timeline, uint64_t trace_ns, mt_moment *mark)
{
    *mark = timeline->last_end;
    double rest_ns = (double)trace_ns - mt_ns(timeline->origin_ns) - mark->observed_ns;
    mark->observed_ns += rest_ns;
    for (size_t i = 0; i < timeline->lane_count; i++)
        mark->lanes_ns[i] += rest_ns;
    mt_order_merge_all(timeline->order, mark);
}

mt_timeline *mt_timeline_new(const mt_process *process, size_t lane_count)
{
    mt_timeline *timeline = mt_allocate(sizeof *timeline);
    timeline->origin_ns = process->trace->header.start_ns;
    timeline->lane_count = lane_count;
    timeline->order = mt_order_new(timeline->origin_ns, lane_count);
    timeline->meter = mt_meter_new(process);
    return timeline;
}

void mt_timeline_free(mt_timeline *timeline)
{
    mt_order_free(timeline->order);
    mt_meter_free(timeline->meter);
    free(timeline->threads.items);
    free(timeline);
}
