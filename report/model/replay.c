#include "report/model/replay.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    bool seen;
    uint64_t locks; /* the variants in which its last call that took the driver's lock still does */
    mt_moment end;  /* of its last call */
} thread_state;

struct mt_replay {
    double origin_ns;
    size_t variant_count;
    mt_order *order;
    mt_meter *meter;
    mt_moment op_end;
    MT_ARRAY(thread_state) threads;
    mt_moment last_start; /* of the last call of any thread */
    mt_moment last_end;   /* the latest end of any thread's call */
};

void mt_replay_measure(mt_replay *replay, mt_step *step)
{
    mt_meter_measure(replay->meter, step);
}

/* A sleep on the driver's lock is replayed as such. */
static bool slept(const thread_state *thread, const mt_step *call, double start_ns)
{
    return 2 * mt_ns(call->event.call.idle_ns) > start_ns - thread->end.observed_ns &&
           !call->measured->slept_on_lock;
}

/* The trace does not show locks or joins between threads. A thread that is new, or that slept while
 * another made calls, is taken to have waited for that one, and so inherits its lead. Threads that
 * stay busy keep their own, so parallel gains are not added up. NULL if it waited for none. */
static const mt_moment *woken_by(const mt_replay *replay, const thread_state *thread,
                                 const mt_step *call, double start_ns)
{
    bool others_done = replay->last_end.observed_ns <= start_ns;
    if (!thread->seen)
        return replay->threads.count == 1 ? NULL
               : others_done              ? &replay->last_end
                                          : &replay->last_start;
    return slept(thread, call, start_ns) && others_done &&
                   replay->last_end.observed_ns > thread->end.observed_ns
               ? &replay->last_end
               : NULL;
}

/* Sets last_start to when the call begins in each variant. */
static void begin_call(mt_replay *replay, const thread_state *thread, const mt_step *call,
                       const mt_timing *timings, const uint32_t *choices)
{
    double start_ns = mt_ns(call->event.start_ns) - replay->origin_ns;
    const mt_moment *waker = woken_by(replay, thread, call, start_ns);
    double since_waker_ns = waker ? start_ns - waker->observed_ns : 0;
    /* A thread that wakes in the middle of another's call, as a watchdog does, would sleep less in
     * a shorter run. It keeps pace with that one, lest it hold the end of the run in place. */
    bool keeps_pace = !waker && slept(thread, call, start_ns) &&
                      replay->last_start.observed_ns > thread->end.observed_ns;
    double since_other_ns = start_ns - replay->last_start.observed_ns;
    double *starts_ns = replay->last_start.variants_ns;
    for (size_t i = 0; i < replay->variant_count; i++) {
        double before_ns = timings[choices[i]].before_ns;
        double free_ns = thread->end.variants_ns[i];
        double now_ns = free_ns + before_ns;
        if (waker) {
            double pause_ns = since_waker_ns + before_ns - call->measured->timing.before_ns;
            now_ns = MT_MAX(free_ns, waker->variants_ns[i] + MT_MAX(pause_ns, 0));
        } else if (keeps_pace) {
            now_ns = MT_MIN(now_ns, MT_MAX(free_ns, starts_ns[i] + since_other_ns));
        }
        starts_ns[i] = now_ns;
    }
    replay->last_start.observed_ns = start_ns;
}

/* A call waits for the lock only where the other thread's call still holds it, and no longer than
 * it did: had it come much sooner, it would have got in first. */
static double after_lock_ns(const mt_replay *replay, const mt_measured *measured, size_t variant,
                            double now_ns)
{
    const thread_state *holder = &replay->threads.items[measured->blocker];
    if (!(holder->locks >> variant & 1))
        return now_ns;
    if (measured->lock_is_unsure)
        return now_ns + measured->blocked_ns;
    return MT_MAX(now_ns, MT_MIN(holder->end.variants_ns[variant], now_ns + measured->blocked_ns));
}

/* Sets when the call has loaded its code and got the driver's lock. */
static void get_going(mt_replay *replay, thread_state *thread, const mt_step *call,
                      const mt_timing *timings, const uint32_t *choices, double *starts_ns)
{
    uint64_t locks = 0;
    for (size_t i = 0; i < replay->variant_count; i++) {
        const mt_timing *timing = &timings[choices[i]];
        double now_ns = replay->last_start.variants_ns[i] + timing->load_ns;
        starts_ns[i] = call->measured->waits_for_lock
                           ? after_lock_ns(replay, call->measured, i, now_ns)
                           : now_ns;
        locks |= (uint64_t)timing->locks << i;
    }
    if (call->measured->timing.locks)
        thread->locks = locks;
}

/* `starts_ns` is when the call gets going in each variant. The flag is a constant in each of the
 * two copies that the compiler makes of this loop. */
