/* The CUDA calls that failed, by error, function and line. The report opens with the first that
 * the program cannot have meant, since the figures of a run that went wrong mean little. */
#include "report/result/error_names.h"
#include "report/result/result.h"
#include "report/result/values.h"
#include "report/symbols/resolver.h"
#include "report/text.h"
#include "trace/exit.h"

#include <stdlib.h>

/* Codes that the runtime and the driver share. */
enum {
    SHUTTING_DOWN = 4,
    PROFILER_ALREADY_STARTED = 7,
    PROFILER_ALREADY_STOPPED = 8,
    PEER_ACCESS_UNSUPPORTED = 217,
    NOT_FOUND = 500,
    NOT_READY = 600,
    PEER_ACCESS_ALREADY_ENABLED = 704,
    CONTEXT_IS_DESTROYED = 709,
    HOST_MEMORY_ALREADY_REGISTERED = 712,
    NOT_PERMITTED = 800,
    NOT_SUPPORTED = 801,
    GRAPH_UPDATE_REFUSED = 910,
};

typedef struct {
    const mt_site *site;
    const char *api; /* borrowed from the trace of the first */
    uint64_t code;
    bool of_driver;
    bool expected;
    uint64_t count;
    int64_t first_ns; /* since the start of the run */
    size_t position;  /* among the failures, in the order in which they were met */
} failure;

typedef struct {
    const mt_process *process;
    mt_map by_key;
    MT_ARRAY(failure *) list;
} failures;

/* Some errors are answers to a question, or come from tidying up after CUDA has gone. */
static bool is_expected(const mt_call *call)
{
    switch (call->result) {
    case SHUTTING_DOWN:
    case PROFILER_ALREADY_STARTED:
    case PROFILER_ALREADY_STOPPED:
    case PEER_ACCESS_UNSUPPORTED:
    case NOT_READY:
    case PEER_ACCESS_ALREADY_ENABLED:
    case HOST_MEMORY_ALREADY_REGISTERED:
    case GRAPH_UPDATE_REFUSED:
        return true;
    case NOT_FOUND:
        /* Libraries look for optional kernels and variables. A copy to a symbol needs its own. */
        return call->call_class == MT_CALL_MODULE_LOAD;
    case CONTEXT_IS_DESTROYED:
        return call->call_class == MT_CALL_FREE || call->call_class == MT_CALL_RESET ||
               call->call_class == MT_CALL_OTHER;
    case NOT_PERMITTED:
    case NOT_SUPPORTED:
        /* Libraries try cuMemCreate with a handle type that the machine may lack, and fall back. */
        return call->call_class == MT_CALL_ALLOC && (call->flags & MT_FLAG_PHYSICAL);
    default:
        return false;
    }
}

static void begin(void *context, mt_process *process)
{
    failures *state = context;
    state->process = process;
}

static void add(failures *state, failure added)
{
    uint64_t key = mt_text_key(added.api, mt_key(added.site->index, added.code));
    failure *row = mt_map_obtain(&state->by_key, key, sizeof *row);
    if (row->count == 0) {
        *row = added;
        row->position = state->list.count;
        *MT_PUSH(&state->list) = row;
    } else {
        row->count += added.count;
        row->first_ns = MT_MIN(row->first_ns, added.first_ns);
    }
}

static void take_step(void *context, const mt_step *step)
{
    failures *state = context;
    const mt_call *call = &step->event.call;
    if (step->selected && call->result != 0)
        add(state, (failure){step->place->site, mt_trace_string(state->process->trace, call->api),
                             call->result, call->flags & MT_FLAG_DRIVER, is_expected(call), 1,
                             .first_ns = mt_process_time_ns(state->process, call->start_ns)});
}

static void free_rows(failures *state)
{
    mt_map_clear(&state->by_key, free);
    free(state->list.items);
}

static void merge(void *context, void *gathered, mt_process *process)
{
    (void)process;
    failures *part = gathered;
    for (size_t i = 0; i < part->list.count; i++) {
        failure own = *part->list.items[i];
        own.site = mt_site_in_run(own.site);
        add(context, own);
    }
    free_rows(part);
}

