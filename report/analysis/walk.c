#include "report/analysis/walk.h"

#include "report/analysis/graphs.h"
#include "report/analysis/meter.h"
#include "report/analysis/waits.h"
#include "report/load/join.h"

#include <stdlib.h>

enum {
    /* How long a visitor may get bulk steps after it has stopped needing them. */
    REVIEW_STEPS = 1024
};

typedef MT_ARRAY(mt_visitor) visitor_list;

typedef struct {
    mt_process *process;
    const mt_visitor *visitors;
    size_t visitor_count;
    uint32_t *skips; /* by visitor: what it goes without at present */
    visitor_list step_takers[MT_SORT_COUNT];
    visitor_list transfer_takers;
    mt_gaps *gaps;
    uint64_t call_count; /* so far */
} walk;

/* Not MT_RARE: the compiler would take all that follows its first call for rare too. */
static __attribute__((noinline)) void list_step_takers(walk *pass)
{
    for (unsigned sort = 0; sort < MT_SORT_COUNT; sort++) {
        pass->step_takers[sort].count = 0;
        for (size_t i = 0; i < pass->visitor_count; i++) {
            if (pass->visitors[i].step && !(pass->skips[i] >> sort & 1))
                *MT_PUSH(&pass->step_takers[sort]) = pass->visitors[i];
        }
    }
}

/* Says whether any visitor's needs have changed. */
static bool review_needs(walk *pass)
{
    bool changed = false;
    for (size_t i = 0; i < pass->visitor_count; i++) {
        const mt_visitor *visitor = &pass->visitors[i];
        bool skips_bulk = visitor->needs_bulk && !visitor->needs_bulk(visitor->context);
        uint32_t skips = visitor->skips | (skips_bulk ? MT_BULK : 0);
        changed |= skips != pass->skips[i];
        pass->skips[i] = skips;
    }
    return changed;
}

static void visit_step(const walk *pass, const mt_step *step)
{
    const mt_visitor *taker = pass->step_takers[step->sort].items;
    for (size_t left = pass->step_takers[step->sort].count; left > 0; left--, taker++)
        taker->step(taker->context, step);
}

static void visit_transfer(const walk *pass, const mt_step *step, const mt_transfer *transfer)
{
    const mt_visitor *taker = pass->transfer_takers.items;
    for (size_t left = step->selected ? pass->transfer_takers.count : 0; left > 0; left--, taker++)
        taker->transfer(taker->context, transfer);
}

static const mt_measured unmeasured;
static const mt_gap no_gap;
static const mt_gap empty_gap = {.exists = true};

static void visit_item(const walk *pass, const mt_step *step, mt_transfer *transfer,
                       const mt_part *item)
{
    transfer->bytes = item->bytes;
    transfer->src = item->src;
    transfer->dst = item->dst;
    if (item->direction) {
        transfer->direction = item->direction;
        transfer->src_kind = item->src_kind;
        transfer->dst_kind = item->dst_kind;
    }
    visit_transfer(pass, step, transfer);
    transfer->repeats_op = true;
    transfer->gap = transfer->timing == MT_NOT_TIMED ? &no_gap : &empty_gap;
}

static void describe_call(mt_transfer *transfer, const mt_call *call)
{
    transfer->bytes = call->bytes;
    transfer->direction = call->direction;
    transfer->src_kind = call->src_kind;
    transfer->dst_kind = call->dst_kind;
    transfer->src = call->src;
    transfer->dst = call->dst;
}

static void find_gap(const walk *pass, mt_transfer *transfer)
{
    transfer->gap = transfer->timing == MT_NOT_TIMED
                        ? &no_gap
                        : mt_gaps_transfer(pass->gaps, transfer->call, transfer->device,
                                           transfer->start_ns, MT_END_NS(transfer));
}

/* The copies of a call that no operation stands for. */
static void transfers_of_call(const walk *pass, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    bool is_batch = call->flags & MT_FLAG_BATCH;
    if (!mt_step_is_call(step, MT_CALL_COPY) || call->bytes == 0 || (step->timed && !is_batch))
        return;
    bool on_host = step->host_timed && !step->timed;
    mt_transfer transfer = {.call = step,
                            .measured = step->measured,
                            .place = step->place,
                            .timing = on_host ? MT_TIMED_ON_HOST : MT_NOT_TIMED,
                            .start_ns = call->start_ns,
                            .duration_ns = on_host ? call->duration_ns : 0,
                            .device = call->device};
    describe_call(&transfer, call);
    find_gap(pass, &transfer);
    if (!is_batch)
        visit_transfer(pass, step, &transfer);
    for (const mt_step *part = is_batch ? step->parts : NULL; part; part = part->next) {
        if (!part->moved_by && part->event.part.bytes)
            visit_item(pass, step, &transfer, &part->event.part);
    }
}

