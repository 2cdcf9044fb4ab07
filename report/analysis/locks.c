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

void mt_locks_measure(mt_locks *locks, const mt_step *call, double awaited_ns)
{
    mt_measured *measured = call->measured;
    double end_ns = mt_ns(MT_END_NS(&call->event));
    double issued_ns = end_ns - measured->timing.own_ns;
    double from_ns = may_wait_for_gpu(call) ? MT_MAX(issued_ns, awaited_ns) : issued_ns;
    double by_ns = call->timed ? MT_MIN(end_ns, mt_ns(call->gpu_start_ns)) : end_ns;
    bool is_sync = MT_SYNC_CLASSES >> call->sort & 1;
    for (size_t i = 0; !is_sync && i < MT_MIN(locks->count, MT_MAX_LOCK_HOLDERS); i++) {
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
    measured->timing.own_ns -= measured->blocked_ns;
    measured->timing.locks = may_hold_lock(call);
    if (measured->timing.locks) {
        size_t slot = locks->count++ % MT_MAX_LOCK_HOLDERS;
        locks->holders[slot].place = call->owner;
        locks->holders[slot].thread = call->thread;
        locks->holders[slot].end_ns = MT_END_NS(&call->event);
    }
}
