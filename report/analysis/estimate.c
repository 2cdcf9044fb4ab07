#include "report/analysis/estimate.h"

#include <math.h>
#include <stdlib.h>

static double gain_of_lane(const mt_replay *replay, size_t lane)
{
    size_t before = lane == MT_FIRST_FIX_LANE ? 0 : lane - 1;
    return replay->window_ns[before] - replay->window_ns[lane];
}

/* One effect's part of a lane's gain, for the whole run. The gain goes first to time taken off
 * threads, and what is left to transfers that outlasted their calls. */
static double share_of_gain(const mt_effect *part, const mt_effect *all, double gain_ns)
{
    if (part->window_weight == 0)
        return part->outside_ns;
    double host_gain_ns = MT_MIN(gain_ns, MT_MAX(all->host_ns, 0));
    double rest_ns = all->busy_ns - all->host_ns;
    double share_ns = all->host_ns > 0 ? host_gain_ns * part->host_ns / all->host_ns : 0;
    share_ns += (gain_ns - host_gain_ns) * (rest_ns > 0 ? (part->busy_ns - part->host_ns) / rest_ns
                                                        : part->window_weight / all->window_weight);
    return share_ns * part->weight / part->window_weight;
}

static void add_effect(mt_effect *all, const mt_effect *part)
{
    all->host_ns += part->host_ns;
    all->busy_ns += part->busy_ns;
    all->window_weight += part->window_weight;
}

static double whole_run_factor(const mt_place_effects *place)
{
    return place->kept_weight > 0 ? 1 + place->removed_weight / place->kept_weight : 1;
}

static void settle_fixes(mt_replay *replay)
{
    mt_effect lanes[MT_MAX_LANES] = {0};
    for (size_t i = 0; i < replay->fixes.count; i++)
        add_effect(&lanes[replay->fixes.items[i].lane], &replay->fixes.items[i].change);
    for (size_t i = 0; i < replay->fixes.count; i++) {
        const mt_fix *change = &replay->fixes.items[i];
        mt_finding *finding = change->finding;
        const mt_tally *tally = finding->site_state;
        double factor = finding->scale > 0
                            ? finding->scale
                            : whole_run_factor(mt_replay_place(replay, tally->place));
        if (change->lacks_reference || change->change.weight == 0)
            continue;
        finding->saving_ns = factor * share_of_gain(&change->change, &lanes[change->lane],
                                                    gain_of_lane(replay, change->lane)) -
                             finding->fix_cost_ns;
        /* Without GPU times there is no telling what was hidden behind a kernel. */
        finding->is_bound |= change->saw_host_times || change->change.window_weight == 0;
    }
}

static void settle_costs(const mt_replay *replay, mt_costs *costs)
{
    for (int kind = 0; kind < MT_COST_COUNT; kind++) {
        mt_effect all = {0};
        for (size_t i = 0; i < replay->places.count; i++)
            add_effect(&all, &replay->places.items[i].costs[kind]);
        double gain_ns = MT_MAX(gain_of_lane(replay, MT_FIRST_COST_LANE + kind), 0);
        for (size_t i = 0; i < replay->places.count; i++) {
            const mt_place_effects *place = &replay->places.items[i];
            if (place->costs[kind].weight == 0)
                continue;
            double factor = kind == MT_COST_PAGING && place->paging_scale > 0
                                ? place->paging_scale
                                : whole_run_factor(place);
            double cost_ns = MT_MAX(share_of_gain(&place->costs[kind], &all, gain_ns), 0) * factor;
            mt_place_cost *entry = MT_AT(&costs->places, i);
            entry->place = place->place;
            entry->cost_ns += cost_ns;
            costs->cost_ns[kind] += cost_ns;
        }
    }
    costs->tracer_ns = MT_MAX(replay->observed_ns - replay->window_ns[0], 0);
}

/* A kernel that works on host memory moves it too, though no call does. And a pool releases memory
 * inside a synchronise. */
static void add_unseen_costs(const mt_check *check, mt_costs *costs)
{
    for (size_t i = 0; i < check->findings.count; i++) {
        const mt_finding *finding = check->findings.items[i];
        const mt_tally *tally = finding->site_state;
        bool releases = finding->hidden_release_ns > 0;
        double cost_ns = releases ? fmin(finding->hidden_release_ns, finding->saving_ns)
                                  : finding->unseen_cost_share * finding->saving_ns;
        if (!(cost_ns > 0))
            continue;
        mt_place_cost *entry = MT_AT(&costs->places, tally->place->index);
        entry->place = tally->place;
        entry->cost_ns += cost_ns;
        costs->cost_ns[releases ? MT_COST_ALLOCATION : MT_COST_COPIES] += cost_ns;
    }
}

/* A line's copies cost no more than they held the run up, which is less than they took if they
 * were hidden or ran on several threads. */
static void settle_findings(mt_replay *replay, const mt_check *check, const mt_costs *costs)
{
    for (size_t i = 0; i < MT_MIN(check->sites.count, costs->places.count); i++) {
        mt_tally *tally = check->sites.items[i];
        if (tally)
            (tally->leader ? tally->leader : tally)->held_up_ns += costs->places.items[i].cost_ns;
    }
    for (size_t i = 0; i < check->findings.count; i++) {
        mt_finding *finding = check->findings.items[i];
        const mt_tally *tally = finding->site_state;
        double factor =
            finding->scale > 0 ? 1 : whole_run_factor(mt_replay_place(replay, tally->place));
        finding->cost_ns *= factor;
        finding->count = (uint64_t)fmin(round((double)finding->count * factor), 0x1p62);
        if (factor > 1)
            mt_append(&finding->evidence,
                      " That is in the detail that was kept; the whole run had %.1f times as much.",
                      factor);
        bool of_copies = tally->directions > 1U << MT_DIR_UNKNOWN;
        if (of_copies && finding != check->everywhere && tally->place->index < costs->places.count)
            finding->cost_ns = MT_MIN(finding->cost_ns, tally->held_up_ns);
    }
}

bool mt_estimate(mt_process *process, mt_check *checks, size_t check_count, mt_costs *costs,
                 mt_error *error)
{
    *costs = (mt_costs){0};
    mt_replay replay = {0};
    bool ok = mt_replay_run(process, checks, check_count, &replay, error);
    settle_fixes(&replay);
    settle_costs(&replay, costs);
    for (size_t i = 0; i < check_count; i++) {
        add_unseen_costs(&checks[i], costs);
        settle_findings(&replay, &checks[i], costs);
    }
    free(replay.fixes.items);
    free(replay.places.items);
    return ok;
}
