/* Which reference the savings rest on, and how far it can be trusted. */
#include "report/result/result.h"
#include "report/result/values.h"

typedef struct {
    json_t *first;
    bool any_missing;
    bool any_bundled;
    bool any_busy;
} reference_used;

/* Of one process. */
typedef struct {
    bool has_none;
    bool needs_one;
} reference_need;

static void begin(void *context, mt_process *process)
{
    reference_need *need = context;
    need->has_none = !process->reference;
}

/* A launcher that starts CUDA and makes no call has no GPU, and needs no reference. */
static void take_step(void *context, const mt_step *step)
{
    reference_need *need = context;
    need->needs_one |=
        step->event.type == MT_EVENT_CALL && step->event.call.call_class != MT_CALL_CONTEXT_INIT;
}

static bool needs_bulk(const void *context)
{
    const reference_need *need = context;
    return need->has_none && !need->needs_one;
}

static void merge(void *context, void *gathered, mt_process *process)
{
    reference_used *state = context;
    const reference_need *need = gathered;
    state->any_missing |= need->has_none && need->needs_one;
    if (!process->reference)
        return;
    const mt_reference_machine *machine = mt_reference_describe(process->reference);
    state->any_bundled |= machine->bundled;
    state->any_busy |= machine->busy;
    if (!state->first)
        state->first =
            json_pack("{s:o, s:o, s:b}", "origin", mt_json_text(process->reference_origin), "gpu",
                      mt_json_text(machine->gpu), "bundled", machine->bundled);
}

static bool finish(void *context, const mt_walk_options *options, json_t *result, mt_error *error)
{
    (void)options;
    (void)error;
    const reference_used *state = context;
    json_object_set_new(result, "reference", state->first ? state->first : json_null());
    /* A profile may not describe its machine well enough to find the cached reference. */
    bool is_imported = json_is_object(json_object_get(result, "imported"));
    if (state->any_missing || !state->first)
        mt_result_note(result, mt_format("There is no reference for this machine, so no saving is "
                                         "claimed. Next: run `memtrace calibrate%s` on it%s.",
                                         is_imported ? " -o FILE" : "",
                                         is_imported ? ", and pass that to --reference" : ""));
    if (state->any_bundled)
        mt_result_note(result,
                       mt_format("Savings rest on a reference from another machine with the "
                                 "same GPU. For this one's own, run `memtrace calibrate` on it."));
    if (state->any_busy)
        mt_result_note(result,
                       mt_format("The reference was measured while other work used the GPU, "
                                 "so savings may be too low."));
    return true;
}

const mt_section mt_section_reference = {
    sizeof(reference_used),
    {.begin = begin, .step = take_step, .needs_bulk = needs_bulk},
    finish,
    merge,
    sizeof(reference_need)};
