#include "report/analysis/locks.h"

#include "report/policy.h"

static bool may_hold_lock(const mt_step *step)
{
    const mt_call *call = &step->event.call;
    if (step->sort == MT_CALL_COPY)
        return call->src_kind == MT_KIND_PAGEABLE || call->dst_kind == MT_KIND_PAGEABLE;
    return step->sort < MT_CALL_CLASS_COUNT && mt_is_allocation_class(call->call_class);
}

/* A call that waits for the GPU is explained by that, as far as it goes. */
static bool may_wait_for_gpu(const mt_step *step)
{
    const mt_call *call = &step->event.call;
    return step->sort != MT_CALL_LAUNCH && step->sort != MT_CALL_GRAPH_LAUNCH &&
           (!(call->flags & MT_FLAG_ASYNC) || may_hold_lock(step));
}

/* A call can lose the lock to one that began after it, which is not known yet. A launch that was
 * slow although the GPU was ready for it is put down to the thread that held the lock last. */
static void blame_last_holder(const mt_locks *locks, const mt_step *call, double issued_ns)
{
    mt_measured *measured = call->measured;
    double started_ns = mt_ns(call->gpu_start_ns);
    double end_ns = mt_ns(MT_END_NS(&call->event));
    if (call->sort != MT_CALL_LAUNCH || !call->timed || call->phase_ns[MT_PHASE_QUEUE_FULL] ||
        started_ns > end_ns + MT_LOCK_HANDOVER_NS)
        return;
    double blocked_ns = MT_MIN(started_ns, end_ns) - issued_ns - MT_MAX_ISSUE_NS;
    for (size_t age = 1; blocked_ns > 0 && age <= MT_MIN(locks->count, MT_MAX_LOCK_HOLDERS);
         age++) {
        size_t slot = (locks->count - age) % MT_MAX_LOCK_HOLDERS;
        if (locks->holders[slot].thread != call->thread &&
            mt_ns(locks->holders[slot].end_ns) > issued_ns - MT_LOCK_RECENCY_NS) {
            measured->waits_for_lock = measured->lock_is_unsure = true;
            measured->blocked_ns = blocked_ns;
            measured->blocked_by = locks->holders[slot].place;
            measured->blocker = locks->holders[slot].thread;
            return;
        }
    }
}

MT_RARE void mt_locks_measure(mt_locks *locks, const mt_step *call, double awaited_ns)
{
    mt_measured *measured = call->measured;
    double end_ns = mt_ns(MT_END_NS(&call->event));
    double issued_ns = end_ns - measured->timing.own_ns;
    double from_ns = may_wait_for_gpu(call) ? MT_MAX(issued_ns, awaited_ns) : issued_ns;
    double by_ns = call->timed ? MT_MIN(end_ns, mt_ns(call->gpu_start_ns)) : end_ns;
    bool is_sync = MT_SYNC_CLASSES >> call->sort & 1;
    double paused_ns = measured->blocked_ns;
    for (size_t i = 0; !is_sync && paused_ns == 0 && i < MT_MIN(locks->count, MT_MAX_LOCK_HOLDERS);
         i++) {
        double released_ns = mt_ns(locks->holders[i].end_ns);
        if (released_ns > from_ns + MT_MAX_ISSUE_NS && released_ns <= by_ns &&
            released_ns > by_ns - MT_LOCK_HANDOVER_NS &&
            released_ns - issued_ns > measured->blocked_ns) {
            measured->waits_for_lock = true;
            measured->blocked_ns = released_ns - issued_ns;
            measured->blocked_by = locks->holders[i].place;
            measured->blocker = locks->holders[i].thread;
        }
    }
    if (!measured->waits_for_lock)
        blame_last_holder(locks, call, issued_ns);
    measured->timing.own_ns -= measured->blocked_ns - paused_ns;
    measured->timing.locks = may_hold_lock(call);
    if (measured->timing.locks) {
        size_t slot = locks->count++ % MT_MAX_LOCK_HOLDERS;
        locks->holders[slot].place = call->owner;
        locks->holders[slot].thread = call->thread;
        locks->holders[slot].start_ns = call->event.start_ns;
        locks->holders[slot].is_free = call->sort == MT_CALL_FREE;
        locks->holders[slot].end_ns = MT_END_NS(&call->event);
    }
}

MT_RARE void mt_locks_measure_pause(const mt_locks *locks, const mt_step *call)
{
    mt_measured *measured = call->measured;
    double woke_ns = mt_ns(call->event.start_ns);
    double sleep_ns = MT_MIN(mt_ns(call->event.call.idle_ns),
                             measured->timing.before_ns - measured->timing.fixed_ns);
    for (size_t i = 0; sleep_ns > 0 && i < MT_MIN(locks->count, MT_MAX_LOCK_HOLDERS); i++) {
        if (locks->holders[i].is_free && locks->holders[i].thread != call->thread &&
            mt_ns(locks->holders[i].start_ns) < woke_ns - sleep_ns + MT_LOCK_HANDOVER_NS &&
            mt_ns(locks->holders[i].end_ns) > woke_ns - MT_LOCK_HANDOVER_NS) {
            measured->waits_for_lock = measured->lock_is_unsure = true;
            measured->slept_on_lock = true;
            measured->blocked_ns = sleep_ns;
            measured->blocked_by = locks->holders[i].place;
            measured->blocker = locks->holders[i].thread;
            measured->timing.before_ns -= sleep_ns;
            return;
        }
    }
}
