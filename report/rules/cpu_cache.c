#include "report/rules/cpu_cache.h"

#include "report/rules/pinning.h"

#include <math.h>

/* The refill is a share of the host's time up to the next staged copy. Over four small PyTorch
 * models and uploads of 1 to 32 MiB, its median was within a factor of two of the pinned copy's
 * time. That limit also keeps a saving within the copy's cost. */
static double most_refill_ns(mt_cache_copy copy)
{
    return copy.step->event.call.direction == MT_DIR_H2D ? fmax(copy.pinned_ns, 0) : 0;
}

double mt_cpu_cache_add(mt_cpu_cache *cache, mt_cache_effects *line, const mt_check *check,
                        mt_cache_copy copy)
{
    const mt_call *call = &copy.step->event.call;
    bool follows = cache->line && cache->thread == copy.step->thread;
    /* Threads that wait side by side can turn the clock back. */
    double host_ns = fmax(mt_ns(copy.outside_ns - cache->outside_ns), 0);
    if (follows)
        cache->line->refill_ns += fmin(MT_REFILL_SHARE * host_ns, cache->most_refill_ns);

    bool had_time = !follows || host_ns >= copy.work_ns;
    uint64_t earlier_bytes = had_time ? 0 : cache->bytes_in_use;
    double alone_ns = mt_in_use_ns(check, call->direction, call->bytes);
    double shared_ns = alone_ns;
    if (earlier_bytes) {
        double added_ns = mt_in_use_ns(check, call->direction, earlier_bytes + call->bytes) -
                          mt_in_use_ns(check, call->direction, earlier_bytes);
        shared_ns = fmin(fmax(added_ns, 0), alone_ns);
    }
    line->copies++;
    line->alone_ns += alone_ns;
    line->shared_ns += shared_ns;
    *cache = (mt_cpu_cache){line, copy.step->thread, copy.outside_ns, most_refill_ns(copy),
                            earlier_bytes + (copy.is_in_use ? call->bytes : 0)};
    return copy.is_in_use ? shared_ns : 0;
}

double mt_cache_in_use_ns(const mt_cache_effects *line, const mt_check *check, const mt_call *copy)
{
    double share = line->alone_ns > 0 ? line->shared_ns / line->alone_ns : 0;
    return share * mt_in_use_ns(check, copy->direction, copy->bytes);
}

double mt_cache_refill_ns(const mt_cache_effects *line)
{
    return line->refill_ns / (double)line->copies;
}