static inline bool run_variants(mt_replay *replay, thread_state *thread, const mt_timing *timings,
                                const uint32_t *choices, const double *starts_ns, bool may_be_held)
{
    const mt_awaited *awaited = mt_meter_awaited(replay->meter);
    double *engine_ns = awaited->engine ? awaited->engine->end.variants_ns : NULL;
    const double overlap_ns = awaited->awaits_engine ? awaited->overlap_ns : INFINITY;
    const size_t count = replay->variant_count;
    bool has_op = false;
    for (size_t i = 0; i < count; i++) {
        const mt_timing *timing = &timings[choices[i]];
        double now_ns = starts_ns[i];
        double ready_ns = awaited->streams.variants_ns[i];
        bool uses_engine = engine_ns && timing->needs_engine;
        if (uses_engine)
            ready_ns = MT_MAX(ready_ns, engine_ns[i] - overlap_ns);
        if (may_be_held && timing->held_ns > 0)
            ready_ns = MT_MAX(now_ns, ready_ns) + timing->held_ns;

        double op_end_ns = ready_ns;
        if (timing->has_op) {
            double start_ns = MT_MAX(now_ns + timing->latency_ns, ready_ns + timing->turnaround_ns);
            op_end_ns = MT_MAX(start_ns + timing->gpu_ns, ready_ns);
            has_op = true;
        }
        if (uses_engine)
            engine_ns[i] = MT_MAX(engine_ns[i], op_end_ns);
        double end_ns = timing->blocks  ? MT_MAX(op_end_ns + timing->return_ns, ready_ns)
                        : timing->waits ? MT_MAX(now_ns, ready_ns) + timing->own_ns
                                        : now_ns + timing->own_ns;
        replay->op_end.variants_ns[i] = op_end_ns;
        thread->end.variants_ns[i] = MT_MAX(now_ns, end_ns) + timing->unseen_ns;
    }
    return has_op;
}

static bool run_call(mt_replay *replay, thread_state *thread, const mt_step *call,
                     const mt_timing *timings, const uint32_t *choices)
{
    const mt_timing *traced = &call->measured->timing;
    if (traced->load_ns == 0 && traced->held_ns == 0 && !traced->locks &&
        !call->measured->waits_for_lock)
        return run_variants(replay, thread, timings, choices, replay->last_start.variants_ns,
                            false);
    double starts_ns[MT_MAX_VARIANTS];
    get_going(replay, thread, call, timings, choices, starts_ns);
    return run_variants(replay, thread, timings, choices, starts_ns, true);
}

static void end_call(mt_replay *replay, thread_state *thread, const mt_step *call, bool has_op)
{
    thread->seen = true;
    thread->end.observed_ns = mt_ns(MT_END_NS(&call->event)) - replay->origin_ns;
    mt_moment_merge(&replay->last_end, &thread->end, replay->variant_count);
    mt_meter_advance(replay->meter, call, &replay->op_end, has_op);
}

void mt_replay_call(mt_replay *replay, const mt_step *call, const mt_timing *timings,
                    const uint32_t *choices)
{
    if (mt_call_is_a_note(&call->event.call)) {
        mt_meter_advance(replay->meter, call, &replay->op_end, false);
        return;
    }
    thread_state *thread = MT_AT(&replay->threads, call->thread);
    begin_call(replay, thread, call, timings, choices);
    end_call(replay, thread, call, run_call(replay, thread, call, timings, choices));
}

void mt_replay_pass_over(mt_replay *replay, const mt_step *call)
{
    if (mt_call_is_a_note(&call->event.call)) {
        mt_meter_advance(replay->meter, call, &replay->op_end, false);
        return;
    }
    replay->last_start.observed_ns = mt_ns(call->event.start_ns) - replay->origin_ns;
    end_call(replay, MT_AT(&replay->threads, call->thread), call, call->measured->timing.has_op);
}

void mt_replay_restart(mt_replay *replay)
{
    for (size_t i = 0; i < replay->threads.count; i++) {
        mt_moment_restart(&replay->threads.items[i].end, replay->variant_count);
        /* A call from before the restart holds the lock in every variant, if it did at all. */
        replay->threads.items[i].locks = UINT64_MAX;
    }
    mt_moment_restart(&replay->last_start, replay->variant_count);
    mt_moment_restart(&replay->last_end, replay->variant_count);
    mt_order_restart(replay->order);
}

void mt_replay_reach_call(const mt_replay *replay, const mt_step *call, mt_moment *moment)
{
    *moment = replay->threads.items[call->thread].end;
    if (call->measured->timing.has_op)
        mt_moment_merge(moment, &replay->op_end, replay->variant_count);
}

void mt_replay_reach(const mt_replay *replay, uint64_t trace_ns, mt_moment *moment)
{
    *moment = replay->last_end;
    double rest_ns = MT_MAX((double)trace_ns - replay->origin_ns - moment->observed_ns, 0);
    moment->observed_ns += rest_ns;
    for (size_t i = 0; i < replay->variant_count; i++)
        moment->variants_ns[i] += rest_ns;
    mt_order_merge_all(replay->order, moment);
}

mt_replay *mt_replay_new(const mt_process *process, size_t variant_count)
{
    mt_replay *replay = mt_allocate(sizeof *replay);
    replay->origin_ns = mt_ns(process->trace->header.start_ns);
    replay->variant_count = variant_count;
    replay->order = mt_order_new(process->trace->header.start_ns, variant_count);
    replay->meter = mt_meter_new(process, replay->order);
    return replay;
}

void mt_replay_free(mt_replay *replay)
{
    mt_meter_free(replay->meter);
    mt_order_free(replay->order);
    free(replay->threads.items);
    free(replay);
}
