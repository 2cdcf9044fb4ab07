#include "report/model/steady.h"

#include <math.h>
#include <stdlib.h>

/* Creating a context is left out, as it is from the time with CUDA. */
static double loading_ns_of(const mt_step *call)
{
    double load_ns = call->measured->timing.load_ns;
    if (call->event.call.call_class == MT_CALL_MODULE_LOAD)
        return MT_MAX(load_ns - mt_ns(call->phase_ns[MT_PHASE_CONTEXT_INIT]), 0);
    return MT_MIN(load_ns, mt_ns(call->phase_ns[MT_PHASE_MODULE_LOAD]));
}

static mt_steady_place *times_of(mt_steady_pass *pass, const mt_place *place)
{
    mt_steady_place *times = MT_AT(&pass->places, place->index);
    times->place = place;
    return times;
}

static void count_call(mt_steady_pass *pass, const mt_step *call, const mt_subject_list *subjects,
                       bool is_inside)
{
    for (size_t i = 0; i < subjects->count; i++) {
        subjects->items[i]->calls++;
        subjects->items[i]->steady_calls += is_inside;
    }
    if (call->sort == MT_CALL_COPY || mt_is_allocation_class(call->sort))
        times_of(pass, call->owner)->memory_ns[is_inside] += mt_busy_ns(call);
    if (!is_inside && call->measured->timing.load_ns > 0)
        times_of(pass, call->place)->loading_ns += loading_ns_of(call);
}

/* Both ends of the stretch are calls from one stack, so the variants are compared at like points of
 * a step. */
static MT_RARE void add_leads(mt_steady_pass *pass, const mt_replay *replay, const mt_step *call,
                              size_t variant_count, double sign)
{
    mt_moment all;
    mt_moment own;
    mt_replay_reach(replay, 0, &all);
    mt_replay_reach_call(replay, call, &own);
    for (size_t i = 1; i < variant_count; i++) {
        pass->all_gains_ns[i] += sign * (all.variants_ns[0] - all.variants_ns[i]);
        pass->own_gains_ns[i] += sign * (own.variants_ns[0] - own.variants_ns[i]);
    }
}

void mt_steady_pass_call(mt_steady_pass *pass, const mt_step *call, const mt_variants *variants,
                         const mt_replay *replay, bool is_replayed)
{
    const mt_steady *steady = pass->steady;
    if (steady->steps == 0)
        return;
    bool is_inside = call->ordinal > steady->after_ordinal && call->ordinal <= steady->last_ordinal;
    if (pass->counts_calls && call->selected)
        count_call(pass, call, &variants->subjects, is_inside);
    if (is_inside)
        pass->is_replayed &= is_replayed;
    if (call->ordinal == steady->after_ordinal) {
        pass->is_replayed = is_replayed;
        add_leads(pass, replay, call, variants->count, -1);
    } else if (call->ordinal == steady->last_ordinal) {
        add_leads(pass, replay, call, variants->count, 1);
    }
}

/* A host that only runs further ahead of the GPU has gained nothing, and nor has a loop that only
 * catches up with another thread. So the smaller gain counts. */
double mt_steady_pass_gain_ns(const mt_steady_pass *pass, size_t variant)
{
    return pass->is_replayed ? MT_MIN(pass->all_gains_ns[variant], pass->own_gains_ns[variant])
                             : NAN;
}

/* The steps before and after the stretch take what a step takes, which is no one-time cost. The
 * rest counts as far as the place's calls held the run up. */
static double one_time_ns_of(const mt_steady *steady, const mt_steady_place *times,
                             const mt_place_cost *cost)
{
    double outside_ns = times->memory_ns[false];
    double inside_ns = times->memory_ns[true];
    double excess_ns = outside_ns - inside_ns * (double)steady->other_steps / (double)steady->steps;
    double cost_ns = cost->cost_ns[MT_COST_COPY] + cost->cost_ns[MT_COST_ALLOCATION];
    return excess_ns > 0 ? excess_ns * MT_MIN(cost_ns / (outside_ns + inside_ns), 1) : 0;
}

void mt_steady_pass_end(mt_steady_pass *pass, mt_costs *costs)
{
    for (size_t i = 0; costs && i < pass->places.count; i++) {
        const mt_steady_place *times = &pass->places.items[i];
        if (!times->place)
            continue;
        mt_one_time_cost *cost = MT_PUSH(&costs->one_time);
        cost->place = times->place;
        cost->loading_ns = times->loading_ns;
        if (i < costs->places.count)
            cost->memory_ns = one_time_ns_of(pass->steady, times, &costs->places.items[i]);
    }
    free(pass->places.items);
}
