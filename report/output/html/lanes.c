#include "report/output/html/lanes.h"

#include "report/analysis/paging.h"
#include "report/output/export/activity.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* More lanes of one kind than this would not fit a screen; the rest share one. */
    MAX_LANES = 16,
    MAX_SITE_LANES = 8192,
};

static char *lane_title(mt_lane_kind kind, uint64_t device, uint64_t id)
{
    static const char *const titles[MT_LANE_KIND_COUNT] = {[MT_LANE_OVERVIEW] = "",
                                                           [MT_LANE_HOST_TIMED] =
                                                               "Host-timed copies",
                                                           [MT_LANE_FAULTS] = "Page faults",
                                                           [MT_LANE_UNSEEN] = "Not seen",
                                                           [MT_LANE_MIGRATIONS] = "Migrations"};
    switch (kind) {
    case MT_LANE_THREAD:
        return mt_format("Thread %" PRIu64, id);
    case MT_LANE_STREAM:
        return mt_format("GPU %" PRIu64 " stream %" PRIu64, device, id);
    case MT_LANE_GAPS:
        return mt_format("GPU %" PRIu64 " gaps", device);
    case MT_LANE_MEMORY:
        return mt_format("%s", mt_kind_name(id));
    default:
        return mt_format("%s", titles[kind]);
    }
}

static mt_timeline_lane *lane_of(mt_lanes *all, mt_lane_kind kind, uint64_t device, uint64_t id)
{
    uint64_t key = id * MT_MAX_DEVICES + device;
    size_t index = 0;
    while (index < MT_MIN(all->lanes[kind].count, MAX_LANES) &&
           all->lanes[kind].items[index].key != key)
        index++;
    mt_timeline_lane *lane = MT_AT(&all->lanes[kind], index);
    if (!lane->title)
        *lane = (mt_timeline_lane){
            .key = key,
            .title = index < MAX_LANES ? lane_title(kind, device, id)
                     : kind == MT_LANE_THREAD
                         ? mt_format("Other threads")
                         : mt_format("Other %s", kind == MT_LANE_GAPS ? "gaps" : "streams"),
            .pool = kind == MT_LANE_OVERVIEW ? &all->overview : &all->detail};
    return lane;
}

static mt_series *series_of(mt_timeline_lane *lane, const char *category)
{
    for (size_t i = 0; i < lane->parts.count; i++) {
        if (lane->parts.items[i].category == category)
            return lane->parts.items[i].series;
    }
    mt_lane_part *part = MT_PUSH(&lane->parts);
    *part = (mt_lane_part){category, mt_pool_series(lane->pool)};
    return part->series;
}

static mt_series *add(mt_timeline_lane *lane, const char *category, const mt_mark *mark)
{
    mt_series *series = series_of(lane, category);
    mt_pool_add(lane->pool, series, mark);
    return series;
}

static uint64_t time_of(const mt_lanes *all, uint64_t trace_ns)
{
    return (uint64_t)MT_MAX(mt_process_time_ns(all->process, trace_ns), 0);
}

static mt_mark mark_of(const mt_lanes *all, uint64_t start_ns, uint64_t duration_ns,
                       uint64_t amount, const mt_place *place, const char *name)
{
    uint64_t from_ns = time_of(all, start_ns);
    return (mt_mark){from_ns,     from_ns + duration_ns,
                     duration_ns, 1,
                     amount,      place ? mt_place_label(all->process, place) : NULL,
                     name};
}

static mt_series *add_to_overview(mt_lanes *all, const char *category, mt_mark mark)
{
    mark.site = mark.name = NULL;
    return all->overview.budget ? add(lane_of(all, MT_LANE_OVERVIEW, 0, 0), category, &mark) : NULL;
}

/* Which sites will have findings is not known until the end, so each gets a lane. */
static void add_to_site(mt_lanes *all, const mt_place *place, const char *category,
                        const mt_mark *mark)
{
    if (place->index >= MAX_SITE_LANES)
        return;
    mt_timeline_lane *lane = MT_AT(&all->lanes[MT_LANE_SITE], place->index);
    lane->place = *place;
    lane->pool = &all->sites;
    add(lane, category, mark);
}

