#include "report/analysis/overhead.h"

#include "report/policy.h"

#include <math.h>

/* The size at which the tracer's cost per call is read off the reference. */
enum {
    COST_BYTES = 4096
};

static double cost_of(const mt_reference *reference, mt_curve curve, uint64_t bytes)
{
    return fmax(mt_reference_traced_ns(reference, curve, bytes) -
                    mt_reference_ns(reference, curve, bytes),
                0);
}

void mt_overhead_begin(mt_overhead *overhead, const mt_reference *reference)
{
    *overhead = (mt_overhead){.reference = reference};
    if (!reference)
        return;
    for (int i = 0; i < 4; i++) {
        mt_curve curve = mt_blocking_curve(i / 2, i % 2);
        overhead->copies[i / 2][i % 2].cost = (mt_copy_time){
            cost_of(reference, curve, COST_BYTES), cost_of(reference, curve + 1, COST_BYTES),
            cost_of(reference, curve + 2, COST_BYTES)};
    }
    double cost_ns = cost_of(reference, MT_CURVE_LAUNCH, 0);
    double launch_ns = fmax(mt_reference_ns(reference, MT_CURVE_LAUNCH, 0), 0);
    overhead->launches = (mt_call_overhead){{0, cost_ns, cost_ns}, 0, {0, launch_ns, launch_ns}};
}

/* Where the reference has no curve for a copy, a pinned upload stands in. */
static const mt_call_overhead *copy_overhead(mt_overhead *overhead, const mt_call *call)
{
    bool download = call->direction == MT_DIR_D2H;
    bool pinned = mt_host_kind(call) != MT_KIND_PAGEABLE;
    uint64_t bytes = mt_crosses_link(call->direction) ? call->bytes : COST_BYTES;
    mt_call_overhead *known = &overhead->copies[download][pinned];
    if (known->bytes != bytes)
        known->untraced = mt_copy_time_of(overhead->reference, download ? MT_DIR_D2H : MT_DIR_H2D,
                                          pinned ? MT_KIND_PINNED : MT_KIND_PAGEABLE, bytes);
    known->bytes = bytes;
    return known;
}

static double take(double *from_ns, double wanted_ns)
{
    double taken_ns = wanted_ns > 0 && *from_ns > 0 ? MT_MIN(wanted_ns, *from_ns) : 0;
    *from_ns -= taken_ns;
    return taken_ns;
}

/* About half of the cost falls just outside the call's own times, and the rest inside. */
static void relieve_host(mt_timing *timing, double cost_ns, double most_ns, double untraced_ns)
{
    double pause_ns = timing->before_ns - timing->fixed_ns;
    double outside_ns = take(&pause_ns, cost_ns / 2);
    double inside_ns = timing->blocks ? mt_timing_busy_ns(timing) : timing->own_ns;
    double wanted_ns = MT_MIN(most_ns - outside_ns, inside_ns - untraced_ns);
    double taken_ns = take(&timing->latency_ns, wanted_ns);
    if (timing->blocks)
        taken_ns += take(&timing->return_ns, wanted_ns - taken_ns);
    else
        taken_ns = take(&timing->own_ns, wanted_ns);
    take(&pause_ns, cost_ns - outside_ns - taken_ns);
    timing->before_ns = timing->fixed_ns + pause_ns;
}

void mt_overhead_remove(mt_overhead *overhead, const mt_step *step, uint64_t profiler_ns)
{
    const mt_call *call = &step->event.call;
    mt_timing *timing = &step->measured->timing;
    if (!overhead->reference)
        return;
    bool is_copy = call->call_class == MT_CALL_COPY;
    const mt_call_overhead *known = is_copy ? copy_overhead(overhead, call) : &overhead->launches;
    double most = call->bytes > COST_BYTES ? MT_MAX_TRACER_FACTOR_WITH_DATA : MT_MAX_TRACER_FACTOR;
    double factor = is_copy && mt_crosses_link(call->direction) ? most : 1;
    bool is_cold = call->call_class == MT_CALL_LAUNCH && profiler_ns >= MT_CACHE_SWEEP_NS;
    /* A small pageable upload returns before its transfer, yet takes a blocking call's time. */
    bool as_blocking = timing->blocks || (factor > 1 && !(call->flags & MT_FLAG_ASYNC));
    double cost_ns = as_blocking ? known->cost.blocking_ns : known->cost.issue_ns;
    relieve_host(timing, cost_ns, (is_cold ? MT_MAX_TRACER_FACTOR_WHEN_COLD : factor) * cost_ns,
                 as_blocking ? known->untraced.blocking_ns : known->untraced.issue_ns);
    if (!timing->blocks) {
        double wanted_ns =
            MT_MIN(factor * known->cost.async_ns,
                   timing->turnaround_ns + timing->gpu_ns - known->untraced.async_ns);
        take(&timing->gpu_ns, wanted_ns - take(&timing->turnaround_ns, wanted_ns));
    }

    /* Hashing drags a buffer through the CPU's caches, which slows the transfers of it. */
    mt_copy_time untraced = known->untraced;
    if (step->hash && mt_host_kind(call) == MT_KIND_PINNED &&
        mt_timing_busy_ns(timing) > untraced.blocking_ns && mt_copy_time_is_known(untraced))
        mt_timing_set_copy(timing, untraced, timing->blocks);
}
