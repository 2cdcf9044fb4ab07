#include "report/analysis/replay.h"

#include "report/analysis/paging.h"
#include "report/analysis/timeline.h"
#include "report/load/join.h"

#include <stdlib.h>

enum {
    MAX_FIX_LANES = MT_MAX_LANES - MT_FIRST_FIX_LANE
};

typedef struct {
    mt_replay *replay;
    mt_process *process;
    mt_check *checks;
    MT_ARRAY(size_t) active_checks;
    size_t lane_count;
    mt_timeline *timeline;
    bool in_window;
    mt_moment window_start;
    mt_step last_call; /* its thread, ordinal and place only */
} replayer;

/* A call's timing in each lane, while they are filled in order. A lane that changes nothing shares
 * the timing of the one before. */
typedef struct {
    const mt_timing *of[MT_MAX_LANES];
    mt_timing changed[MT_MAX_LANES];
    size_t filled;
    const mt_timing *current; /* what the next lane starts from */
} call_lanes;

/* A graph loses the time in which only its copies ran. */
static double copying_ns_of(const mt_step *graph)
{
    double copying_ns = 0;
    uint64_t until_ns = 0;
    for (const mt_step *op = graph->ops; op; op = op->next) {
        uint64_t end_ns = MT_END_NS(&op->event);
        if (!mt_step_is_timed_op(op) || end_ns <= until_ns)
            continue;
        if (op->event.op.kind == MT_OP_COPY)
            copying_ns += (double)(end_ns - MT_MAX(until_ns, op->event.start_ns));
        until_ns = end_ns;
    }
    return copying_ns;
}

/* MT_COST_COUNT if the call is no memory work. */
static mt_cost_kind cost_kind_of(const mt_step *step)
{
    const mt_call *call = &step->event.call;
    if (mt_step_is_call(step, MT_CALL_COPY) ||
        (mt_step_is_call(step, MT_CALL_GRAPH_LAUNCH) && copying_ns_of(step) > 0))
        return MT_COST_COPIES;
    if (mt_is_allocation_class(call->call_class) && !(call->flags & MT_FLAG_CARRIED))
        return MT_COST_ALLOCATION;
    return mt_step_is_call(step, MT_CALL_PREFETCH) ? MT_COST_PAGING : MT_COST_COUNT;
}

/* What a call takes of its thread's time, and of its thread's or its stream's. */
typedef struct {
    double host_ns;
    double busy_ns;
} burden;

static burden burden_of(const mt_timing *timing)
{
    double lead_ns = timing->before_ns + timing->load_ns;
    double call_ns =
        timing->blocks ? timing->latency_ns + timing->gpu_ns + timing->return_ns : timing->own_ns;
    return (burden){lead_ns + call_ns, lead_ns + mt_timing_busy_ns(timing)};
}

static void note_effect(const replayer *state, mt_effect *change, const mt_step *step,
                        burden before, const mt_timing *changed)
{
    burden after = burden_of(changed);
    double weight = mt_weight_of(1, step->event.call.bytes);
    double host_ns = before.host_ns - after.host_ns;
    change->weight += weight;
    if (state->in_window) {
        change->window_weight += weight;
        change->host_ns += host_ns;
        change->busy_ns += MT_MAX(before.busy_ns - after.busy_ns, host_ns);
    } else {
        change->outside_ns += host_ns;
    }
}

mt_place_effects *mt_replay_place(mt_replay *replay, const mt_place *place)
{
    mt_place_effects *found = MT_AT(&replay->places, place->index);
    found->place = place;
    return found;
}

static void fill_up_to(call_lanes *lanes, size_t lane)
{
    for (size_t i = lanes->filled; i < lane; i++)
        lanes->of[i] = lanes->current;
    lanes->filled = lane;
}

/* The timing that the call has from this lane on, for the caller to change. */
static mt_timing *change_from(call_lanes *lanes, size_t lane)
{
    fill_up_to(lanes, lane);
    lanes->changed[lane] = *lanes->current;
    lanes->current = &lanes->changed[lane];
    return &lanes->changed[lane];
}

