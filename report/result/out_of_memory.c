/* Calls that failed for lack of memory, with what was live then. The report opens with the worst.
 * A failure is often no crash: PyTorch empties its cache and asks again, and JAX asks for less. */
#include "report/analysis/heap.h"
#include "report/result/result.h"
#include "report/result/values.h"
#include "report/text.h"

#include <stdlib.h>

enum {
    LISTED_SITES = 10,
    SITES_IN_ALERT = 3,
};

typedef struct {
    const mt_place *place;
    uint64_t kind;
    uint64_t device;
    uint64_t count;
    uint64_t bytes;
} holding;

/* The failures of one place. The details are those of the last. */
typedef struct {
    const mt_place *place;
    mt_call call;
    size_t thread;
    uint64_t count;
    uint64_t unanswered; /* since the place's last success */
    uint64_t retry_bytes;
    uint64_t kind_bytes[MT_KIND_COUNT];
    holding largest[LISTED_SITES];
} failure;

typedef struct {
    mt_map holdings;
    MT_ARRAY(failure) failures; /* by place */
} shortages;

typedef struct {
    json_t *rows;
    bool is_imported; /* any process, whose profile may not have all that was live */
} run_shortages;

static holding *holding_of(shortages *state, const mt_block *block)
{
    uint64_t where = (uint64_t)block->call.device * MT_KIND_COUNT + block->call.dst_kind;
    return mt_map_obtain(&state->holdings, mt_key(block->place->index, where), sizeof(holding));
}

static void opened(void *context, mt_block *block)
{
    const mt_allocation *call = &block->call;
    holding *held = holding_of(context, block);
    *held = (holding){block->place, call->dst_kind, call->device, held->count + 1,
                      held->bytes + call->bytes};
}

static void closed(void *context, mt_block *block, mt_fate fate, uint64_t end_ns)
{
    (void)fate;
    (void)end_ns;
    holding *held = holding_of(context, block);
    held->count--;
    held->bytes -= block->call.bytes;
}

static void begin(void *context, mt_process *process)
{
    mt_heap_share(process->heap, (mt_heap_listener){context, opened, closed});
}

static void note_failure(shortages *state, const mt_step *step)
{
    failure *failed = MT_AT(&state->failures, step->place->index);
    *failed = (failure){step->place, step->event.call, step->thread, failed->count + 1,
                        .unanswered = failed->unanswered + 1};
    size_t cursor = 0;
    for (const holding *held = NULL; (held = mt_map_next(&state->holdings, &cursor));) {
        bool on_a_card = held->kind == MT_KIND_DEVICE || held->kind == MT_KIND_ARRAY;
        if (on_a_card && held->device != failed->call.device)
            continue;
        failed->kind_bytes[held->kind] += held->bytes;
        size_t at = LISTED_SITES;
        for (; at > 0 && failed->largest[at - 1].bytes < held->bytes; at--) {
            if (at < LISTED_SITES)
                failed->largest[at] = failed->largest[at - 1];
        }
        if (at < LISTED_SITES)
            failed->largest[at] = *held;
    }
}

static void note_success(shortages *state, const mt_step *step)
{
    failure *failed = &state->failures.items[step->place->index];
    if (!failed->unanswered || failed->thread != step->thread ||
        failed->call.call_class != step->event.call.call_class)
        return;
    failed->unanswered = 0;
    failed->retry_bytes = step->event.call.bytes;
}

/* Any call can be the retry of one that failed. */
static bool needs_bulk(const void *context)
{
    const shortages *state = context;
    return state->failures.count > 0;
}

static void take_step(void *context, const mt_step *step)
{
    shortages *state = context;
    if (mt_ran_out_of_memory(step) && step->selected)
        note_failure(state, step);
    else if (step->event.type == MT_EVENT_CALL && step->event.call.result == 0 &&
             step->place->index < state->failures.count)
        note_success(state, step);
}

static json_t *json_failure(const mt_process *process, const failure *failed)
{
    const mt_call *call = &failed->call;
    bool allocates = call->call_class == MT_CALL_ALLOC;
    bool has_bytes = allocates && call->bytes; /* an imported trace has none for a failure */
    json_t *kinds = json_object();
    json_t *sites = json_array();
    for (int kind = 0; kind < MT_KIND_COUNT; kind++) {
        if (failed->kind_bytes[kind])
            json_object_set_new(kinds, mt_kind_name(kind), mt_json_count(failed->kind_bytes[kind]));
    }
    for (const holding *held = failed->largest;
         held < failed->largest + LISTED_SITES && held->place; held++)
        json_array_append_new(
            sites, json_pack("{s:o, s:s, s:o, s:o}", "site", mt_json_site(held->place->site),
                             "kind", mt_kind_name(held->kind), "count", mt_json_count(held->count),
                             "bytes", mt_json_count(held->bytes)));
    int64_t card_bytes =
        mt_trace_fact_number(process->trace, (int)call->device, MT_FACT_MEMORY_BYTES, 0);
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:I, s:s?, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "site",
        mt_json_site(failed->place->site), "api",
        mt_json_text(mt_trace_string(process->trace, call->api)), "pid",
        mt_json_count(process->trace->header.pid), "device", mt_json_count(call->device),
        "start_ns", (json_int_t)mt_process_time_ns(process, call->start_ns), "kind",
        allocates ? mt_kind_name(call->dst_kind) : NULL, "bytes",
        has_bytes ? mt_json_count(call->bytes) : json_null(), "count", mt_json_count(failed->count),
        "unanswered", mt_json_count(failed->unanswered), "retry_bytes",
        has_bytes && !failed->unanswered ? mt_json_count(failed->retry_bytes) : json_null(),
        "card_bytes", card_bytes > 0 ? json_integer(card_bytes) : json_null(), "live_by_kind",
        kinds, "live_by_site", sites);
}