static void transfers_of_op(const walk *pass, const mt_step *step)
{
    const mt_op *op = &step->event.op;
    const mt_step *call = step->call;
    bool timed = mt_step_is_timed_op(step);
    bool has_begun = call && call->ordinal < pass->call_count;
    /* With any field left out, GCC clears them all first, which is slow. */
    mt_transfer transfer = {.call = call,
                            .measured = has_begun ? call->measured : &unmeasured,
                            .place = call ? call->place : mt_process_place(pass->process, 0, 0),
                            .timing = timed ? MT_TIMED_ON_GPU : MT_NOT_TIMED,
                            .start_ns = op->start_ns,
                            .duration_ns = timed ? op->duration_ns : 0,
                            .bytes = op->bytes,
                            .direction = op->direction,
                            .src_kind = op->src_kind,
                            .dst_kind = op->dst_kind,
                            .device = op->device,
                            .has_stream = true,
                            .stream = op->stream,
                            .repeats_op = false,
                            .src = 0,
                            .dst = 0,
                            .gap = &no_gap};
    if (call && call->sort == MT_CALL_GRAPH_LAUNCH)
        transfer.place = mt_graphs_place(pass->process->graphs, call, op);
    bool of_copy_call = call && mt_step_is_call(call, MT_CALL_COPY);
    bool of_batch = of_copy_call && (call->event.call.flags & MT_FLAG_BATCH);
    if (of_copy_call && !of_batch) {
        /* However many operations the driver made of it, a call is one copy. */
        const mt_step *first = call->ops;
        while (first && !mt_step_is_timed_op(first))
            first = first->next;
        if (first != step)
            return;
        describe_call(&transfer, &call->event.call);
        transfer.duration_ns = call->gpu_end_ns - op->start_ns;
    } else if (op->kind != MT_OP_COPY) {
        return;
    }
    find_gap(pass, &transfer);
    if (!of_batch && !step->counted)
        visit_transfer(pass, step, &transfer);
    for (const mt_step *part = step->moved; part; part = part->next_moved)
        visit_item(pass, step, &transfer, &part->event.part);
}

static void note_coverage(mt_outline *outline, const mt_coverage *change)
{
    outline->has_skipped |=
        change->cause == MT_COVERAGE_SAMPLING || change->cause == MT_COVERAGE_REMOVED;
    outline->has_untimed |= outline->has_skipped || change->sees == 0;
}

static void extend_outline(mt_outline *outline, const mt_step *step)
{
    const mt_event *event = &step->event;
    outline->sorts |= 1U << step->sort;
    if (step->sort == MT_CALL_COPY) {
        outline->has_untimed |= !step->timed;
        outline->has_hashes |= step->hash != 0;
        outline->copies += step->selected;
    }
    outline->launches += MT_LAUNCH_CLASSES >> step->sort & 1;
    if (event->type == MT_EVENT_CALL && step->selected)
        outline->work_end_ns =
            MT_MAX(outline->work_end_ns, MT_MAX(MT_END_NS(event), step->gpu_end_ns));
    else if (event->type == MT_EVENT_COVERAGE)
        note_coverage(outline, &event->coverage);
}

/* It needs nothing from the visitors, so the reading thread can take it over. */
static MT_HOT_LOOP void measure_steps(void *meter, mt_step *const *steps, size_t count)
{
    mt_moment op_end = {0};
    for (size_t i = 0; i < count; i++) {
        mt_meter_measure(meter, steps[i]);
        if (steps[i]->event.type == MT_EVENT_CALL)
            mt_meter_advance(meter, steps[i], &op_end, steps[i]->measured->timing.has_op);
    }
}

static MT_HOT_LOOP void take_steps(walk *pass, mt_join *join)
{
    mt_process *process = pass->process;
    uint64_t bulk_count = 0;
    for (mt_step *step = NULL; (step = mt_join_next(join));) {
        extend_outline(&process->outline, step);
        if (step->sort == MT_SORT_OTHER_CALL)
            mt_graphs_note(process->graphs, step);
        mt_gaps_step(pass->gaps, step);
        visit_step(pass, step);
        if (step->event.type == MT_EVENT_CALL) {
            pass->call_count++;
            mt_waits_call(process->waits, step);
            transfers_of_call(pass, step);
        } else if (step->event.type == MT_EVENT_OP) {
            transfers_of_op(pass, step);
        }
        bool is_due = !(MT_BULK >> step->sort & 1) || ++bulk_count % REVIEW_STEPS == 0;
        if (is_due && review_needs(pass))
            list_step_takers(pass);
    }
}

static void visit_all(mt_process *process, mt_join *join, const mt_visitor *visitors,
                      size_t visitor_count)
{
    walk pass = {process, visitors, visitor_count, mt_allocate(visitor_count * sizeof *pass.skips),
                 .gaps = mt_gaps_new()};
    process->was_walked = true;
    process->waits = mt_waits_new();
    process->graphs = mt_graphs_new();
    for (size_t i = 0; i < visitor_count; i++) {
        if (visitors[i].begin)
            visitors[i].begin(visitors[i].context, process);
        if (visitors[i].transfer)
            *MT_PUSH(&pass.transfer_takers) = visitors[i];
    }
    review_needs(&pass);
    list_step_takers(&pass);
    take_steps(&pass, join);
    for (size_t i = 0; i < visitor_count; i++) {
        if (visitors[i].end)
            visitors[i].end(visitors[i].context, process);
    }
    for (int sort = 0; sort < MT_SORT_COUNT; sort++)
        free(pass.step_takers[sort].items);
    free(pass.transfer_takers.items);
    free(pass.skips);
    mt_gaps_free(pass.gaps);
    mt_waits_free(process->waits);
    mt_graphs_free(process->graphs);
}

bool mt_walk_process(mt_process *process, const mt_visitor *visitors, size_t visitor_count,
                     mt_error *error)
{
    mt_order *order = mt_order_new(process->trace->header.start_ns, 0);
    mt_meter *meter = mt_meter_new(process, order);
    mt_join *join = mt_join_open(process, 0, &(mt_preparer){meter, measure_steps}, error);
    if (join)
        visit_all(process, join, visitors, visitor_count);
    bool ok = join && mt_join_close(join, error);
    mt_meter_free(meter);
    mt_order_free(order);
    return ok;
}