/* By what took most of the call's time: a copy that only waited for a kernel is not a slow copy. */
static const char *call_category(const mt_step *step)
{
    uint64_t call_class = step->event.call.call_class;
    double half_ns = (double)step->event.duration_ns / 2;
    if (step->measured->wait_ns > half_ns)
        call_class = MT_CALL_SYNC_DEVICE;
    else if (step->measured->timing.load_ns > half_ns)
        call_class = MT_CALL_MODULE_LOAD;
    switch (call_class) {
    case MT_CALL_COPY:
    case MT_CALL_PREFETCH:
        return "copy call";
    case MT_CALL_LAUNCH:
    case MT_CALL_GRAPH_LAUNCH:
        return "launch";
    case MT_CALL_SYNC_DEVICE:
    case MT_CALL_SYNC_STREAM:
    case MT_CALL_SYNC_EVENT:
        return "waiting";
    case MT_CALL_MODULE_LOAD:
    case MT_CALL_CONTEXT_INIT:
    case MT_CALL_RESET:
        return "set-up";
    default:
        return mt_is_allocation_class(call_class) ? "allocate or free" : "other call";
    }
}

static void add_call(mt_lanes *all, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    mt_mark mark = mark_of(all, call->start_ns, call->duration_ns, call->bytes, step->place,
                           mt_trace_string(all->process->trace, call->api));
    add(lane_of(all, MT_LANE_THREAD, 0, call->thread), call_category(step), &mark);
    add_to_site(all, step->owner, "call", &mark);
    if (call->call_class == MT_CALL_COPY || mt_is_allocation_class(call->call_class))
        all->memory_call_ns +=
            (double)call->duration_ns - step->measured->wait_ns - step->measured->timing.load_ns;
}

static void add_work(mt_lanes *all, const mt_step *step)
{
    const mt_op *op = &step->event.op;
    const char *category = op->kind == MT_OP_KERNEL ? "kernel" : "memset";
    mt_mark mark = mark_of(all, op->start_ns, op->duration_ns, op->bytes,
                           step->call ? step->call->place : NULL, mt_work_name(all->process, op));
    add(lane_of(all, MT_LANE_STREAM, op->device, op->stream), category, &mark);
    add_to_overview(all, category, mark);
}

/* The line that faulted on the CPU, or the cause of a migration. NULL if it is not known. */
static const char *paging_detail(const mt_process *process, const mt_paging *event)
{
    if (event->kind == MT_PAGING_CPU_FAULT && event->stack)
        return mt_sites_of_instruction(process->sites, process->trace, event->stack)->label;
    return event->cause ? mt_migration_cause_name(event->cause) : NULL;
}

/* The mark's site is that of the allocation. */
static void add_paging(mt_lanes *all, const mt_paging *event)
{
    bool migrates = event->kind >= MT_PAGING_H2D && event->kind <= MT_PAGING_D2D;
    const mt_place *place = mt_paging_place_at(all->process->paging, event->address);
    mt_mark mark = mark_of(all, event->start_ns, event->duration_ns, migrates ? event->bytes : 0,
                           place, paging_detail(all->process, event));
    add(lane_of(all, migrates ? MT_LANE_MIGRATIONS : MT_LANE_FAULTS, 0, 0),
        mt_paging_name(event->kind), &mark);
    if (place)
        add_to_site(all, place, mt_paging_name(event->kind), &mark);
}

/* Ends the stretch in which a kind of memory stayed at one level. */
static void change_level(mt_lanes *all, int kind, uint64_t at_ns)
{
    mt_mark *level = &all->levels[kind];
    if (level->amount) {
        mt_timeline_lane *lane = lane_of(all, MT_LANE_MEMORY, 0, kind);
        series_of(lane, mt_kind_name(kind))->is_level = true;
        level->end_ns = MT_MAX(at_ns, level->start_ns);
        level->busy_ns = level->end_ns - level->start_ns;
        add(lane, mt_kind_name(kind), level);
    }
    *level = (mt_mark){.start_ns = at_ns, .count = 1, .amount = all->in_use.bytes[kind]};
}

static void end_coverage(mt_lanes *all, uint64_t at_ns)
{
    const char *lack = mt_blind_spot_name(&all->coverage);
    uint64_t from_ns = all->coverage.start_ns;
    if (!lack || at_ns <= from_ns)
        return;
    mt_mark mark = mark_of(all, from_ns, at_ns - from_ns, 0, NULL, NULL);
    add(lane_of(all, MT_LANE_UNSEEN, 0, 0), lack, &mark);
}

void mt_lanes_step(mt_lanes *lanes, const mt_step *step)
{
    const mt_event *event = &step->event;
    if (mt_in_use_step(&lanes->in_use, step)) {
        for (int kind = 0; kind < MT_KIND_COUNT; kind++) {
            if (lanes->in_use.changed & 1U << kind)
                change_level(lanes, kind, time_of(lanes, event->start_ns));
        }
    }
    if (mt_is_shown_call(step)) {
        add_call(lanes, step);
    } else if (mt_is_shown_work(step)) {
        add_work(lanes, step);
    } else if (event->type == MT_EVENT_PAGING && step->selected) {
        add_paging(lanes, &event->paging);
    } else if (event->type == MT_EVENT_COVERAGE) {
        end_coverage(lanes, event->start_ns);
        lanes->coverage = event->coverage;
    }
}

