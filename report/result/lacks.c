/* Names the evidence that a rule would have used, but that a trace or its reference lacks because
 * it is older than the rule or was made without it. Each is said only where it can matter. */
#include "report/policy.h"
#include "report/result/result.h"
#include "report/result/values.h"
#include "report/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* The tracer counts faults around copies of this size at the least, and a framework's work on
     * a smaller one is too short to be sampled. */
    LARGE_BYTES = 1 << 20
};

typedef struct {
    const mt_process *process;
    bool is_sampled;
    bool is_from_tracer; /* and so would have had faults, unlike an imported trace */
    bool saw_added_copy;
    uint64_t downloaded_bytes; /* by the last transfer, if that was a framework's large one */
    double unseen_ns;
    bool lacks_faults;
    bool lacks_added_copies;
} process_lacks;

typedef struct {
    mt_parallel unseen;
    bool lacks_faults;
    bool lacks_added_copies;
    bool lacks_huge_pages;
} lacks;

static void begin(void *context, mt_process *process)
{
    process_lacks *state = context;
    state->process = process;
    state->is_sampled = mt_trace_fact(process->trace, MT_PROCESS, MT_FACT_SAMPLES) != NULL;
    state->is_from_tracer =
        mt_trace_fact(process->trace, MT_PROCESS, MT_FACT_TRACER_VERSION) != NULL;
}

static void take_step(void *context, const mt_step *step)
{
    process_lacks *state = context;
    const mt_call *call = &step->event.call;
    state->saw_added_copy |= call->call_class == MT_CALL_COPY && (call->flags & MT_FLAG_CAPTURED);
}

/* A framework works on the data before an upload and after a download. Of the host's time there, no
 * more counts than such work can take, which leaves out imports and compiling. */
static MT_RARE void count_host_time(process_lacks *state, const mt_transfer *transfer,
                                    uint64_t large_bytes)
{
    const mt_machine *machine = &state->process->machine;
    bool is_download = transfer->direction == MT_DIR_D2H;
    uint64_t bytes = state->downloaded_bytes + (is_download ? 0 : large_bytes);
    state->downloaded_bytes = is_download ? large_bytes : 0;
    if (bytes == 0)
        return;
    double most_ns = MT_MAX_STAGING_FACTOR * mt_machine_ns(machine, MT_CURVE_HOST_COPY, bytes) +
                     mt_machine_ns(machine, MT_CURVE_HOST_TOUCH, bytes);
    state->unseen_ns += MT_MIN(mt_ns(transfer->gap->shares_ns[MT_CAUSE_HOST]), most_ns);
}

static void take_transfer(void *context, const mt_transfer *transfer)
{
    process_lacks *state = context;
    const mt_step *call = transfer->call;
    bool is_large = transfer->bytes >= LARGE_BYTES && mt_crosses_link(transfer->direction);
    bool is_frameworks = is_large && transfer->place->site->framework > MT_VIA_THRUST;
    if (!state->is_sampled && (is_frameworks || state->downloaded_bytes))
        count_host_time(state, transfer, is_frameworks ? transfer->bytes : 0);
    if (!is_large || !call || !state->is_from_tracer)
        return;
    if (call->sort == MT_CALL_GRAPH_LAUNCH)
        state->lacks_added_copies |= !state->saw_added_copy;
    else if (call->event.call.src_kind == MT_KIND_PAGEABLE)
        state->lacks_faults |=
            !call->event.call.faults_before && !(call->event.call.flags & MT_FLAG_BATCH);
}

static void merge(void *context, void *gathered, mt_process *process)
{
    lacks *state = context;
    const process_lacks *part = gathered;
    mt_parallel_add(&state->unseen, process->group, part->unseen_ns);
    state->lacks_faults |= part->lacks_faults;
    state->lacks_added_copies |= part->lacks_added_copies;
    state->lacks_huge_pages |=
        process->reference &&
        isnan(mt_reference_ns(process->reference, MT_CURVE_D2H_HUGE, LARGE_BYTES));
}

static bool has_rule(const json_t *result, const char *list, const char *rule)
{
    const json_t *rows = json_object_get(result, list);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (strcmp(mt_json_text_at(json_array_get(rows, i), "rule"), rule) == 0)
            return true;
    }
    return false;
}

static bool finish(void *context, const mt_walk_options *options, json_t *result, mt_error *error)
{
    (void)options;
    (void)error;
    lacks *state = context;
    double unseen_ns = mt_parallel_ns(&state->unseen);
    double active_ns = mt_json_number_at(json_object_get(result, "totals"), "active_ns");
    bool is_unseen = unseen_ns > 0 && unseen_ns >= MT_UNSEEN_HOST_SHARE * active_ns;
    free(state->unseen.items);
    json_object_set_new(result, "host_work_unseen", json_boolean(is_unseen));
    if (is_unseen && !json_is_object(json_object_get(result, "imported")))
        mt_result_note(
            result,
            mt_format("The trace has no samples of the Python line, so up to %s beside large "
                      "copies may be the framework's own work on them. Trace again, without "
                      "--no-samples or MEMTRACE_SAMPLES=0, under Python 3.9 to 3.15.",
                      mt_duration_text(unseen_ns).text));
    if (state->lacks_faults && has_rule(result, "findings", "pageable"))
        mt_result_note(result, mt_format("This older trace lacks the page faults between copies, "
                                         "so a buffer that is allocated anew for each upload may "
                                         "look kept. Trace again to tell."));
    if (state->lacks_added_copies)
        mt_result_note(result, mt_format("The trace lacks the calls that added a graph's copies, "
                                         "so these are charged to its launch. Trace again, from "
                                         "before the graph is built."));
    if (state->lacks_huge_pages &&
        (has_rule(result, "findings", "cold-pages") || has_rule(result, "checked", "cold-pages")))
        mt_result_note(result, mt_format("The reference has no figures for huge pages, so such a "
                                         "fix has no saving. If it is an older one, run `memtrace "
                                         "calibrate`, and pass the result to --reference."));
    return true;
}

const mt_section mt_section_lacks = {
    sizeof(lacks),
    {NULL, begin, take_step, take_transfer, NULL, ~MT_EVENTS(CALL), NULL},
    finish,
    merge,
    sizeof(process_lacks)};
