/* A row for each process and device, with the ranks that are missing and the GPUs that are shared.
 */
#include "report/result/result.h"
#include "report/result/values.h"
#include "report/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_RANKS_NAMED = 8
};

typedef struct {
    bool used;
    uint64_t copies;
    uint64_t bytes;
} device_use;

typedef struct {
    int64_t from_ns;
    int64_t to_ns;
} span;

typedef struct {
    const mt_process *process;
    MT_ARRAY(device_use) devices;
    uint64_t stopped_ns; /* when its recording stopped; 0 while that runs */
    double unrecorded_ns;
} process_use;

typedef struct {
    json_t *rows;
    json_t *gpu_users; /* by group and UUID: how many processes, and the GPU's name */
    MT_ARRAY(span) groups;
    mt_map ranks;
    int64_t world_size;
    /* Summed over the processes. */
    double lived_ns;
    double unrecorded_ns;
} processes;

static void begin(void *context, mt_process *process)
{
    process_use *state = context;
    state->process = process;
}

static void count_copies(process_use *state, uint64_t device, uint64_t copies, uint64_t bytes)
{
    device_use *use = MT_AT(&state->devices, device);
    *use = (device_use){true, use->copies + copies, use->bytes + bytes};
}

/* The part of a stretch of the trace that the user asked to see. */
static span selected_span(const mt_process *process, uint64_t from_ns, uint64_t to_ns)
{
    span part = {MT_MAX(mt_process_time_ns(process, from_ns), (int64_t)process->filter.from_ns),
                 mt_process_time_ns(process, to_ns)};
    if (process->filter.to_ns)
        part.to_ns = MT_MIN(part.to_ns, (int64_t)process->filter.to_ns);
    part.to_ns = MT_MAX(part.to_ns, part.from_ns);
    return part;
}

static void follow_recording(process_use *state, uint64_t at_ns, bool stops)
{
    if (state->stopped_ns) {
        span missed = selected_span(state->process, state->stopped_ns, at_ns);
        state->unrecorded_ns +=
            (double)(missed.to_ns - missed.from_ns -
                     mt_process_exit_wait_ns(state->process, missed.from_ns, missed.to_ns));
    }
    state->stopped_ns = stops ? at_ns : 0;
}

static void take_step(void *context, const mt_step *step)
{
    const mt_event *event = &step->event;
    if (event->type == MT_EVENT_COVERAGE)
        follow_recording(context, event->start_ns, mt_stops_recording(&event->coverage));
    if (!step->selected)
        return;
    if (event->type == MT_EVENT_TOTAL && event->total.call_class == MT_CALL_COPY)
        count_copies(context, event->total.device, event->total.count, event->total.bytes);
    else if (mt_step_is_call(step, MT_CALL_LAUNCH))
        count_copies(context, event->call.device, 0, 0);
}

static void take_transfer(void *context, const mt_transfer *transfer)
{
    count_copies(context, transfer->device, 1, transfer->bytes);
}

static void count_user(processes *state, const mt_process *process, int device)
{
    const char *uuid = mt_trace_fact(process->trace, device, MT_FACT_UUID);
    if (!uuid)
        return;
    char *key = mt_format("%zu %s", process->group, uuid);
    json_int_t users =
        json_integer_value(json_object_get(json_object_get(state->gpu_users, key), "n"));
    json_object_set_new_nocheck(
        state->gpu_users, key,
        json_pack("{s:I, s:i, s:o}", "n", users + 1, "device", device, "host",
                  mt_json_text(mt_trace_fact(process->trace, MT_PROCESS, MT_FACT_HOST))));
    free(key);
}

static json_t *device_rows(processes *state, const process_use *part)
{
    const mt_process *process = part->process;
    json_t *rows = json_array();
    for (int i = 0; i < (int)part->devices.count; i++) {
        const device_use *use = &part->devices.items[i];
        if (!use->used)
            continue;
        json_array_append_new(
            rows, json_pack("{s:i, s:o, s:o, s:o}", "device", i, "gpu",
                            mt_json_text(mt_trace_fact(process->trace, i, MT_FACT_GPU)), "copies",
                            mt_json_count(use->copies), "bytes", mt_json_count(use->bytes)));
        count_user(state, process, i);
    }
    return rows;
}

