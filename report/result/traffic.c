/* Transfers by direction and memory kind, each class beside what the reference attains. */
#include "report/analysis/timing.h"
#include "report/result/result.h"
#include "report/result/values.h"

#include <math.h>
#include <stdlib.h>

enum {
    SIZE_BUCKETS = 64, /* one for each power of two */
    CLASS_COUNT = MT_DIR_COUNT * MT_KIND_COUNT * MT_KIND_COUNT,
};

typedef struct {
    uint64_t count;
    uint64_t bytes;
    /* Of the copies with times. */
    uint64_t timed_count;
    double timed_bytes;
    double busy_ns;
    double gpu_ns;
    double attainable_ns;
} traffic;

typedef struct {
    traffic all;
    traffic by_size[SIZE_BUCKETS];
    /* Loops repeat a size, so the last look-up is kept. */
    bool has_last;
    uint64_t last_bytes;
    double last_attainable_ns;
} transfer_class;

typedef struct {
    const mt_process *process;
    transfer_class *classes[CLASS_COUNT]; /* by direction, source and destination */
} section_state;

static void begin(void *context, mt_process *process)
{
    section_state *state = context;
    state->process = process;
}

static transfer_class *class_at(section_state *state, size_t index)
{
    if (!state->classes[index])
        state->classes[index] = mt_allocate(sizeof(transfer_class));
    return state->classes[index];
}

static transfer_class *class_of(section_state *state, uint64_t direction, uint64_t src_kind,
                                uint64_t dst_kind)
{
    return class_at(state, (direction * MT_KIND_COUNT + src_kind) * MT_KIND_COUNT + dst_kind);
}

/* The best that a copy of this size does on this machine: queued, and from pinned memory. */
static double attainable_ns_of(const mt_reference *reference, uint64_t direction, uint64_t bytes)
{
    static const mt_curve curves[MT_DIR_COUNT] = {[MT_DIR_H2D] = MT_CURVE_H2D_PINNED_ASYNC,
                                                  [MT_DIR_D2H] = MT_CURVE_D2H_PINNED_ASYNC,
                                                  [MT_DIR_D2D] = MT_CURVE_D2D,
                                                  [MT_DIR_H2H] = MT_CURVE_HOST_COPY,
                                                  [MT_DIR_P2P] = MT_CURVE_PEER_DIRECT};
    return reference && direction ? mt_reference_ns(reference, curves[direction], bytes) : NAN;
}

static void add(traffic *sum, const traffic *part)
{
    sum->count += part->count;
    sum->bytes += part->bytes;
    sum->timed_count += part->timed_count;
    sum->timed_bytes += part->timed_bytes;
    sum->busy_ns += part->busy_ns;
    sum->gpu_ns += part->gpu_ns;
    sum->attainable_ns += part->attainable_ns;
}

static void take_transfer(void *context, const mt_transfer *transfer)
{
    section_state *state = context;
    transfer_class *group =
        class_of(state, transfer->direction, transfer->src_kind, transfer->dst_kind);
    const mt_step *call = transfer->call;
    bool is_own_call =
        call && mt_step_is_call(call, MT_CALL_COPY) && !(call->event.call.flags & MT_FLAG_BATCH);
    /* An async call's host time says nothing about its copy, nor does one with an unseen wait. */
    bool has_time =
        transfer->timing == MT_TIMED_ON_GPU ||
        (transfer->timing == MT_TIMED_ON_HOST && is_own_call && transfer->measured->wait_ns == 0 &&
         !(call->event.call.flags & MT_FLAG_ASYNC) && mt_crosses_link(transfer->direction));
    traffic one = {.count = 1, .bytes = transfer->bytes};
    if (has_time) {
        /* A batch is held against one copy of all its bytes, and its items share both times. */
        bool is_item = !is_own_call && call && mt_step_is_call(call, MT_CALL_COPY);
        uint64_t bytes = MT_MAX(is_item ? call->event.call.bytes : 0, transfer->bytes);
        double share = is_item && bytes ? (double)transfer->bytes / (double)bytes : 1;
        if (group->last_bytes != bytes || !group->has_last)
            group->last_attainable_ns =
                attainable_ns_of(state->process->reference, transfer->direction, bytes);
        group->last_bytes = bytes;
        group->has_last = true;
        double duration_ns = transfer->repeats_op ? 0 : (double)transfer->duration_ns;
        double call_ns =
            is_own_call || is_item ? mt_timing_busy_ns(&transfer->measured->timing) : 0;
        one.timed_count = 1;
        one.timed_bytes = (double)transfer->bytes;
        one.gpu_ns = transfer->timing == MT_TIMED_ON_GPU ? duration_ns : NAN;
        one.busy_ns = call_ns > 0 ? share * call_ns : duration_ns;
        one.attainable_ns = share * group->last_attainable_ns;
    }
    add(&group->all, &one);
    add(&group->by_size[63 - __builtin_clzll(transfer->bytes | 1)], &one);
}

