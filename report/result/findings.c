/* Runs the rules over each process, and then has their findings priced and selected. */
#include "report/analysis/paging.h"
#include "report/analysis/period.h"
#include "report/result/boost_summary.h"
#include "report/result/ledger.h"
#include "report/result/result.h"
#include "report/result/steady.h"

#include <math.h>
#include <stdlib.h>

/* Who observes a step depends on its sort, and for a copy on its traits. */
enum {
    AUDIENCE_COUNT = MT_SORT_COUNT + MT_COPY_TRAIT_SETS
};

typedef struct {
    void (*observe)(mt_check *check, const mt_step *step);
    mt_check *check;
} observer;

typedef struct {
    const mt_place *place; /* NULL if it made no copy */
    uint64_t copies;
    uint64_t bytes;
} place_copies;

/* Of one process. */
typedef struct {
    mt_process *process;
    MT_ARRAY(place_copies) copies;
    mt_period *period;
    MT_ARRAY(mt_check) checks;
    MT_ARRAY(observer) audiences[AUDIENCE_COUNT];
    /* The time in which the process used CUDA. Creating contexts, the tracer's work and stretches
     * that were not recorded are set aside. */
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t aside_ns;
    uint64_t pending_ns; /* to set aside if another call follows */
    uint64_t stopped_ns; /* when recording stopped; 0 while it runs */
    size_t last_thread;
    mt_selection selection;
    bool failed;
    mt_error error;
} findings;

typedef struct {
    mt_ledger *ledger;
    mt_steady_summary steady;
    mt_boost_summary boost;
    bool failed;
    mt_error error;
} run_findings;

static unsigned audience_of(const mt_process *process, const mt_step *step)
{
    return step->sort == MT_CALL_COPY ? MT_SORT_COUNT + mt_copy_traits(process, step) : step->sort;
}

static bool belongs_to(const mt_rule *rule, unsigned audience)
{
    if (audience < MT_SORT_COUNT)
        return rule->observes >> audience & 1;
    return (rule->observes & MT_CLASS(COPY)) && !(rule->copy_traits & ~(audience - MT_SORT_COUNT));
}

static void begin(void *context, mt_process *process)
{
    findings *state = context;
    state->process = process;
    state->period = mt_period_new(process);
    for (size_t i = 0; i < mt_rule_count; i++) {
        if (!(mt_rules[i]->is_about_the_link && process->shared_memory) &&
            !(mt_rules[i]->needs & process->lacks))
            mt_check_begin(MT_PUSH(&state->checks), mt_rules[i], process);
    }
    for (unsigned audience = 0; audience < AUDIENCE_COUNT; audience++) {
        for (size_t i = 0; i < state->checks.count; i++) {
            mt_check *check = &state->checks.items[i];
            if (belongs_to(check->rule, audience))
                *MT_PUSH(&state->audiences[audience]) = (observer){check->rule->observe, check};
        }
    }
}

static void count_active_time(findings *state, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    state->aside_ns += state->first_ns ? state->pending_ns : 0;
    state->pending_ns = 0;
    state->last_thread = step->thread;
    state->first_ns = state->first_ns ? state->first_ns : call->start_ns;
    state->last_ns = MT_MAX(state->last_ns, MT_MAX(MT_END_NS(call), step->gpu_end_ns));
    bool makes_context =
        call->call_class == MT_CALL_CONTEXT_INIT || call->call_class == MT_CALL_RESET;
    /* With wrappers alone there is no phase, and the timing has the context in its first call. */
    double context_ns =
        call->call_class == MT_CALL_MODULE_LOAD
            ? mt_ns(step->phase_ns[MT_PHASE_CONTEXT_INIT])
            : step->measured->timing.load_ns - mt_ns(step->phase_ns[MT_PHASE_MODULE_LOAD]);
    state->aside_ns += makes_context
                           ? call->duration_ns
                           : (uint64_t)MT_MAX(context_ns, 0) + step->phase_ns[MT_PHASE_PROFILER];
}

