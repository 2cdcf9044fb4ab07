#include "report/analysis/estimate.h"

#include "report/analysis/paging.h"
#include "report/analysis/timeline.h"
#include "report/load/join.h"

#include <math.h>
#include <stdlib.h>

/* Lane 0 is the untraced run. The cost lanes follow from it, and so do the fixes' lanes. */
enum {
    FIRST_COST_LANE = 1,
    FIRST_FIX_LANE = FIRST_COST_LANE + MT_COST_COUNT,
    MAX_FIX_LANES = MT_MAX_LANES - FIRST_FIX_LANE,
};

/* What a change did to some calls. In light mode only calls inside the sampling windows can be
 * replayed, and the result is scaled by weight, as it is for calls that the size limit removed. */
typedef struct {
    double host_ns;    /* taken off the thread, in the windows */
    double busy_ns;    /* taken off thread or stream, in the windows */
    double outside_ns; /* taken off the thread, outside them */
    double window_weight;
    double weight;
} effect;

typedef struct {
    mt_finding *finding;
    size_t check;
    size_t lane;
    bool lacks_reference;
    bool saw_host_times;
    effect change;
} fix;

typedef struct {
    const mt_place *place;
    effect costs[MT_COST_COUNT];
    double kept_weight;
    double removed_weight;
    double paging_scale; /* 0 unless it allocated managed memory that stalled */
} place_state;

typedef struct {
    mt_process *process;
    mt_check *checks;
    MT_ARRAY(size_t) active_checks;
    MT_ARRAY(fix) fixes;
    mt_map fix_of_finding;
    size_t lane_count;
    mt_timeline *timeline;
    MT_ARRAY(place_state) places;
    bool in_window;
    mt_mark window_start;
    double window_ns[MT_MAX_LANES]; /* how long the windows last in each lane */
    double observed_ns;
    mt_step last_call; /* its thread, ordinal and place only */
} estimator;

static bool make_copy_free(const mt_step *step, mt_timing *timing)
{
    if (mt_step_is_call(step, MT_CALL_COPY)) {
        mt_timing_drop(timing);
        return true;
    }
    if (!mt_step_is_call(step, MT_CALL_GRAPH_LAUNCH))
        return false;
    /* A graph loses the time in which only its copies ran. */
    double copying_ns = 0;
    uint64_t until_ns = 0;
    for (const mt_step *op = step->ops; op; op = op->next) {
        uint64_t end_ns = MT_END_NS(&op->event);
        if (!mt_step_is_timed_op(op) || end_ns <= until_ns)
            continue;
        if (op->event.op.kind == MT_OP_COPY)
            copying_ns += (double)(end_ns - MT_MAX(until_ns, op->event.start_ns));
        until_ns = end_ns;
    }
    timing->gpu_ns -= MT_MIN(copying_ns, timing->gpu_ns);
    return copying_ns > 0;
}

static bool make_allocation_free(const mt_step *step, mt_timing *timing)
{
    if (!mt_is_allocation_class(step->event.call.call_class) ||
        (step->event.call.flags & MT_FLAG_CARRIED))
        return false;
    mt_timing_drop(timing);
    return true;
}

static bool make_prefetch_free(const mt_step *step, mt_timing *timing)
{
    if (!mt_step_is_call(step, MT_CALL_PREFETCH))
        return false;
    mt_timing_drop(timing);
    return true;
}

/* Each says whether it changed the timing. */
static bool (*const make_free[MT_COST_COUNT])(const mt_step *, mt_timing *) = {
    [MT_COST_COPIES] = make_copy_free,
    [MT_COST_ALLOCATION] = make_allocation_free,
    [MT_COST_PAGING] = make_prefetch_free,
};

static double host_ns_of(const mt_timing *timing)
{
    return timing->before_ns + timing->load_ns +
           (timing->blocks ? timing->latency_ns + timing->gpu_ns + timing->return_ns
                           : timing->own_ns);
}

static double busy_ns_of(const mt_timing *timing)
{
    return timing->before_ns + timing->load_ns + mt_timing_busy_ns(timing);
}

