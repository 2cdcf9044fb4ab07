#include "report/model/estimate.h"

#include "report/analysis/paging.h"
#include "report/load/join.h"
#include "report/model/replay.h"
#include "report/model/steady.h"
#include "report/model/variants.h"

#include <math.h>

/* One reading of the trace. A window is a stretch with GPU times, or with host times that stand in
 * for them; only windows are replayed, each from the state that the trace shows at its start. */
typedef struct {
    mt_process *process;
    mt_variants variants;
    mt_replay *replay;
    mt_steady_pass steady;
    bool in_window;
    bool is_skipping;   /* outside a window, but the calls are recorded or counted */
    double since_ns;    /* when that began */
    uint64_t opened_ns; /* when the window began, if a skipped stretch came before it */
    double counted_ns;  /* when the last window's work ended, on the trace's clock */
    double skipped_ns;
    double tracer_ns;
    double gains_ns[MT_MAX_VARIANTS];
    mt_step last_call; /* its thread, ordinal and place only */
} pass;

/* The pause before a window's first calls begins before the window does. What the replay takes off
 * there is not left for the skipped stretch to gain again. */
static void reach_back(pass *state, const mt_step *call)
{
    const mt_variants *variants = &state->variants;
    const mt_timing *timings = variants->timings.items;
    double taken_ns =
        timings->before_ns - timings[variants->choices[variants->kind_count]].before_ns;
    double early_ns = taken_ns - mt_ns(call->event.start_ns - state->opened_ns);
    state->skipped_ns -= MT_MIN(MT_MAX(early_ns, 0), state->skipped_ns);
}

static void take_call(pass *state, const mt_step *call)
{
    const mt_process *process = state->process;
    size_t stall_count = 0;
    const mt_stall *stalls = mt_paging_stalls(process->paging, call, &stall_count);
    for (size_t i = 0; call->selected && i < stall_count; i++)
        mt_stall_shorten(&stalls[i], &call->measured->timing, stalls[i].tracer_ns);

    mt_variants *variants = &state->variants;
    mt_variants_of_call(variants, call, state->in_window);
    if (state->in_window && state->opened_ns)
        reach_back(state, call);
    if (state->in_window)
        mt_replay_call(state->replay, call, variants->timings.items, variants->choices);
    else
        mt_replay_pass_over(state->replay, call);
    mt_steady_pass_call(&state->steady, call, variants, state->replay, state->in_window);
    if (process->outline.has_skipped && call->selected &&
        !(call->event.call.flags & MT_FLAG_CARRIED))
        mt_accounts_weigh(variants->accounts, call->place, mt_weight_of(1, call->event.call.bytes),
                          true);
    state->last_call.thread = call->thread;
    state->last_call.ordinal = call->ordinal;
    state->last_call.place = call->place;
}

/* How much of a stretch lies in the window that the user asked for. */
static double selected_ns(const mt_process *process, double from_ns, double to_ns)
{
    double shift_ns = (double)mt_process_time_ns(process, process->trace->header.start_ns);
    from_ns = MT_MAX(from_ns + shift_ns, (double)process->filter.from_ns);
    to_ns += shift_ns;
    if (process->filter.to_ns)
        to_ns = MT_MIN(to_ns, (double)process->filter.to_ns);
    return MT_MAX(to_ns - from_ns, 0);
}

static MT_RARE void change_stretch(pass *state, uint64_t at_ns, bool is_window, bool is_skipped)
{
    if (is_window && state->in_window)
        return;
    mt_moment now;
    mt_replay_reach(state->replay, at_ns, &now);
    if (state->in_window) {
        state->counted_ns = mt_ns(state->process->trace->header.start_ns) + now.observed_ns;
        state->tracer_ns += now.observed_ns - now.variants_ns[0];
        for (size_t i = 1; i < state->variants.count; i++)
            state->gains_ns[i] += now.variants_ns[0] - now.variants_ns[i];
    } else if (state->is_skipping) {
        /* Its last calls may still be running, but the next window accounts for that time. */
        double until_ns = mt_ns(at_ns) - mt_ns(state->process->trace->header.start_ns);
        state->skipped_ns += selected_ns(state->process, state->since_ns, until_ns);
    }
    if (is_window)
        mt_replay_restart(state->replay);
    state->opened_ns = state->is_skipping ? at_ns : 0;
    state->in_window = is_window;
    state->is_skipping = is_skipped;
    state->since_ns = now.observed_ns;
}

static void take_step(pass *state, mt_step *step)
{
    const mt_event *event = &step->event;
    mt_replay_measure(state->replay, step);
    if (event->type == MT_EVENT_CALL) {
        /* A window's queue can run on into the next, and has gained that time already. Over a whole
         * run, the end of that queue keeps the next from gaining it too; a stretch may end sooner.
         */
        if (state->process->filter.to_ns && state->in_window &&
            mt_ns(event->start_ns) < state->counted_ns)
            step->selected = false;
        take_call(state, step);
    } else if (event->type == MT_EVENT_TOTAL && step->selected) {
        mt_accounts_weigh(state->variants.accounts,
                          mt_process_place(state->process, event->total.stack, event->total.api),
                          mt_weight_of(event->total.count, event->total.bytes), false);
    } else if (event->type == MT_EVENT_COVERAGE) {
        const mt_coverage *change = &event->coverage;
        bool is_recorded = !mt_stops_recording(change);
        bool is_window = is_recorded && change->cause != MT_COVERAGE_REMOVED &&
                         ((change->sees & MT_SEES_GPU) || step->host_timed);
        change_stretch(state, event->start_ns, is_window, is_recorded && !is_window);
    }
}