static int compare_times(const void *left, const void *right)
{
    const failure *a = *(failure *const *)left;
    const failure *b = *(failure *const *)right;
    if (a->first_ns != b->first_ns)
        return a->first_ns < b->first_ns ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

/* Frameworks run out of memory on purpose, free what they keep and ask again. */
static bool recovered_memory(const json_t *result, const json_t *site)
{
    const json_t *rows = json_object_get(json_object_get(result, "allocations"), "failures");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (mt_json_count_at(row, "unanswered") && json_equal(json_object_get(row, "site"), site))
            return false;
    }
    return true;
}

static json_t *json_failure(const json_t *result, const failure *row)
{
    const char *name = mt_error_name(row->code, row->of_driver);
    json_t *site = mt_json_site(row->site);
    bool expected =
        row->code == MT_RESULT_OUT_OF_MEMORY ? recovered_memory(result, site) : row->expected;
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:b, s:I}", "error",
        mt_json_take_text(name ? mt_format("%s", name)
                               : mt_format("error %llu", (unsigned long long)row->code)),
        "code", mt_json_count(row->code), "api", mt_json_text(row->api), "site", site, "count",
        mt_json_count(row->count), "expected", expected, "start_ns", (json_int_t)row->first_ns);
}

/* `sticky` is the first failure with a sticky error, or NULL. */
static char *alert_text(uint64_t count, const json_t *first, const json_t *sticky)
{
    char *text = mt_format(
        "%s CUDA call%s failed%s %s at %s returned %s, %s into the run.", mt_count_text(count).text,
        mt_plural(count), count == 1 ? ":" : ". The first:", mt_json_text_at(first, "api"),
        mt_json_text_at(json_object_get(first, "site"), "label"), mt_json_text_at(first, "error"),
        mt_duration_text(mt_json_number_at(first, "start_ns")).text);
    if (sticky && sticky != first)
        mt_append(&text, " Later, %s at %s returned %s.", mt_json_text_at(sticky, "api"),
                  mt_json_text_at(json_object_get(sticky, "site"), "label"),
                  mt_json_text_at(sticky, "error"));
    if (sticky)
        mt_append(&text, " That error comes from earlier work on the GPU, most often a kernel, and "
                         "the GPU did no more for the process; compute-sanitizer finds the cause.");
    mt_append(&text, " The figures are of a run that may not have done its work.");
    return text;
}

static bool finish(void *context, const mt_walk_options *options, json_t *result, mt_error *error)
{
    (void)options;
    (void)error;
    failures *state = context;
    if (state->list.count)
        qsort(state->list.items, state->list.count, sizeof(failure *), compare_times);
    json_t *rows = json_array();
    const json_t *first = NULL;
    const json_t *sticky = NULL;
    uint64_t unexpected = 0;
    uint64_t alerted = 0;
    for (size_t i = 0; i < state->list.count; i++) {
        const failure *failed = state->list.items[i];
        json_t *row = json_failure(result, failed);
        json_array_append_new(rows, row);
        if (json_is_true(json_object_get(row, "expected")))
            continue;
        unexpected += failed->count;
        /* Running out of memory has an alert of its own. */
        if (failed->code == MT_RESULT_OUT_OF_MEMORY)
            continue;
        alerted += failed->count;
        first = first ? first : row;
        sticky = !sticky && mt_is_sticky_error(failed->code) ? row : sticky;
    }
    if (first)
        json_array_insert_new(json_object_get(result, "alerts"), 0,
                              mt_json_take_text(alert_text(alerted, first, sticky)));
    json_object_set_new(result, "failures", rows);
    json_object_set_new(json_object_get(result, "totals"), "unexpected_failures",
                        mt_json_count(unexpected));
    free_rows(state);
    return true;
}

/* A call that failed is of the sort MT_EVENTS(CALL), whatever its class. */
const mt_section mt_section_failures = {
    sizeof(failures),
    {.begin = begin, .step = take_step, .skips = ~MT_EVENTS(CALL)},
    finish,
    merge,
    sizeof(failures)};