static void note_effect(const estimator *state, effect *change, const mt_step *step,
                        const mt_timing *before, const mt_timing *after)
{
    double weight = mt_weight_of(1, step->event.call.bytes);
    double host_ns = host_ns_of(before) - host_ns_of(after);
    change->weight += weight;
    if (state->in_window) {
        change->window_weight += weight;
        change->host_ns += host_ns;
        change->busy_ns += MT_MAX(busy_ns_of(before) - busy_ns_of(after), host_ns);
    } else {
        change->outside_ns += host_ns;
    }
}

static place_state *place_of(estimator *state, const mt_place *place)
{
    place_state *found = MT_AT(&state->places, place->index);
    found->place = place;
    return found;
}

static void fill_cost_lanes(estimator *state, const mt_step *step, mt_timing *timings,
                            const mt_timing **lanes)
{
    for (int kind = 0; kind < MT_COST_COUNT; kind++) {
        size_t lane = FIRST_COST_LANE + kind;
        timings[lane] = *lanes[lane - 1];
        lanes[lane] = &timings[lane];
        if (step->selected && make_free[kind](step, &timings[lane]))
            note_effect(state, &place_of(state, step->owner)->costs[kind], step, lanes[lane - 1],
                        lanes[lane]);
    }
}

/* A stall's cost goes to the place that allocated the memory, not to the call that it held up. */
static void remove_stalls(estimator *state, const mt_step *step, const mt_stall *stalls,
                          size_t count, mt_timing *timing)
{
    for (size_t i = 0; i < count; i++) {
        mt_timing before = *timing;
        place_state *place = place_of(state, stalls[i].owner->place);
        place->paging_scale = stalls[i].owner->replay_scale;
        mt_stall_shorten(&stalls[i], timing, stalls[i].untraced_ns);
        note_effect(state, &place->costs[MT_COST_PAGING], step, &before, timing);
    }
}

/* The lanes of one call, while the fixes fill them in order. */
typedef struct {
    mt_timing *timings;
    const mt_timing **lanes;
    const mt_timing *current;
    size_t filled;
} lane_cursor;

static void apply_fix(estimator *state, fix *change, const mt_step *step, lane_cursor *at)
{
    mt_check *check = &state->checks[change->check];
    mt_timing proposed = *at->current;
    if (!check->rule->propose(check, change->finding, step, &proposed)) {
        change->lacks_reference = true;
        return;
    }
    note_effect(state, &change->change, step, at->current, &proposed);
    change->saw_host_times |= step->host_timed;
    while (at->filled < change->lane)
        at->lanes[at->filled++] = at->current;
    at->timings[change->lane] = proposed;
    at->current = &at->timings[change->lane];
}

static void fill_fix_lanes(estimator *state, const mt_step *step, mt_timing *timings,
                           const mt_timing **lanes)
{
    lane_cursor at = {timings, lanes, lanes[0], FIRST_FIX_LANE};
    for (size_t i = 0; i < state->active_checks.count; i++) {
        size_t index = state->active_checks.items[i];
        mt_check *check = &state->checks[index];
        if (!check->rule->concerns) {
            mt_finding *finding = mt_check_claimant(check, step);
            fix *change = finding ? mt_map_get(&state->fix_of_finding, (uintptr_t)finding) : NULL;
            if (change)
                apply_fix(state, change, step, &at);
        } else if (mt_check_claimed(check, step)) {
            for (size_t j = 0; j < state->fixes.count; j++) {
                fix *change = &state->fixes.items[j];
                if (change->check == index && check->rule->concerns(check, change->finding, step))
                    apply_fix(state, change, step, &at);
            }
        }
    }
    while (at.filled < state->lane_count)
        lanes[at.filled++] = at.current;
}

static void set_window(estimator *state, bool open, uint64_t at_ns)
{
    if (open == state->in_window)
        return;
    mt_mark now;
    mt_timeline_reach(state->timeline, at_ns, &now);
    for (size_t i = 0; !open && i < state->lane_count; i++)
        state->window_ns[i] += now.lanes_ns[i] - state->window_start.lanes_ns[i];
    state->observed_ns += open ? 0 : now.observed_ns - state->window_start.observed_ns;
    state->window_start = now;
    state->in_window = open;
}

