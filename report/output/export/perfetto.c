#include "report/output/export/perfetto.h"

#include "report/output/export/activity.h"
#include "report/output/export/in_use.h"
#include "report/result/filter.h"
#include "report/result/values.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* Made-up process and thread ids start above any that Linux gives. */
    FIRST_MADE_UP_ID = 10000000,
    /* Readers drop a slice that overlaps its neighbour, so such a slice goes to a further row. */
    MAX_ROWS = 64,
};

typedef enum {
    TRACK_THREAD,
    TRACK_PHASES,
    TRACK_STREAM,
    TRACK_OFF_STREAM,
    TRACK_GAPS,
    TRACK_PAGING,
    TRACK_UNSEEN,
} track_kind;

typedef struct {
    uint64_t tid;
    uint64_t until_ns;
} row;

typedef MT_ARRAY(row) track;

typedef struct {
    FILE *out;
    mt_process *process;
    uint64_t pid;
    uint64_t next_id;
    uint64_t event_count;
    uint64_t flow_count;
    mt_map pids;
    mt_map tracks;
    mt_map quoted; /* a lasting text's address -> the text as JSON */
    mt_in_use in_use;
    mt_coverage coverage;
} writer;

static const char *quoted(writer *state, const char *text)
{
    char *json = mt_map_get(&state->quoted, (uintptr_t)text);
    if (!json) {
        json_t *value = mt_json_text(text);
        json = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        json_decref(value);
        mt_map_put(&state->quoted, (uintptr_t)text, json);
    }
    return json;
}

static void begin_event(writer *state, char phase, uint64_t tid)
{
    fprintf(state->out, "%s\n{\"ph\":\"%c\",\"pid\":%" PRIu64 ",\"tid\":%" PRIu64,
            state->event_count++ ? "," : "", phase, state->pid, tid);
}

/* Microseconds, from whole numbers, so that a run of days keeps its nanoseconds. */
static void put_time(const writer *state, const char *key, int64_t ns)
{
    fprintf(state->out, ",\"%s\":%s%lld.%03lld", key, ns < 0 ? "-" : "", llabs(ns / 1000),
            llabs(ns % 1000));
}

static void begin_timed_event(writer *state, char phase, uint64_t tid, const char *category,
                              uint64_t at_ns)
{
    begin_event(state, phase, tid);
    fprintf(state->out, ",\"cat\":\"%s\"", category);
    put_time(state, "ts", mt_process_time_ns(state->process, at_ns));
}