static void merge(void *context, void *gathered, mt_process *process)
{
    processes *state = context;
    process_use *part = gathered;
    if (!state->rows) {
        state->rows = json_array();
        state->gpu_users = json_object();
    }
    const mt_trace *trace = process->trace;
    int64_t rank = mt_trace_fact_number(trace, MT_PROCESS, MT_FACT_RANK, -1);
    int64_t world_size = mt_trace_fact_number(trace, MT_PROCESS, MT_FACT_WORLD_SIZE, 0);
    state->world_size = MT_MAX(state->world_size, world_size);
    if (rank >= 0)
        mt_map_put(&state->ranks, (uint64_t)rank, state);

    span life = selected_span(process, trace->header.start_ns, trace->last_ns);
    life.to_ns -= mt_process_exit_wait_ns(process, life.from_ns, life.to_ns);
    follow_recording(part, trace->last_ns, false);
    state->unrecorded_ns += part->unrecorded_ns;
    state->lived_ns += (double)(life.to_ns - life.from_ns);
    span *group = MT_AT(&state->groups, process->group);
    /* A process that lived outside the window adds nothing to it. */
    if (group->to_ns == group->from_ns)
        *group = life;
    else if (life.to_ns > life.from_ns)
        *group = (span){MT_MIN(group->from_ns, life.from_ns), MT_MAX(group->to_ns, life.to_ns)};

    json_array_append_new(
        state->rows,
        json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:I, s:I, s:b, s:o}", "pid",
                  mt_json_count(trace->header.pid), "rank",
                  rank >= 0 ? json_integer(rank) : json_null(), "host",
                  mt_json_text(mt_trace_fact(trace, MT_PROCESS, MT_FACT_HOST)), "program",
                  mt_json_text(mt_trace_fact(trace, MT_PROCESS, MT_FACT_PROGRAM)), "command",
                  mt_json_text(mt_trace_fact(trace, MT_PROCESS, MT_FACT_COMMAND)), "trace",
                  mt_json_text(trace->path), "start_ns", (json_int_t)life.from_ns, "wall_ns",
                  (json_int_t)(life.to_ns - life.from_ns), "ended", trace->header.end_ns != 0,
                  "devices", device_rows(state, part)));
    free(part->devices.items);
}

static void tell_missing_ranks(const processes *state, json_t *result)
{
    int64_t missing = state->world_size - (int64_t)state->ranks.count;
    if (missing <= 0 || state->ranks.count == 0)
        return;
    char *list = mt_format("%s", "");
    for (int64_t rank = 0, named = 0; named < MT_MIN(missing, MAX_RANKS_NAMED); rank++) {
        if (mt_map_get(&state->ranks, (uint64_t)rank))
            continue;
        char *longer = mt_format("%s%s%lld", list, named++ ? ", " : "", (long long)rank);
        free(list);
        list = longer;
    }
    mt_result_alert(result, mt_format("Of %lld ranks, %lld ha%s no trace here (rank %s%s). A rank "
                                      "that never uses CUDA writes none.",
                                      (long long)state->world_size, (long long)missing,
                                      missing == 1 ? "s" : "ve", list,
                                      missing > MAX_RANKS_NAMED ? ", ..." : ""));
    free(list);
}

static void tell_shared_gpus(const processes *state, json_t *result)
{
    const char *key = NULL;
    const json_t *gpu = NULL;
    const json_t *busiest = NULL;
    size_t shared = 0;
    json_object_foreach(state->gpu_users, key, gpu)
    {
        shared += mt_json_number_at(gpu, "n") > 1;
        if (!busiest || mt_json_number_at(gpu, "n") > mt_json_number_at(busiest, "n"))
            busiest = gpu;
    }
    if (shared == 0)
        return;
    char *others = shared > 1 ? mt_format(", and %zu more GPU%s shared too", shared - 1,
                                          shared > 2 ? "s are" : " is")
                              : mt_format("%s", "");
    mt_result_note(result,
                   mt_format("%.0f processes share GPU %.0f of %s%s. They compete for its "
                             "link, so their copies may not reach the reference.",
                             mt_json_number_at(busiest, "n"), mt_json_number_at(busiest, "device"),
                             mt_json_text_at(busiest, "host"), others));
    free(others);
}

static bool finish(void *context, const mt_walk_options *options, json_t *result, mt_error *error)
{
    (void)error;
    processes *state = context;
    double wall_ns = 0;
    for (size_t i = 0; i < state->groups.count; i++)
        wall_ns += (double)(state->groups.items[i].to_ns - state->groups.items[i].from_ns);
    json_object_set_new(json_object_get(result, "totals"), "wall_ns", mt_json_whole(wall_ns));
    double recorded_share = 1 - MT_MIN(state->unrecorded_ns / MT_MAX(state->lived_ns, 1), 1);
    json_object_set_new(json_object_get(result, "totals"), "recorded_ns",
                        mt_json_whole(wall_ns * recorded_share));

    size_t count = json_array_size(state->rows);
    const char *program = mt_json_text_at(json_array_get(state->rows, 0), "program");
    program = *program ? program : "The program";
    json_object_set_new(result, "program",
                        mt_json_take_text(count > 1
                                              ? mt_format("%s (%zu processes)", program, count)
                                              : mt_format("%s", program)));
    if (!options->filter.by_rank)
        tell_missing_ranks(state, result);
    tell_shared_gpus(state, result);
    json_object_set_new(result, "processes", state->rows);
    json_decref(state->gpu_users);
    free(state->groups.items);
    mt_map_clear(&state->ranks, NULL);
    return true;
}

const mt_section mt_section_processes = {
    sizeof(processes),
    {NULL, begin, take_step, take_transfer, NULL, MT_BULK & ~MT_CLASS(LAUNCH), NULL},
    finish,
    merge,
    sizeof(process_use)};
