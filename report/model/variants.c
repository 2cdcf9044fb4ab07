#include "report/model/variants.h"

#include "report/analysis/graphs.h"
#include "report/analysis/paging.h"

#include <stdlib.h>

enum {
    CHOICES_AT_ONCE = 8 /* divides MT_MAX_VARIANTS */
};

void mt_variants_begin(mt_variants *variants, const mt_process *process,
                       const mt_subject_source *source)
{
    uint32_t sorts = process->outline.sorts;
    unsigned kinds =
        source->hidden_kinds | 1U << MT_COST_COPY | 1U << MT_COST_ALLOCATION | 1U << MT_COST_WAIT;
    kinds |= sorts & (MT_EVENTS(PAGING) | MT_CLASS(PREFETCH)) ? 1U << MT_COST_PAGING : 0;
    kinds |= sorts & MT_CLASS(GRAPH_LAUNCH) ? 1U << MT_COST_GRAPH : 0;
    *variants = (mt_variants){process, source, .launches_left = process->outline.launches};
    for (mt_cost_kind kind = 0; kind < MT_COST_COUNT; kind++) {
        if (kinds >> kind & 1)
            variants->kinds[variants->kind_count++] = kind;
    }
}

void mt_variants_end(mt_variants *variants)
{
    free(variants->subjects.items);
    free(variants->timings.items);
}

/* The kind of memory work that the whole call is; MT_COST_COUNT if it is none. */
static mt_cost_kind kind_of(const mt_step *step)
{
    const mt_call *call = &step->event.call;
    /* A memset of device memory is work like a kernel's, but one of host memory crosses the link.
     */
    if (step->sort == MT_CALL_COPY ||
        (step->sort == MT_CALL_MEMSET && call->dst_kind == MT_KIND_PINNED))
        return MT_COST_COPY;
    if (mt_is_allocation_class(call->call_class) && !(call->flags & MT_FLAG_CARRIED))
        return MT_COST_ALLOCATION;
    if (step->measured->completes_copy)
        return MT_COST_WAIT;
    return step->sort == MT_CALL_PREFETCH ? MT_COST_PAGING : MT_COST_COUNT;
}

/* A new timing like the one at `from`, for the caller to change. Returns its index. */
static uint32_t branch(mt_variants *variants, uint32_t from)
{
    if (variants->timings.count == variants->timings.capacity)
        variants->timings.items = mt_grow(variants->timings.items, variants->timings.count,
                                          &variants->timings.capacity, sizeof(mt_timing));
    variants->timings.items[variants->timings.count] = variants->timings.items[from];
    return (uint32_t)variants->timings.count++;
}

/* The state of making one call free. */
typedef struct {
    mt_variants *variants;
    const mt_step *call;
    bool is_replayed;
    bool keeps_waiting;
    uint32_t previous;
    uint32_t current;
} freeing;

static mt_timing *begin_change(freeing *state)
{
    state->previous = state->current;
    state->current = branch(state->variants, state->current);
    return &state->variants->timings.items[state->current];
}

static void end_change(const freeing *state, const mt_place *place, mt_cost_kind kind)
{
    const mt_timing *timings = state->variants->timings.items;
    if (state->is_replayed)
        mt_accounts_enter_cost(state->variants->accounts, place, kind, state->call,
                               &timings[state->previous], &timings[state->current]);
}

/* A stall's cost goes to the place that allocated the memory, not to the call that it held up. */
static void free_stalls(freeing *state)
{
    size_t count = 0;
    const mt_stall *stalls =
        mt_paging_stalls(state->variants->process->paging, state->call, &count);
    for (size_t i = 0; i < count; i++) {
        mt_stall_shorten(&stalls[i], begin_change(state), stalls[i].untraced_ns);
        end_change(state, stalls[i].owner->place, MT_COST_PAGING);
    }
}

static void free_hidden_work(freeing *state, mt_cost_kind kind)
{
    const mt_subject_list *subjects = &state->variants->subjects;
    for (size_t i = 0; i < subjects->count; i++) {
        const mt_subject *subject = subjects->items[i];
        if (subject->hidden.edit && subject->hidden_kind == kind) {
            subject->hidden.edit(&subject->hidden, state->call, begin_change(state));
            end_change(state, subject->place, kind);
        }
    }
}

static void free_kind(freeing *state, mt_cost_kind kind, mt_cost_kind own_kind)
{
    const mt_step *call = state->call;
    bool ends_wait = kind == MT_COST_WAIT && call->measured->timing.waits &&
                     (own_kind != MT_COST_COUNT || call->sort == MT_CALL_MEMSET);
    if (kind == own_kind || ends_wait) {
        mt_timing *timing = begin_change(state);
        if (kind == own_kind)
            mt_timing_drop(timing);
        if (ends_wait) {
            timing->blocks = false;
            timing->waits = state->keeps_waiting;
        }
        end_change(state, call->owner, kind);
    } else if (call->sort == MT_CALL_GRAPH_LAUNCH &&
               (kind == MT_COST_COPY || kind == MT_COST_GRAPH)) {
        mt_graph_copying copying = mt_graph_copying_of(state->variants->process, call);
        mt_graph_shorten(begin_change(state),
                         kind == MT_COST_COPY ? copying.transfers : copying.staging);
        end_change(state, copying.place, kind);
    }
    if (kind == MT_COST_PAGING)
        free_stalls(state);
    if (state->variants->source->hidden_kinds >> kind & 1)
        free_hidden_work(state, kind);
}