/* The side that decides how fast a copy can be. */
static const char *copy_category(const mt_transfer *transfer)
{
    static const mt_kind slowest_first[] = {MT_KIND_PAGEABLE, MT_KIND_MANAGED, MT_KIND_PINNED,
                                            MT_KIND_UNKNOWN};
    for (size_t i = 0; i < MT_COUNT_OF(slowest_first); i++) {
        if (transfer->src_kind == slowest_first[i] || transfer->dst_kind == slowest_first[i])
            return mt_kind_name(slowest_first[i]);
    }
    return mt_kind_name(MT_KIND_DEVICE);
}

/* The items of a batch that share an operation share its mark. */
static void add_to_batch(const mt_series *series, uint64_t bytes)
{
    if (!series)
        return;
    mt_mark *mark = &series->marks.items[series->marks.count - 1];
    mark->count++;
    mark->amount += bytes;
}

void mt_lanes_transfer(mt_lanes *lanes, const mt_transfer *transfer)
{
    if (transfer->repeats_op) {
        add_to_batch(lanes->last_copy, transfer->bytes);
        add_to_batch(lanes->last_overview_copy, transfer->bytes);
        return;
    }
    const mt_gap *gap = transfer->gap;
    if (gap->total_ns) {
        mt_gap_cause cause = mt_gap_main_cause(gap);
        mt_mark mark = mark_of(lanes, transfer->start_ns - gap->total_ns, gap->total_ns,
                               gap->shares_ns[cause], transfer->place, NULL);
        add(lane_of(lanes, MT_LANE_GAPS, transfer->device, 0), mt_gap_cause_names[cause], &mark);
    }
    uint64_t duration_ns = transfer->duration_ns;
    if (transfer->timing == MT_NOT_TIMED && transfer->call &&
        mt_step_is_call(transfer->call, MT_CALL_COPY))
        duration_ns = transfer->call->event.call.duration_ns;
    mt_mark mark = mark_of(lanes, transfer->start_ns, duration_ns, transfer->bytes, transfer->place,
                           mt_direction_name(transfer->direction));
    lanes->last_copy = add(transfer->timing == MT_TIMED_ON_GPU
                               ? lane_of(lanes, MT_LANE_STREAM, transfer->device, transfer->stream)
                               : lane_of(lanes, MT_LANE_HOST_TIMED, 0, 0),
                           copy_category(transfer), &mark);
    lanes->last_overview_copy = add_to_overview(lanes, copy_category(transfer), mark);
}

mt_lanes *mt_lanes_new(const mt_process *process, mt_lane_budgets budgets)
{
    mt_lanes *lanes = mt_allocate(sizeof *lanes);
    lanes->process = process;
    lanes->overview.budget = budgets.overview;
    lanes->sites.budget = budgets.sites;
    lanes->detail.budget = budgets.detail;
    mt_in_use_begin(&lanes->in_use, process);
    return lanes;
}

void mt_lanes_end(mt_lanes *lanes)
{
    uint64_t last_ns = lanes->process->trace->last_ns;
    for (int kind = 0; kind < MT_KIND_COUNT; kind++)
        change_level(lanes, kind, time_of(lanes, last_ns));
    end_coverage(lanes, last_ns);
    mt_in_use_end(&lanes->in_use);
    lanes->process = NULL;
}

static void drop_lanes(mt_lanes *all, int kind)
{
    for (size_t i = 0; i < all->lanes[kind].count; i++) {
        free(all->lanes[kind].items[i].title);
        free(all->lanes[kind].items[i].parts.items);
    }
    free(all->lanes[kind].items);
    all->lanes[kind].items = NULL;
    all->lanes[kind].count = 0;
}

void mt_lanes_drop_detail(mt_lanes *lanes)
{
    for (int kind = MT_LANE_OVERVIEW + 1; kind < MT_LANE_KIND_COUNT; kind++)
        drop_lanes(lanes, kind);
    mt_pool_release(&lanes->sites);
    mt_pool_release(&lanes->detail);
}

void mt_lanes_free(mt_lanes *lanes)
{
    mt_lanes_drop_detail(lanes);
    drop_lanes(lanes, MT_LANE_OVERVIEW);
    mt_pool_release(&lanes->overview);
    free(lanes);
}