static void make_free(replayer *state, const mt_step *step, call_lanes *lanes)
{
    mt_cost_kind kind = step->selected ? cost_kind_of(step) : MT_COST_COUNT;
    if (kind == MT_COST_COUNT)
        return;
    burden before = burden_of(lanes->current);
    mt_timing *timing = change_from(lanes, MT_FIRST_COST_LANE + kind);
    if (mt_step_is_call(step, MT_CALL_GRAPH_LAUNCH)) {
        double copying_ns = copying_ns_of(step);
        timing->gpu_ns -= MT_MIN(copying_ns, timing->gpu_ns);
    } else {
        mt_timing_drop(timing);
    }
    note_effect(state, &mt_replay_place(state->replay, step->owner)->costs[kind], step, before,
                timing);
}

/* A stall's cost goes to the place that allocated the memory, not to the call that it held up. */
static void remove_stall(replayer *state, const mt_step *step, const mt_stall *stall,
                         call_lanes *lanes)
{
    burden before = burden_of(lanes->current);
    mt_timing *timing = change_from(lanes, MT_FIRST_COST_LANE + MT_COST_PAGING);
    mt_place_effects *place = mt_replay_place(state->replay, stall->owner->place);
    place->paging_scale = stall->owner->replay_scale;
    mt_stall_shorten(stall, timing, stall->untraced_ns);
    note_effect(state, &place->costs[MT_COST_PAGING], step, before, timing);
}

static void apply_fix(replayer *state, mt_fix *fix, const mt_step *step, call_lanes *lanes)
{
    mt_check *check = &state->checks[fix->check];
    burden before = burden_of(lanes->current);
    mt_timing *timing = change_from(lanes, fix->lane);
    if (!check->rule->propose(check, fix->finding, step, timing)) {
        fix->lacks_reference = true;
        return;
    }
    note_effect(state, &fix->change, step, before, timing);
    fix->saw_host_times |= step->host_timed;
}

static void apply_fixes(replayer *state, const mt_step *step, call_lanes *lanes)
{
    mt_fix *fixes = state->replay->fixes.items;
    for (size_t i = 0; i < state->active_checks.count; i++) {
        size_t index = state->active_checks.items[i];
        mt_check *check = &state->checks[index];
        if (!check->rule->concerns) {
            const mt_finding *finding = mt_check_claimant(check, step);
            if (finding)
                apply_fix(state, &fixes[finding->fix_index], step, lanes);
        } else if (mt_check_claimed(check, step)) {
            for (size_t j = 0; j < state->replay->fixes.count; j++) {
                if (fixes[j].check == index && check->rule->concerns(check, fixes[j].finding, step))
                    apply_fix(state, &fixes[j], step, lanes);
            }
        }
    }
}

static void replay_call(replayer *state, mt_step *step)
{
    size_t stall_count = 0;
    const mt_stall *stalls = mt_paging_stalls(state->process->paging, step, &stall_count);
    for (size_t i = 0; i < stall_count; i++)
        mt_stall_shorten(&stalls[i], &step->measured->timing, stalls[i].tracer_ns);

    call_lanes lanes;
    lanes.filled = 0;
    lanes.current = &step->measured->timing;
    make_free(state, step, &lanes);
    for (size_t i = 0; i < stall_count; i++)
        remove_stall(state, step, &stalls[i], &lanes);
    fill_up_to(&lanes, MT_FIRST_FIX_LANE);
    lanes.current = &step->measured->timing;
    apply_fixes(state, step, &lanes);
    fill_up_to(&lanes, state->lane_count);
    mt_timeline_replay(state->timeline, step, lanes.of);
}

static void set_window(replayer *state, bool open, uint64_t at_ns)
{
    if (open == state->in_window)
        return;
    mt_moment now;
    mt_timeline_reach(state->timeline, at_ns, &now);
    for (size_t i = 0; !open && i < state->lane_count; i++)
        state->replay->window_ns[i] += now.lanes_ns[i] - state->window_start.lanes_ns[i];
    state->replay->observed_ns += open ? 0 : now.observed_ns - state->window_start.observed_ns;
    state->window_start = now;
    state->in_window = open;
}

