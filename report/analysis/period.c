#include "report/analysis/period.h"

#include "report/analysis/busy.h"
#include "report/analysis/timing.h"
#include "report/policy.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_MARKERS = 1 << 16
};

/* One call of a marker. Its time is when the call and its GPU work have both ended, so a host that
 * runs ahead does not make the steps look short. */
typedef struct {
    uint64_t at_ns;
    uint64_t ordinal;
    uint64_t number; /* among the marker's calls */
} tick;

/* Its score is the time in steps of the usual length, less a penalty for the others. */
typedef struct {
    tick first;
    tick last;
    double score_ns;
} run;

typedef struct {
    uint64_t key;
    const mt_place *place; /* NULL if its calls have no stack */
    bool is_launch;
    tick last;
    uint64_t load_ns; /* the process's, at `last` */
    uint64_t outages; /* likewise */

    /* Its steps that loaded no code, in a run or not. */
    uint64_t warm_steps;
    double warm_ns;
    double longest_warm_ns;

    /* The current run. Until it has two steps alike, it is one step that may start one. */
    tick first;
    double score_ns;
    double usual_ns; /* 0 if there is no run */
    uint64_t usual_calls;
    unsigned uneven_steps; /* in a row */
    run best;
} marker;

struct mt_period {
    const mt_process *process;
    mt_map markers;
    MT_ARRAY(marker *) recent; /* by place, which spares most calls the map */
    uint64_t load_ns;
    /* How often calls, or only launches, have gone unrecorded for a while. */
    uint64_t call_outages;
    uint64_t launch_outages;
    bool has_removed;
    MT_ARRAY(mt_coverage) changes;
    mt_busy kernels;
};

mt_period *mt_period_new(const mt_process *process)
{
    mt_period *period = mt_allocate(sizeof *period);
    period->process = process;
    return period;
}

void mt_period_free(mt_period *period)
{
    mt_map_clear(&period->markers, free);
    free(period->recent.items);
    free(period->changes.items);
    free(period->kernels.points.items);
    free(period);
}

static bool is_within(double value, double usual, double factor)
{
    return value <= factor * usual && usual <= factor * value;
}

/* A step of many calls is known by their number, even if it had to wait for its data. But a slow
 * one does not open a run, since that is what warming up looks like. */
static bool is_even(const marker *mark, double step_ns, uint64_t calls)
{
    bool is_open = mark->score_ns > 0;
    return is_within(step_ns, mark->usual_ns,
                     is_open ? MT_EVEN_STEP_FACTOR : MT_OPENING_STEP_FACTOR) ||
           (calls == mark->usual_calls && calls >= MT_MIN_TELLING_CALLS &&
            (is_open || step_ns > mark->usual_ns) &&
            is_within(step_ns, mark->usual_ns, MT_LIKE_STEP_FACTOR));
}

static void take_tick(marker *mark, tick now, bool has_loaded)
{
    double step_ns = mt_ns(now.at_ns - mark->last.at_ns);
    uint64_t calls = now.ordinal - mark->last.ordinal;
    if (!has_loaded) {
        mark->warm_steps++;
        mark->warm_ns += step_ns;
        mark->longest_warm_ns = MT_MAX(mark->longest_warm_ns, step_ns);
    }
    if (!has_loaded && mark->usual_ns > 0 && is_even(mark, step_ns, calls)) {
        mark->score_ns += step_ns + (mark->score_ns > 0 ? 0 : mark->usual_ns);
        mark->usual_ns += (step_ns - mark->usual_ns) / 4;
        mark->usual_calls = calls;
        mark->uneven_steps = 0;
        if (mark->score_ns > mark->best.score_ns)
            mark->best = (run){mark->first, now, mark->score_ns};
        return;
    }
    mark->score_ns -= MT_UNEVEN_PENALTY * MT_MAX(step_ns, mark->usual_ns);
    if (mark->score_ns <= 0 || ++mark->uneven_steps > MT_MAX_UNEVEN_STEPS) {
        mark->first = mark->last;
        mark->score_ns = 0;
        mark->usual_ns = has_loaded ? 0 : step_ns;
        mark->usual_calls = calls;
    }
}

/* NULL if there is no room for another. */
static MT_RARE marker *add_marker(mt_period *period, const mt_step *call, uint64_t key)
{
    if (period->markers.count == MAX_MARKERS)
        return NULL;
    marker *mark = mt_map_obtain(&period->markers, key, sizeof *mark);
    mark->key = key;
    mark->place = call->event.call.stack ? call->place : NULL;
    mark->is_launch = MT_LAUNCH_CLASSES >> call->sort & 1;
    mark->outages = UINT64_MAX;
    return mark;
}