/* Takes a name from mt_format. */
static void name_track(writer *state, const char *what, uint64_t tid, char *name)
{
    json_t *text = mt_json_take_text(name);
    begin_event(state, 'M', tid);
    fprintf(state->out,
            ",\"cat\":\"__metadata\",\"ts\":0,\"name\":\"%s\",\"args\":{\"name\":", what);
    json_dumpf(text, state->out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    fputs("}}", state->out);
    json_decref(text);
}

static char *track_name(track_kind kind, uint64_t device, uint64_t id)
{
    switch (kind) {
    case TRACK_THREAD:
        return mt_format("thread %" PRIu64, id);
    case TRACK_PHASES:
        return mt_format("thread %" PRIu64 " phases", id);
    case TRACK_STREAM:
        return mt_format("GPU %" PRIu64 " stream %" PRIu64, device, id);
    case TRACK_OFF_STREAM:
        return mt_format("GPU %" PRIu64 " copies without GPU times", device);
    case TRACK_GAPS:
        return mt_format("GPU %" PRIu64 " gaps", device);
    case TRACK_PAGING:
        return mt_format("GPU %" PRIu64 " managed %s", device, mt_paging_name(id));
    default:
        return mt_format("not seen");
    }
}

/* The id of a row of the track that is free for the slice. */
static uint64_t claim_row(writer *state, track_kind kind, uint64_t device, uint64_t id,
                          uint64_t start_ns, uint64_t end_ns)
{
    track *rows = mt_map_obtain(&state->tracks, mt_key(mt_key(kind + 1, device), id), sizeof *rows);
    size_t index = 0;
    while (index < rows->count && index + 1 < MAX_ROWS && rows->items[index].until_ns > start_ns)
        index++;
    row *found = MT_AT(rows, index);
    if (!found->tid) {
        bool is_real = kind == TRACK_THREAD && index == 0 && id > 0 && id < FIRST_MADE_UP_ID;
        char *name = track_name(kind, device, id);
        found->tid = is_real ? id : state->next_id++;
        name_track(state, "thread_name", found->tid,
                   index ? mt_format("%s (%zu)", name, index + 1) : mt_format("%s", name));
        free(name);
    }
    found->until_ns = MT_MAX(found->until_ns, end_ns);
    return found->tid;
}

/* Leaves "args" open. */
static void begin_slice(writer *state, uint64_t tid, const char *category, const char *name,
                        uint64_t start_ns, uint64_t duration_ns)
{
    begin_timed_event(state, 'X', tid, category, start_ns);
    put_time(state, "dur", (int64_t)duration_ns);
    fprintf(state->out, ",\"name\":%s,\"args\":{", quoted(state, name));
}

static void put_site(writer *state, const mt_site *site)
{
    fprintf(state->out, "\"site\":%s", quoted(state, site ? site->label : "(no stack)"));
}

static void put_number(const writer *state, const char *key, uint64_t value)
{
    if (value)
        fprintf(state->out, ",\"%s\":%" PRIu64, key, value);
}

static void put_flow(writer *state, const mt_step *call, uint64_t tid, uint64_t start_ns)
{
    if (!call)
        return;
    uint64_t caller = claim_row(state, TRACK_THREAD, 0, call->event.call.thread, UINT64_MAX, 0);
    begin_timed_event(state, 's', caller, "flow", call->event.start_ns);
    fprintf(state->out, ",\"name\":\"issued\",\"id\":%" PRIu64 "}", ++state->flow_count);
    begin_timed_event(state, 'f', tid, "flow", start_ns);
    fprintf(state->out, ",\"name\":\"issued\",\"bp\":\"e\",\"id\":%" PRIu64 "}", state->flow_count);
}

static void put_call(writer *state, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    const mt_trace *trace = state->process->trace;
    uint64_t tid = claim_row(state, TRACK_THREAD, 0, call->thread, call->start_ns, MT_END_NS(call));
    begin_slice(state, tid, "call", mt_trace_string(trace, call->api), call->start_ns,
                call->duration_ns);
    put_site(state, step->place->site);
    put_number(state, "bytes", call->bytes);
    put_number(state, "wait_ns", (uint64_t)step->measured->wait_ns);
    put_number(state, "error", call->result);
    put_number(state, "captured", (call->flags & MT_FLAG_CAPTURED) != 0);
    if (call->range)
        fprintf(state->out, ",\"range\":%s", quoted(state, mt_trace_string(trace, call->range)));
    fputs("}}", state->out);
}

static void put_work(writer *state, const mt_step *step)
{
    const mt_op *op = &step->event.op;
    uint64_t tid =
        claim_row(state, TRACK_STREAM, op->device, op->stream, op->start_ns, MT_END_NS(op));
    begin_slice(state, tid, op->kind == MT_OP_KERNEL ? "kernel" : "memset",
                mt_work_name(state->process, op), op->start_ns, op->duration_ns);
    put_site(state, mt_site_of_step(step));
    put_number(state, "bytes", op->bytes);
    fputs("}}", state->out);
    put_flow(state, step->call, tid, op->start_ns);
}

static void put_phase(writer *state, const mt_phase *phase)
{
    begin_slice(state,
                claim_row(state, TRACK_PHASES, 0, phase->thread, phase->start_ns, MT_END_NS(phase)),
                "phase", mt_phase_name(phase->kind), phase->start_ns, phase->duration_ns);
    fputs("}}", state->out);
}

static void put_paging(writer *state, const mt_paging *event)
{
    begin_slice(state,
                claim_row(state, TRACK_PAGING, event->device, event->kind, event->start_ns,
                          MT_END_NS(event)),
                "paging", mt_paging_name(event->kind), event->start_ns, event->duration_ns);
    fprintf(state->out, "\"address\":\"0x%" PRIx64 "\"", event->address);
    put_number(state, "bytes", event->bytes);
    put_number(state, "count", event->count);
    if (event->cause)
        fprintf(state->out, ",\"cause\":\"%s\"", mt_migration_cause_name(event->cause));
    fputs("}}", state->out);
}

/* Leaves "args" open. */
static void begin_copy(writer *state, const mt_transfer *copy, uint64_t tid, const char *category,
                       bool is_slice)
{
    const char *src_kind = mt_kind_name(copy->src_kind);
    const char *dst_kind = mt_kind_name(copy->dst_kind);
    const char *direction = mt_direction_name(copy->direction);
    /* Of the two letters for an instant, DevTools knows only this one. */
    begin_timed_event(state, is_slice ? 'X' : 'I', tid, category, copy->start_ns);
    if (is_slice)
        put_time(state, "dur", (int64_t)copy->duration_ns);
    fprintf(state->out,
            ",\"name\":\"%s %s to %s\",\"args\":{\"bytes\":%" PRIu64
            ",\"direction\":\"%s\",\"src_kind\":\"%s\",\"dst_kind\":\"%s\",",
            direction, src_kind, dst_kind, copy->bytes, direction, src_kind, dst_kind);
    put_site(state, copy->place->site);
}

static void put_removed(writer *state, const mt_total *total)
{
    mt_transfer copies = {.place = mt_process_place(state->process, total->stack, total->api),
                          .start_ns = total->start_ns,
                          .bytes = total->bytes,
                          .direction = total->direction,
                          .src_kind = total->src_kind,
                          .dst_kind = total->dst_kind};
    begin_copy(state, &copies, claim_row(state, TRACK_UNSEEN, 0, 0, UINT64_MAX, 0), "removed",
               false);
    put_number(state, "copies", total->count);
    fputs("}}", state->out);
}

static void end_coverage(writer *state, uint64_t at_ns)
{
    const char *name = mt_blind_spot_name(&state->coverage);
    uint64_t from_ns = state->coverage.start_ns;
    if (!name || at_ns <= from_ns)
        return;
    begin_slice(state, claim_row(state, TRACK_UNSEEN, 0, 0, from_ns, at_ns), "coverage", name,
                from_ns, at_ns - from_ns);
    fputs("}}", state->out);
}

static void put_in_use(writer *state, uint64_t at_ns)
{
    for (int kind = 0; kind < MT_KIND_COUNT; kind++) {
        if (!(state->in_use.changed & 1U << kind))
            continue;
        begin_timed_event(state, 'C', 0, "memory", at_ns);
        fprintf(state->out, ",\"name\":\"%s memory\",\"args\":{\"bytes\":%" PRIu64 "}}",
                mt_kind_name(kind), state->in_use.bytes[kind]);
    }
}

static void take_step(void *context, const mt_step *step)
{
    writer *state = context;
    const mt_event *event = &step->event;
    if (mt_in_use_step(&state->in_use, step))
        put_in_use(state, event->start_ns);
    if (event->type == MT_EVENT_COVERAGE) {
        end_coverage(state, event->start_ns);
        state->coverage = event->coverage;
    } else if (mt_is_shown_call(step)) {
        put_call(state, step);
    } else if (mt_is_shown_work(step)) {
        put_work(state, step);
    } else if (!step->selected) {
        return;
    } else if (event->type == MT_EVENT_PHASE) {
        put_phase(state, &event->phase);
    } else if (event->type == MT_EVENT_PAGING) {
        put_paging(state, &event->paging);
    } else if (event->type == MT_EVENT_TOTAL && event->total.call_class == MT_CALL_COPY) {
        put_removed(state, &event->total);
    }
}

static void put_gap(writer *state, const mt_transfer *transfer)
{
    const mt_gap *gap = transfer->gap;
    uint64_t start_ns = transfer->start_ns - gap->total_ns;
    begin_slice(state,
                claim_row(state, TRACK_GAPS, transfer->device, 0, start_ns, transfer->start_ns),
                "gap", mt_gap_cause_names[mt_gap_main_cause(gap)], start_ns, gap->total_ns);
    put_site(state, transfer->place->site);
    for (int cause = 0; cause < MT_CAUSE_COUNT; cause++) {
        if (gap->shares_ns[cause])
            fprintf(state->out, ",\"%s_ns\":%" PRIu64, mt_gap_cause_names[cause],
                    gap->shares_ns[cause]);
    }
    if (gap->host_line_count) {
        const char *label = mt_sites_origin_label(state->process->sites, gap->host_lines[0].origin);
        fprintf(state->out, ",\"host_line\":%s", quoted(state, label));
    }
    fputs("}}", state->out);
}

static void take_transfer(void *context, const mt_transfer *transfer)
{
    writer *state = context;
    if (transfer->gap->total_ns)
        put_gap(state, transfer);
    bool is_slice = transfer->timing != MT_NOT_TIMED && !transfer->repeats_op;
    uint64_t tid =
        claim_row(state, transfer->timing == MT_TIMED_ON_GPU ? TRACK_STREAM : TRACK_OFF_STREAM,
                  transfer->device, transfer->timing == MT_TIMED_ON_GPU ? transfer->stream : 0,
                  is_slice ? transfer->start_ns : UINT64_MAX, is_slice ? MT_END_NS(transfer) : 0);
    begin_copy(state, transfer, tid, "copy", is_slice);
    fputs("}}", state->out);
    if (is_slice)
        put_flow(state, transfer->call, tid, transfer->start_ns);
}

static void begin(void *context, mt_process *process)
{
    writer *state = context;
    uint64_t pid = process->trace->header.pid;
    state->process = process;
    state->coverage = (mt_coverage){0};
    mt_in_use_begin(&state->in_use, process);
    /* Processes of different hosts may share a pid. */
    state->pid = pid < FIRST_MADE_UP_ID && !mt_map_get(&state->pids, pid) ? pid : state->next_id++;
    mt_map_put(&state->pids, pid, state);
    /* Viewers hide "otherData", so the filter is also in the name that heads the tracks. */
    char *title = mt_process_title(process);
    char *filter = mt_filter_text(&process->filter);
    if (filter)
        mt_append(&title, ". %s", filter);
    free(filter);
    name_track(state, "process_name", 0, title);
}

static void free_track(void *value)
{
    track *rows = value;
    free(rows->items);
    free(rows);
}

static void end(void *context, mt_process *process)
{
    writer *state = context;
    end_coverage(state, process->trace->last_ns);
    mt_map_clear(&state->tracks, free_track);
    mt_map_clear(&state->quoted, free);
    mt_in_use_end(&state->in_use);
}

mt_visitor mt_perfetto_begin(FILE *out, const mt_filter *filter)
{
    writer *state = mt_allocate(sizeof *state);
    state->out = out;
    state->next_id = FIRST_MADE_UP_ID;
    json_t *stated = mt_json_filter(filter);
    fputs("{\"otherData\":{\"filter\":", out);
    json_dumpf(stated, out, JSON_ENCODE_ANY | JSON_COMPACT);
    json_decref(stated);
    fputs("},\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
    return (mt_visitor){state, begin, take_step, take_transfer, end, 0, NULL};
}

void mt_perfetto_end(const mt_visitor *visitor)
{
    writer *state = visitor->context;
    fputs("\n]}\n", state->out);
    mt_map_clear(&state->pids, NULL);
    free(state);
}