static void merge(void *context, void *gathered, mt_process *process)
{
    run_shortages *state = context;
    shortages *part = gathered;
    state->is_imported |= process->lacks != 0;
    state->rows = state->rows ? state->rows : json_array();
    for (size_t i = 0; i < part->failures.count; i++) {
        if (part->failures.items[i].place)
            json_array_append_new(state->rows, json_failure(process, &part->failures.items[i]));
    }
    free(part->failures.items);
    mt_map_clear(&part->holdings, free);
}

static mt_figure bytes_of(const json_t *value)
{
    return mt_bytes_text((uint64_t)json_integer_value(value));
}

static void tell_request(char **text, const json_t *row)
{
    const json_t *bytes = json_object_get(row, "bytes");
    const json_t *retry_bytes = json_object_get(row, "retry_bytes");
    mt_append(text, "%s at %s", mt_json_text_at(row, "api"),
              mt_json_text_at(json_object_get(row, "site"), "label"));
    if (json_is_integer(bytes))
        mt_append(text, " asked for %s of %s memory and", bytes_of(bytes).text,
                  mt_json_text_at(row, "kind"));
    mt_append(text, " failed, %s into the run.",
              mt_duration_text(mt_json_number_at(row, "start_ns")).text);
    if (json_integer_value(retry_bytes) < json_integer_value(bytes) && json_is_integer(retry_bytes))
        mt_append(text, " The program went on: that line next asked for %s, and got it.",
                  bytes_of(retry_bytes).text);
    else if (mt_json_number_at(row, "unanswered") == 0)
        mt_append(text, " The program went on: a retry succeeded.");
}

static void tell_holdings(char **text, const json_t *row)
{
    const json_t *sites = json_object_get(row, "live_by_site");
    const json_t *card_bytes = json_object_get(row, "card_bytes");
    const char *separator = " Live then: ";
    const char *kind = NULL;
    json_t *bytes = NULL;
    json_object_foreach(json_object_get(row, "live_by_kind"), kind, bytes)
    {
        mt_append(text, "%s%s %s", separator, bytes_of(bytes).text, kind);
        separator = ", ";
    }
    if (json_array_size(sites) == 0)
        mt_append(text, " The process had nothing live then");
    if (json_is_integer(card_bytes))
        mt_append(text, " (device %.0f has %s)", mt_json_number_at(row, "device"),
                  bytes_of(card_bytes).text);
    for (size_t i = 0; i < MT_MIN(json_array_size(sites), SITES_IN_ALERT); i++) {
        const json_t *held = json_array_get(sites, i);
        mt_append(text, "%s%s at %s", i ? ", " : "; ",
                  bytes_of(json_object_get(held, "bytes")).text,
                  mt_json_text_at(json_object_get(held, "site"), "label"));
    }
    mt_append(text, ".");
}

static bool finish(void *context, const mt_walk_options *options, json_t *result, mt_error *error)
{
    (void)options;
    (void)error;
    run_shortages *state = context;
    json_t *rows = state->rows ? state->rows : json_array();
    mt_json_sort(rows, "unanswered", "bytes");
    json_object_set_new(json_object_get(result, "allocations"), "failures", rows);
    if (json_array_size(rows) == 0)
        return true;

    uint64_t count = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        count += (uint64_t)mt_json_number_at(json_array_get(rows, i), "count");
    char *text = mt_format("Out of memory: ");
    tell_request(&text, json_array_get(rows, 0));
    if (!state->is_imported)
        tell_holdings(&text, json_array_get(rows, 0));
    if (count > 1)
        mt_append(&text, " %s calls failed so in all (memtrace allocs).",
                  mt_count_text(count).text);
    json_array_insert_new(json_object_get(result, "alerts"), 0, mt_json_take_text(text));
    return true;
}

const mt_section mt_section_out_of_memory = {
    sizeof(run_shortages),
    {NULL, begin, take_step, NULL, NULL, MT_EVENTS(OP), needs_bulk},
    finish,
    merge,
    sizeof(shortages)};