static marker *marker_of(mt_period *period, const mt_step *call)
{
    uint64_t kernel = call->sort == MT_CALL_LAUNCH && call->ops ? call->ops->event.op.name : 0;
    uint64_t key = mt_key(call->event.call.stack << 32 | kernel, call->thread << 8 | call->sort);
    marker **recent = MT_AT(&period->recent, call->place->index);
    if (!*recent || (*recent)->key != key)
        *recent = mt_map_get(&period->markers, key);
    if (!*recent)
        *recent = add_marker(period, call, key);
    return *recent;
}

static void take_call(mt_period *period, const mt_step *call)
{
    const uint32_t marking =
        MT_CLASS(COPY) | MT_CLASS(PREFETCH) | MT_SYNC_CLASSES | MT_LAUNCH_CLASSES;
    if (call->measured->timing.load_ns > 0)
        period->load_ns += (uint64_t)call->measured->timing.load_ns;
    marker *mark = call->selected && marking >> call->sort & 1 ? marker_of(period, call) : NULL;
    if (!mark || mt_call_is_a_note(&call->event.call))
        return;
    uint64_t at_ns = MT_MAX(MT_END_NS(&call->event), call->timed ? call->gpu_end_ns : 0);
    tick now = {MT_MAX(at_ns, mark->last.at_ns), call->ordinal, mark->last.number + 1};
    uint64_t outages = mark->is_launch ? period->launch_outages : period->call_outages;
    if (outages == mark->outages) {
        take_tick(mark, now,
                  mt_ns(period->load_ns - mark->load_ns) >
                      MT_MAX_STEADY_LOAD_SHARE * mt_ns(now.at_ns - mark->last.at_ns));
    } else {
        mark->outages = outages;
        mark->score_ns = mark->usual_ns = 0;
    }
    mark->last = now;
    mark->load_ns = period->load_ns;
}

static MT_RARE void take_change(mt_period *period, const mt_coverage *change)
{
    bool removes = change->cause == MT_COVERAGE_REMOVED;
    bool stops = removes || mt_stops_recording(change);
    period->has_removed |= removes;
    period->call_outages += stops;
    period->launch_outages += stops || !(change->sees & MT_SEES_GPU);
    *MT_PUSH(&period->changes) = *change;
}

void mt_period_step(mt_period *period, const mt_step *step)
{
    const mt_event *event = &step->event;
    const mt_filter *filter = &period->process->filter;
    if (event->type == MT_EVENT_CALL)
        take_call(period, step);
    else if (event->type == MT_EVENT_COVERAGE)
        take_change(period, &event->coverage);
    else if (mt_step_is_timed_op(step) && event->op.kind == MT_OP_KERNEL &&
             (!filter->by_device || filter->device == event->op.device))
        mt_busy_add(&period->kernels, event->start_ns, MT_END_NS(event));
}

static uint64_t steps_of(const marker *mark)
{
    return mark->best.last.number - mark->best.first.number;
}

static double length_ns_of(const marker *mark)
{
    return mt_ns(mark->best.last.at_ns - mark->best.first.at_ns);
}

static double step_ns_of(const marker *mark)
{
    return length_ns_of(mark) / (double)steps_of(mark);
}

static double kernel_ns_of(const mt_period *period, const marker *mark)
{
    return mt_busy_between_ns(&period->kernels, mark->best.first.at_ns, mark->best.last.at_ns);
}

/* A run that much work follows, or that is a small part of the whole, may be set-up or one phase
 * among several. */
static bool is_candidate(const mt_period *period, const marker *mark, double active_ns)
{
    double after_ns = mt_ns(period->process->outline.work_end_ns) - mt_ns(mark->best.last.at_ns);
    return steps_of(mark) > 0 && length_ns_of(mark) >= MT_MIN_STEADY_SHARE * active_ns &&
           after_ns <= length_ns_of(mark);
}

/* The run holds most of the marker's calls, and the others do not show the same loop at another
 * pace, as when a second thread disturbs it for a while. One long pause is no other pace. */
static bool is_typical(const marker *mark)
{
    uint64_t steps = steps_of(mark);
    double usual_ns = (double)(mark->warm_steps - 1) * step_ns_of(mark);
    double excess_ns = mark->warm_ns - mark->longest_warm_ns - usual_ns;
    return steps >= MT_MIN_REPEATS && 2 * steps >= mark->last.number - 1 &&
           (mark->warm_steps <= steps + MT_MAX_UNEVEN_STEPS ||
            fabs(excess_ns) <= MT_MAX_OTHER_PACE_SHARE * length_ns_of(mark));
}