static void take_step(estimator *state, mt_step *step)
{
    const mt_event *event = &step->event;
    mt_timeline_measure(state->timeline, step);
    if (event->type == MT_EVENT_CALL) {
        mt_timing timings[MT_MAX_LANES];
        const mt_timing *lanes[MT_MAX_LANES] = {&step->timing};
        size_t stall_count = 0;
        const mt_stall *stalls = mt_paging_stalls(state->process->paging, step, &stall_count);
        for (size_t i = 0; i < stall_count; i++)
            mt_stall_shorten(&stalls[i], &step->timing, stalls[i].tracer_ns);
        fill_cost_lanes(state, step, timings, lanes);
        remove_stalls(state, step, stalls, stall_count, &timings[FIRST_COST_LANE + MT_COST_PAGING]);
        fill_fix_lanes(state, step, timings, lanes);
        mt_timeline_replay(state->timeline, step, lanes);
        if (!(event->call.flags & MT_FLAG_CARRIED))
            place_of(state, step->place)->kept_weight += mt_weight_of(1, event->call.bytes);
        state->last_call.thread = step->thread;
        state->last_call.ordinal = step->ordinal;
        state->last_call.place = step->place;
    } else if (event->type == MT_EVENT_TOTAL && step->selected) {
        place_of(state, mt_process_place(state->process, event->total.stack, event->total.api))
            ->removed_weight += mt_weight_of(event->total.count, event->total.bytes);
    } else if (event->type == MT_EVENT_COVERAGE) {
        set_window(state, (event->coverage.sees & MT_SEES_GPU) || step->host_timed,
                   event->start_ns);
    }
}

/* The CPU can fault after the last call, so the exit stands for a call that it holds up. */
static void take_exit(estimator *state)
{
    mt_step step = state->last_call;
    size_t stall_count = 0;
    step.ordinal++;
    step.owner = step.place;
    step.event = (mt_event){MT_EVENT_CALL, .call = {.start_ns = state->process->trace->last_ns}};
    if (step.place && mt_paging_stalls(state->process->paging, &step, &stall_count))
        take_step(state, &step);
}

static int compare_costs(const void *left, const void *right)
{
    double a = ((const fix *)left)->finding->cost_ns;
    double b = ((const fix *)right)->finding->cost_ns;
    return (a < b) - (a > b);
}

static int compare_order(const void *left, const void *right)
{
    const fix *a = left;
    const fix *b = right;
    return a->check != b->check ? (a->check > b->check) - (a->check < b->check)
                                : compare_costs(left, right);
}

/* The costliest findings get a lane each. With too many, the rest share their neighbours'. Lanes
 * follow the order of the rules, in which their proposals build on each other. */
static void assign_lanes(estimator *state, size_t check_count)
{
    for (size_t i = 0; state->process->reference && i < check_count; i++) {
        const mt_check *check = &state->checks[i];
        if (check->findings.count)
            *MT_PUSH(&state->active_checks) = i;
        for (size_t j = 0; j < check->findings.count; j++)
            *MT_PUSH(&state->fixes) = (fix){.finding = check->findings.items[j], .check = i};
    }
    fix *fixes = state->fixes.items;
    size_t count = state->fixes.count;
    state->lane_count = FIRST_FIX_LANE;
    if (count == 0)
        return;
    qsort(fixes, count, sizeof *fixes, compare_costs);
    size_t own_lanes = count <= MAX_FIX_LANES ? count : MAX_FIX_LANES / 2;
    for (size_t i = 0; i < own_lanes; i++)
        fixes[i].lane = 1;
    qsort(fixes, count, sizeof *fixes, compare_order);
    bool last_is_own = true;
    for (size_t i = 0; i < count; i++) {
        bool is_own = fixes[i].lane;
        state->lane_count += (is_own || last_is_own) && state->lane_count < MT_MAX_LANES;
        last_is_own = is_own;
        fixes[i].lane = state->lane_count - 1;
        mt_map_put(&state->fix_of_finding, (uintptr_t)fixes[i].finding, &fixes[i]);
    }
}