static void take_step(replayer *state, mt_step *step)
{
    const mt_event *event = &step->event;
    mt_timeline_measure(state->timeline, step);
    if (event->type == MT_EVENT_CALL) {
        replay_call(state, step);
        if (!(event->call.flags & MT_FLAG_CARRIED))
            mt_replay_place(state->replay, step->place)->kept_weight +=
                mt_weight_of(1, event->call.bytes);
        state->last_call.thread = step->thread;
        state->last_call.ordinal = step->ordinal;
        state->last_call.place = step->place;
    } else if (event->type == MT_EVENT_TOTAL && step->selected) {
        mt_replay_place(state->replay,
                        mt_process_place(state->process, event->total.stack, event->total.api))
            ->removed_weight += mt_weight_of(event->total.count, event->total.bytes);
    } else if (event->type == MT_EVENT_COVERAGE) {
        set_window(state, (event->coverage.sees & MT_SEES_GPU) || step->host_timed,
                   event->start_ns);
    }
}

static MT_HOT_LOOP void take_steps(replayer *state, mt_join *join)
{
    for (mt_step *step = NULL; (step = mt_join_next(join));)
        take_step(state, step);
}

/* The CPU can fault after the last call, so the exit stands for a call that it holds up. */
static void take_exit(replayer *state)
{
    mt_step step = state->last_call;
    size_t stall_count = 0;
    step.measured = &(mt_measured){0};
    step.ordinal++;
    step.owner = step.place;
    step.event = (mt_event){MT_EVENT_CALL, .call = {.start_ns = state->process->trace->last_ns}};
    step.sort = mt_sort_of(&step.event);
    if (step.place && mt_paging_stalls(state->process->paging, &step, &stall_count))
        take_step(state, &step);
}

static int compare_costs(const void *left, const void *right)
{
    double a = ((const mt_fix *)left)->finding->cost_ns;
    double b = ((const mt_fix *)right)->finding->cost_ns;
    return (a < b) - (a > b);
}

static int compare_order(const void *left, const void *right)
{
    const mt_fix *a = left;
    const mt_fix *b = right;
    return a->check != b->check ? (a->check > b->check) - (a->check < b->check)
                                : compare_costs(left, right);
}

/* The costliest findings get a lane each. With too many, the rest share their neighbours'. Lanes
 * follow the order of the rules, in which their proposals build on each other. */
static void assign_lanes(replayer *state, size_t check_count)
{
    for (size_t i = 0; state->process->reference && i < check_count; i++) {
        const mt_check *check = &state->checks[i];
        if (check->findings.count)
            *MT_PUSH(&state->active_checks) = i;
        for (size_t j = 0; j < check->findings.count; j++)
            *MT_PUSH(&state->replay->fixes) =
                (mt_fix){.finding = check->findings.items[j], .check = i};
    }
    mt_fix *fixes = state->replay->fixes.items;
    size_t count = state->replay->fixes.count;
    state->lane_count = MT_FIRST_FIX_LANE;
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
        fixes[i].finding->fix_index = i;
    }
}

bool mt_replay_run(mt_process *process, mt_check *checks, size_t check_count, mt_replay *replay,
                   mt_error *error)
{
    mt_join *join = mt_join_open(process, MT_EVENTS(OP) | MT_EVENTS(PAGING), error);
    if (!join)
        return false;
    replayer state = {.replay = replay, .process = process, .checks = checks, .in_window = true};
    assign_lanes(&state, check_count);
    state.timeline = mt_timeline_new(process, state.lane_count);
    take_steps(&state, join);
    take_exit(&state);
    set_window(&state, false, process->trace->last_ns);
    mt_timeline_free(state.timeline);
    free(state.active_checks.items);
    return mt_join_close(join, error);
}