/* Beside a long set-up, the steps have to show that they are the work by their kernels. */
static bool is_the_main_work(const mt_period *period, const marker *mark, double active_ns)
{
    const mt_process *process = period->process;
    uint64_t from_ns = (uint64_t)MT_MAX(process->origin_ns + (int64_t)process->filter.from_ns, 0);
    double all_ns = mt_busy_between_ns(&period->kernels, from_ns, process->outline.work_end_ns);
    return 2 * length_ns_of(mark) >= active_ns ||
           (all_ns > 0 && kernel_ns_of(period, mark) >= MT_MIN_STEADY_KERNEL_SHARE * all_ns);
}

typedef MT_ARRAY(const marker *) marker_list;

static int by_step(const void *left, const void *right)
{
    const marker *a = *(const marker *const *)left;
    const marker *b = *(const marker *const *)right;
    if (step_ns_of(a) != step_ns_of(b))
        return step_ns_of(a) < step_ns_of(b) ? -1 : 1;
    return a->best.first.ordinal < b->best.first.ordinal ? -1 : 1;
}

/* The candidates that last about as long as the longest, the shortest step first. */
static marker_list list_voters(const mt_period *period, double active_ns)
{
    double longest_ns = 0;
    size_t cursor = 0;
    for (const marker *mark = NULL; (mark = mt_map_next(&period->markers, &cursor));) {
        if (is_candidate(period, mark, active_ns))
            longest_ns = MT_MAX(longest_ns, length_ns_of(mark));
    }
    marker_list voters = {0};
    cursor = 0;
    for (const marker *mark = NULL; (mark = mt_map_next(&period->markers, &cursor));) {
        if (is_candidate(period, mark, active_ns) && 2 * length_ns_of(mark) >= longest_ns)
            *MT_PUSH(&voters) = mark;
    }
    if (voters.count)
        qsort(voters.items, voters.count, sizeof(const marker *), by_step);
    return voters;
}

/* Of the largest set of markers with one step, the middle one; of equal sets, the outer loop's.
 * Launches vote, but another call stands for the step if there is one: its line is exact. */
static const marker *elect(const marker_list *voters)
{
    size_t best_from = 0;
    size_t best_to = 0;
    for (size_t from = 0, to = 0; from < voters->count; from++) {
        double limit_ns = MT_SAME_STEP_FACTOR * step_ns_of(voters->items[from]);
        while (to < voters->count && step_ns_of(voters->items[to]) <= limit_ns)
            to++;
        if (to - from >= best_to - best_from) {
            best_from = from;
            best_to = to;
        }
    }
    size_t others = 0;
    for (size_t i = best_from; i < best_to; i++)
        others += !voters->items[i]->is_launch;
    size_t left = (others ? others : best_to - best_from) / 2;
    for (size_t i = best_from; i < best_to; i++) {
        if ((!others || !voters->items[i]->is_launch) && left-- == 0)
            return voters->items[i];
    }
    return NULL;
}

static bool has_gpu_times(const mt_period *period, const run *stretch)
{
    bool has_times = false;
    for (size_t i = 0; i < period->changes.count; i++) {
        const mt_coverage *change = &period->changes.items[i];
        bool sees = change->sees & MT_SEES_GPU;
        if (change->start_ns <= stretch->first.at_ns)
            has_times = sees;
        else if (change->start_ns < stretch->last.at_ns)
            has_times &= sees;
    }
    return has_times;
}

mt_steady mt_period_find(const mt_period *period, double active_ns)
{
    marker_list voters = list_voters(period, active_ns);
    const marker *mark = elect(&voters);
    free(voters.items);
    if (!mark || !is_typical(mark) || !is_the_main_work(period, mark, active_ns))
        return (mt_steady){0};
    const run *stretch = &mark->best;
    return (mt_steady){.steps = steps_of(mark),
                       .other_steps = mark->last.number - steps_of(mark),
                       .start_ns = stretch->first.at_ns,
                       .end_ns = stretch->last.at_ns,
                       .after_ordinal = stretch->first.ordinal,
                       .last_ordinal = stretch->last.ordinal,
                       .gpu_busy = has_gpu_times(period, stretch)
                                       ? kernel_ns_of(period, mark) / length_ns_of(mark)
                                       : NAN,
                       .place = mark->place,
                       .has_removed = period->has_removed};
}