/* Applies a change in all of its variants. Those that shared a timing go on sharing one. */
static void apply(mt_variants *variants, mt_change *change, const mt_step *call, bool is_replayed)
{
    change->was_replayed |= is_replayed;
    change->saw_host_times |= call->host_timed;
    for (uint64_t left = change->variants; left;) {
        uint32_t from = variants->choices[__builtin_ctzll(left)];
        uint32_t to = branch(variants, from);
        change->lacks_reference |= !change->edit(change, call, &variants->timings.items[to]);
        for (uint64_t rest = left; rest; rest &= rest - 1) {
            int variant = __builtin_ctzll(rest);
            if (variants->choices[variant] == from) {
                variants->choices[variant] = to;
                left &= ~(UINT64_C(1) << variant);
            }
        }
    }
}

static void apply_subject(mt_variants *variants, mt_subject *subject, const mt_step *call,
                          bool is_replayed, bool is_memory_call)
{
    if (is_memory_call && !subject->hidden.is_about_loading) {
        for (uint64_t left = subject->hidden.variants; left; left &= left - 1)
            variants->choices[__builtin_ctzll(left)] = variants->choices[variants->kind_count];
    } else if (subject->hidden.edit) {
        apply(variants, &subject->hidden, call, is_replayed);
    }
    for (size_t i = 0; i < subject->change_count; i++) {
        if (subject->changes[i].variants)
            apply(variants, &subject->changes[i], call, is_replayed);
    }
}

/* The wait for the last kernel leaves the GPU no work to be late with, so no variant ends it. */
static bool is_last_drain(mt_variants *variants, const mt_step *call)
{
    variants->launches_left -= MT_LAUNCH_CLASSES >> call->sort & 1;
    bool is_last = variants->launches_left == 0 && variants->process->outline.launches &&
                   !variants->has_drained && call->measured->timing.waits;
    variants->has_drained |= is_last;
    return is_last;
}

/* How much of a stretch that ends at `end_ns` lies before the end of the window, at 0. */
static double inside_ns(double end_ns, double length_ns)
{
    return MT_MAX(length_ns - MT_MAX(end_ns, 0), 0);
}

/* The window that the user asked for may end during a call, or before its operation has run. What
 * comes later stays as it was, the call's wait included. Of the part inside, each variant takes off
 * the share that it would take off the whole call. */
static MT_RARE void cut_at_window_end(mt_variants *variants, const mt_step *call)
{
    const mt_process *process = variants->process;
    const mt_timing *base = variants->timings.items;
    double to_ns = (double)process->filter.to_ns + (double)process->origin_ns;
    double start_ns = mt_ns(call->event.start_ns) - to_ns;
    double end_ns = mt_ns(MT_END_NS(&call->event)) - to_ns;
    double op_end_ns = call->timed    ? mt_ns(call->gpu_end_ns) - to_ns
                       : base->has_op ? start_ns + base->gpu_ns
                                      : end_ns;
    if (end_ns <= 0 && op_end_ns <= 0)
        return;
    double op_start_ns = op_end_ns - base->gpu_ns;
    double busy_ns = mt_timing_busy_ns(base);
    for (size_t i = 1; i < variants->timings.count; i++) {
        mt_timing *timing = &variants->timings.items[i];
        double share = busy_ns > 0 ? 1 - mt_timing_busy_ns(timing) / busy_ns : 0;
        mt_timing cut = *base;
        cut.before_ns = timing->before_ns;
        cut.load_ns = timing->load_ns;
        cut.own_ns -= share * inside_ns(end_ns, base->own_ns);
        cut.latency_ns -= share * inside_ns(op_start_ns, base->latency_ns);
        cut.turnaround_ns -= share * inside_ns(op_start_ns, base->turnaround_ns);
        cut.gpu_ns -= share * inside_ns(op_end_ns, base->gpu_ns);
        cut.return_ns -= share * inside_ns(end_ns, base->return_ns);
        *timing = cut;
    }
}

void mt_variants_of_call(mt_variants *variants, const mt_step *call, bool is_replayed)
{
    *MT_AT(&variants->timings, 0) = call->measured->timing;
    variants->timings.count = 1;
    for (size_t i = 0; i < variants->count; i += CHOICES_AT_ONCE)
        __builtin_memset(&variants->choices[i], 0, CHOICES_AT_ONCE * sizeof *variants->choices);
    bool keeps_waiting = is_last_drain(variants, call);
    if (!call->selected)
        return;

    variants->subjects.count = 0;
    variants->source->find(variants->source->context, call, &variants->subjects);
    mt_cost_kind own_kind = kind_of(call);
    /* Most calls have no part in most kinds. */
    unsigned concerned = call->sort == MT_CALL_GRAPH_LAUNCH
                             ? ~0U
                             : 1U << own_kind | 1U << MT_COST_PAGING |
                                   variants->source->hidden_kinds |
                                   (unsigned)call->measured->timing.waits << MT_COST_WAIT;
    freeing state = {variants, call, is_replayed, keeps_waiting, 0, 0};
    for (size_t i = 0; i < variants->kind_count; i++) {
        if (concerned >> variants->kinds[i] & 1)
            free_kind(&state, variants->kinds[i], own_kind);
        variants->choices[1 + i] = state.current;
    }
    for (size_t i = 0; i < variants->subjects.count; i++)
        apply_subject(variants, variants->subjects.items[i], call, is_replayed,
                      own_kind != MT_COST_COUNT || call->sort == MT_CALL_MEMSET);
    for (size_t i = 0; keeps_waiting && i < variants->timings.count; i++)
        variants->timings.items[i].waits = true;
    if (variants->process->filter.to_ns)
        cut_at_window_end(variants, call);
    if (variants->process->outline.has_skipped && variants->timings.count > 1)
        mt_accounts_enter_variants(variants->accounts, call, is_replayed, own_kind,
                                   &variants->subjects, variants->timings.items, variants->choices);
}