static MT_HOT_LOOP void take_steps(pass *state, mt_join *join)
{
    for (mt_step *step = NULL; (step = mt_join_next(join));)
        take_step(state, step);
}

/* The CPU can fault after the last call, so the exit stands for a call that it holds up. */
static void take_exit(pass *state)
{
    const mt_process *process = state->process;
    uint64_t end_ns = process->trace->last_ns;
    int64_t at_ns = mt_process_time_ns(process, end_ns);
    mt_measured measured = {0};
    mt_step step = state->last_call;
    size_t stall_count = 0;
    step.ordinal++;
    step.owner = step.place;
    step.measured = &measured;
    step.event = (mt_event){MT_EVENT_CALL, .call = {.start_ns = end_ns}};
    step.sort = mt_sort_of(&step.event);
    step.selected = at_ns >= (int64_t)process->filter.from_ns &&
                    (!process->filter.to_ns || at_ns < (int64_t)process->filter.to_ns);
    if (step.place && mt_paging_stalls(process->paging, &step, &stall_count))
        take_step(state, &step);
}

/* Each kind costs what its variant gains over the one before. */
static void split_cost(const pass *state, double cost_ns[MT_COST_COUNT])
{
    for (size_t i = 0; i < state->variants.kind_count; i++)
        cost_ns[state->variants.kinds[i]] = state->gains_ns[i + 1] - state->gains_ns[i];
}

static void assign_variant(const mt_estimate *estimate, uint64_t variant_bit)
{
    for (size_t i = 0; i < estimate->changes.count; i++) {
        mt_change *change = estimate->changes.items[i];
        change->variants = variant_bit ? change->variants | variant_bit : 0;
    }
}

static void conclude(mt_estimate *estimate, double gain_ns)
{
    bool was_replayed = false;
    double setup_ns = 0;
    estimate->once_ns = 0;
    estimate->is_rough = false;
    for (size_t i = 0; i < estimate->changes.count; i++) {
        const mt_change *change = estimate->changes.items[i];
        estimate->once_ns += change->lacks_reference ? NAN : change->once_ns;
        setup_ns = MT_MAX(setup_ns, change->setup_ns);
        estimate->is_rough |= change->saw_host_times;
        was_replayed |= change->was_replayed;
    }
    estimate->once_ns += setup_ns;
    estimate->is_rough |= !was_replayed;
    estimate->saving_ns = gain_ns - estimate->once_ns;
}

/* Takes as many of the estimates as there are variants for, and sets `count` to that. */
static bool run_pass(mt_process *process, const mt_subject_source *source,
                     mt_estimate *const *estimates, size_t *count, mt_costs *costs, mt_error *error)
{
    mt_join *join = mt_join_open(process, MT_EVENTS(OP) | MT_EVENTS(PAGING), NULL, error);
    if (!join)
        return false;
    pass state = {.process = process,
                  .steady = {.steady = &process->outline.steady, .counts_calls = costs != NULL},
                  .in_window = true};
    mt_variants *variants = &state.variants;
    mt_variants_begin(variants, process, source);
    size_t first = 1 + variants->kind_count;
    *count = MT_MIN(*count, MT_MAX_VARIANTS - first);
    for (size_t i = 0; i < *count; i++)
        assign_variant(estimates[i], UINT64_C(1) << (first + i));
    variants->count = first + *count;
    variants->accounts = mt_accounts_new(process, variants->count, variants->kind_count);
    state.replay = mt_replay_new(process, variants->count);

    take_steps(&state, join);
    take_exit(&state);
    change_stretch(&state, process->trace->last_ns, false, false);

    double replayed_cost_ns[MT_COST_COUNT] = {0};
    split_cost(&state, replayed_cost_ns);
    mt_accounts_settle(variants->accounts, replayed_cost_ns, state.skipped_ns, state.gains_ns);
    for (size_t i = 0; i < *count; i++) {
        conclude(estimates[i], state.gains_ns[first + i]);
        estimates[i]->steady_gain_ns = mt_steady_pass_gain_ns(&state.steady, first + i);
        assign_variant(estimates[i], 0);
    }
    if (costs) {
        *costs = (mt_costs){.tracer_ns = MT_MAX(state.tracer_ns, 0)};
        split_cost(&state, costs->cost_ns);
        mt_accounts_list_places(variants->accounts, costs);
    }
    mt_steady_pass_end(&state.steady, costs);
    mt_replay_free(state.replay);
    mt_accounts_free(variants->accounts);
    mt_variants_end(variants);
    return mt_join_close(join, error);
}

bool mt_model_estimate(mt_process *process, const mt_subject_source *source,
                       mt_estimate *const *estimates, size_t estimate_count, mt_costs *costs,
                       mt_error *error)
{
    while (estimate_count || costs) {
        size_t count = estimate_count;
        if (!run_pass(process, source, estimates, &count, costs, error))
            return false;
        estimates = count ? estimates + count : estimates;
        estimate_count -= count;
        costs = NULL;
    }
    return true;
}