static double gain_of_lane(const estimator *state, size_t lane)
{
    size_t before = lane == FIRST_FIX_LANE ? 0 : lane - 1;
    return state->window_ns[before] - state->window_ns[lane];
}

/* One effect's part of a lane's gain, for the whole run. The gain goes first to time taken off
 * threads, and what is left to transfers that outlasted their calls. */
static double share_of_gain(const effect *part, const effect *all, double gain_ns)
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

static void add_effect(effect *all, const effect *part)
{
    all->host_ns += part->host_ns;
    all->busy_ns += part->busy_ns;
    all->window_weight += part->window_weight;
}

static double whole_run_factor(const place_state *place)
{
    return place->kept_weight > 0 ? 1 + place->removed_weight / place->kept_weight : 1;
}

static void settle_fixes(estimator *state)
{
    effect lanes[MT_MAX_LANES] = {0};
    for (size_t i = 0; i < state->fixes.count; i++)
        add_effect(&lanes[state->fixes.items[i].lane], &state->fixes.items[i].change);
    for (size_t i = 0; i < state->fixes.count; i++) {
        const fix *change = &state->fixes.items[i];
        mt_finding *finding = change->finding;
        const mt_tally *tally = finding->site_state;
        double factor =
            finding->scale > 0 ? finding->scale : whole_run_factor(place_of(state, tally->place));
        if (change->lacks_reference || change->change.weight == 0)
            continue;
        finding->saving_ns = factor * share_of_gain(&change->change, &lanes[change->lane],
                                                    gain_of_lane(state, change->lane)) -
                             finding->fix_cost_ns;
        /* Without GPU times there is no telling what was hidden behind a kernel. */
        finding->is_bound |= change->saw_host_times || change->change.window_weight == 0;
    }
}

static void settle_costs(const estimator *state, mt_costs *costs)
{
    for (int kind = 0; kind < MT_COST_COUNT; kind++) {
        effect all = {0};
        for (size_t i = 0; i < state->places.count; i++)
            add_effect(&all, &state->places.items[i].costs[kind]);
        double gain_ns = MT_MAX(gain_of_lane(state, FIRST_COST_LANE + kind), 0);
        for (size_t i = 0; i < state->places.count; i++) {
            const place_state *place = &state->places.items[i];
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
    costs->tracer_ns = MT_MAX(state->observed_ns - state->window_ns[0], 0);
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
static void settle_findings(estimator *state, const mt_check *check, const mt_costs *costs)
{
    for (size_t i = 0; i < MT_MIN(check->sites.count, costs->places.count); i++) {
        mt_tally *tally = check->sites.items[i];
        if (tally)
            (tally->leader ? tally->leader : tally)->held_up_ns += costs->places.items[i].cost_ns;
    }
    for (size_t i = 0; i < check->findings.count; i++) {
        mt_finding *finding = check->findings.items[i];
        const mt_tally *tally = finding->site_state;
        double factor = finding->scale > 0 ? 1 : whole_run_factor(place_of(state, tally->place));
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
    mt_join *join = mt_join_open(process, MT_EVENTS(OP) | MT_EVENTS(PAGING), error);
    if (!join)
        return false;
    estimator state = {.process = process, .checks = checks, .in_window = true};
    assign_lanes(&state, check_count);
    state.timeline = mt_timeline_new(process, state.lane_count);
    for (mt_step *step = NULL; (step = mt_join_next(join));)
        take_step(&state, step);
    take_exit(&state);
    set_window(&state, false, process->trace->last_ns);
    settle_fixes(&state);
    settle_costs(&state, costs);
    for (size_t i = 0; i < check_count; i++) {
        add_unseen_costs(&checks[i], costs);
        settle_findings(&state, &checks[i], costs);
    }

    mt_timeline_free(state.timeline);
    mt_map_clear(&state.fix_of_finding, NULL);
    free(state.active_checks.items);
    free(state.fixes.items);
    free(state.places.items);
    return mt_join_close(join, error);
}