static void count_copies(findings *state, const mt_place *place, uint64_t copies, uint64_t bytes)
{
    place_copies *sum = MT_AT(&state->copies, place->index);
    *sum = (place_copies){place, sum->copies + copies, sum->bytes + bytes};
}

static void take_step(void *context, const mt_step *step)
{
    findings *state = context;
    const mt_event *event = &step->event;
    mt_period_step(state->period, step);
    if (event->type == MT_EVENT_COVERAGE) {
        state->pending_ns += state->stopped_ns ? event->start_ns - state->stopped_ns : 0;
        state->stopped_ns = mt_stops_recording(&event->coverage) ? event->start_ns : 0;
    }
    if (!step->selected)
        return;

    if (event->type == MT_EVENT_CALL) {
        if (!state->stopped_ns)
            count_active_time(state, step);
    } else if (event->type == MT_EVENT_PHASE && !step->call && step->thread == state->last_thread) {
        state->pending_ns += event->phase.kind == MT_PHASE_PROFILER ? event->duration_ns : 0;
    } else if (event->type == MT_EVENT_TOTAL && event->total.call_class == MT_CALL_COPY) {
        const mt_place *place =
            mt_process_place(state->process, event->total.stack, event->total.api);
        count_copies(state, place, event->total.count, event->total.bytes);
    }
    unsigned audience = audience_of(state->process, step);
    const observer *member = state->audiences[audience].items;
    for (size_t left = state->audiences[audience].count; left > 0; left--, member++)
        member->observe(member->check, step);
}

static void take_transfer(void *context, const mt_transfer *transfer)
{
    count_copies(context, transfer->place, 1, transfer->bytes);
}

static void end(void *context, mt_process *process)
{
    findings *state = context;
    mt_check *checks = state->checks.items;
    size_t count = state->checks.count;
    mt_paging_conclude(process->paging);
    for (size_t i = 0; i < count; i++)
        mt_check_conclude(&checks[i]);
    double active_ns = (double)(state->last_ns - state->first_ns) - (double)state->aside_ns;
    state->selection =
        (mt_selection){.checks = checks, .check_count = count, .active_ns = MT_MAX(active_ns, 0)};
    process->outline.steady = mt_period_find(state->period, state->selection.active_ns);
    mt_period_free(state->period);
    state->failed = !mt_select(&state->selection, process, &state->error);
}

static void release(findings *part)
{
    mt_selection_release(&part->selection);
    for (size_t i = 0; i < part->checks.count; i++)
        mt_check_end(&part->checks.items[i]);
    free(part->checks.items);
    free(part->copies.items);
    for (int audience = 0; audience < AUDIENCE_COUNT; audience++)
        free(part->audiences[audience].items);
}

static void merge(void *context, void *gathered, mt_process *process)
{
    run_findings *state = context;
    findings *part = gathered;
    if (!state->ledger)
        state->ledger = mt_ledger_new();
    for (size_t i = 0; i < part->copies.count; i++) {
        const place_copies *sum = &part->copies.items[i];
        if (sum->place)
            mt_ledger_count(state->ledger, sum->place->site, sum->copies, sum->bytes);
    }
    mt_ledger_add(state->ledger, process, &part->selection);
    mt_steady_summary_add(&state->steady, process, &part->selection);
    mt_boost_summary_add(&state->boost, process, &part->selection);
    if (part->failed)
        state->error = part->error;
    state->failed |= part->failed;
    release(part);
}

static bool finish(void *context, const mt_walk_options *options, json_t *result, mt_error *error)
{
    (void)options;
    run_findings *state = context;
    if (state->ledger)
        mt_ledger_close(state->ledger, result);
    mt_steady_summary_close(&state->steady, result);
    mt_boost_summary_close(&state->boost, result);
    if (state->failed)
        *error = state->error;
    return !state->failed;
}

const mt_section mt_section_findings = {sizeof(run_findings),
                                        {NULL, begin, take_step, take_transfer, end, 0, NULL},
                                        finish,
                                        merge,
                                        sizeof(findings)};