static void take_step(void *context, const mt_step *step)
{
    const mt_total *total = &step->event.total;
    if (step->event.type == MT_EVENT_TOTAL && step->selected && total->call_class == MT_CALL_COPY)
        add(&class_of(context, total->direction, total->src_kind, total->dst_kind)->all,
            &(traffic){.count = total->count, .bytes = total->bytes});
}

static void merge(void *context, void *gathered, mt_process *process)
{
    (void)process;
    const section_state *part = gathered;
    for (int i = 0; i < CLASS_COUNT; i++) {
        transfer_class *own = part->classes[i];
        if (!own)
            continue;
        transfer_class *group = class_at(context, i);
        add(&group->all, &own->all);
        for (int size = 0; size < SIZE_BUCKETS; size++)
            add(&group->by_size[size], &own->by_size[size]);
        free(own);
    }
}

static json_t *json_traffic(const traffic *sum)
{
    double none = sum->timed_count ? 0 : NAN;
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "count", mt_json_count(sum->count),
                     "bytes", mt_json_count(sum->bytes), "timed_count",
                     mt_json_count(sum->timed_count), "time_ns", mt_json_whole(sum->busy_ns + none),
                     "gpu_ns", mt_json_whole(sum->gpu_ns + none), "achieved_bytes_per_s",
                     mt_json_whole(1e9 * sum->timed_bytes / sum->busy_ns), "attainable_bytes_per_s",
                     mt_json_whole(1e9 * sum->timed_bytes / sum->attainable_ns), "percent",
                     mt_json_real(round(1000 * sum->attainable_ns / sum->busy_ns) / 10));
}

static json_t *json_class(const transfer_class *group, int direction, int src_kind, int dst_kind)
{
    json_t *row = json_pack("{s:s, s:s, s:s}", "direction", mt_direction_name(direction),
                            "src_kind", mt_kind_name(src_kind), "dst_kind", mt_kind_name(dst_kind));
    json_object_update_new(row, json_traffic(&group->all));
    json_t *sizes = json_array();
    for (int i = 0; i < SIZE_BUCKETS; i++) {
        if (group->by_size[i].count)
            json_array_append_new(sizes, json_traffic(&group->by_size[i]));
    }
    json_object_set_new(row, "by_size", sizes);
    return row;
}

static bool finish(void *context, const mt_walk_options *options, json_t *result, mt_error *error)
{
    (void)options;
    (void)error;
    section_state *state = context;
    traffic sum = {0};
    json_t *rows = json_array();
    for (int i = 0; i < CLASS_COUNT; i++) {
        int direction = i / (MT_KIND_COUNT * MT_KIND_COUNT);
        int src_kind = i / MT_KIND_COUNT % MT_KIND_COUNT;
        transfer_class *group = state->classes[i];
        if (!group)
            continue;
        add(&sum, &group->all);
        json_array_append_new(rows, json_class(group, direction, src_kind, i % MT_KIND_COUNT));
        free(group);
    }
    mt_json_sort(rows, "time_ns", "bytes");
    json_object_set_new(result, "transfers", rows);
    json_t *totals = json_object_get(result, "totals");
    json_object_set_new(totals, "copies", mt_json_count(sum.count));
    json_object_set_new(totals, "bytes", mt_json_count(sum.bytes));
    return true;
}

const mt_section mt_section_traffic = {
    sizeof(section_state),
    {NULL, begin, take_step, take_transfer, NULL, ~MT_EVENTS(TOTAL), NULL},
    finish,
    merge,
    sizeof(section_state)};
