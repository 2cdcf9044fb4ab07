/* Where the time inside blocking copies went, and which of them mostly waited for a kernel. Such a
 * copy looks slow in any profile of host calls, yet there is nothing in it to fix. For this, an
 * async copy with its synchronise counts as a blocking one. */
#include "report/analysis/timing.h"
#include "report/policy.h"
#include "report/result/result.h"
#include "report/result/values.h"

#include <stdlib.h>
#include <string.h>

#define PARTS(X) X(waiting) X(setup) X(staging) X(issue) X(transfer) X(return ) X(profiler)
#define DECLARE_PART(name) PART_##name,
enum {
    PARTS(DECLARE_PART) PART_COUNT
};

typedef struct {
    uint64_t count;
    double wait_ns;
    double copy_ns;
    double longest_wait_ns;
    const char *kernel; /* of the longest wait */
} waiter;

typedef struct {
    mt_process *process;
    uint64_t count;
    double parts_ns[PART_COUNT];
    MT_ARRAY(waiter) waiters;      /* by origin */
    MT_ARRAY(double) open_copy_ns; /* by thread: its last copy's time, unless that one blocked */
} blocking;

static void begin(void *context, mt_process *process)
{
    blocking *state = context;
    state->process = process;
}

static void split(blocking *state, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    double end_ns = mt_ns(MT_END_NS(call));
    double left_ns = mt_ns(call->duration_ns);
    struct {
        int part;
        double ns;
    } pieces[] = {
        {PART_profiler, mt_ns(step->phase_ns[MT_PHASE_PROFILER])},
        {PART_setup, step->measured->timing.load_ns},
        {PART_waiting, step->measured->wait_ns},
        {PART_transfer, MT_MIN(mt_ns(step->gpu_end_ns), end_ns) - mt_ns(step->gpu_start_ns)},
        {mt_is_staged(call) && call->dst_kind == MT_KIND_PAGEABLE ? PART_staging : PART_return,
         end_ns - mt_ns(step->gpu_end_ns)},
        {mt_is_staged(call) && call->src_kind == MT_KIND_PAGEABLE ? PART_staging : PART_issue,
         left_ns},
    };
    for (size_t i = 0; i < MT_COUNT_OF(pieces); i++) {
        double ns = MT_MAX(MT_MIN(pieces[i].ns, left_ns), 0);
        state->parts_ns[pieces[i].part] += ns;
        left_ns -= ns;
    }
    state->count++;
}

static void add_wait(blocking *state, const mt_step *step, double wait_ns, double copy_ns)
{
    waiter *line = MT_AT(&state->waiters, step->owner->origin);
    wait_ns = step->measured->wait_kernel ? wait_ns : 0;
    line->count++;
    line->wait_ns += wait_ns;
    line->copy_ns += copy_ns;
    if (wait_ns > line->longest_wait_ns) {
        line->longest_wait_ns = wait_ns;
        line->kernel = mt_sites_name(state->process->sites, state->process->trace,
                                     step->measured->wait_kernel);
    }
}

static void take_step(void *context, const mt_step *step)
{
    blocking *state = context;
    const mt_measured *measured = step->measured;
    double *open_copy_ns = MT_AT(&state->open_copy_ns, step->thread);
    double copy_ns = *open_copy_ns;
    *open_copy_ns = 0;
    if (!step->selected)
        return;
    if (step->sort != MT_CALL_COPY) {
        if (measured->completes_copy && copy_ns > 0)
            add_wait(state, step, measured->drain_ns, copy_ns);
    } else if (measured->timing.blocks) {
        split(state, step);
        add_wait(state, step, measured->wait_ns, mt_busy_ns(step));
    } else {
        *open_copy_ns = mt_busy_ns(step);
    }
}

static void merge(void *context, void *gathered, mt_process *process)
{
    blocking *state = context;
    blocking *part = gathered;
    state->count += part->count;
    for (int i = 0; i < PART_COUNT; i++)
        state->parts_ns[i] += part->parts_ns[i];
    for (size_t i = 0; i < part->waiters.count; i++) {
        const waiter *own = &part->waiters.items[i];
        size_t origin = mt_process_run_origin(process, i);
        waiter *line = MT_AT(&state->waiters, origin);
        line->count += own->count;
        line->wait_ns += own->wait_ns;
        line->copy_ns += own->copy_ns;
        if (own->longest_wait_ns > line->longest_wait_ns) {
            line->longest_wait_ns = own->longest_wait_ns;
            line->kernel = own->kernel;
        }
    }
    free(part->waiters.items);
    free(part->open_copy_ns.items);
}

/* The caller frees it. */
static char *name_of_place(const json_t *site, const json_t *library)
{
    json_t *parts = json_pack("[O, O, O]", json_object_get(site, "label"),
                              json_object_get(site, "file"), library);
    char *name = json_dumps(parts, JSON_COMPACT);
    json_decref(parts);
    return name;
}

static void add_place(json_t *places, const json_t *site, const json_t *library)
{
    char *name = name_of_place(site, library);
    json_object_set_new(places, name, json_true());
    free(name);
}

/* Where ending the wait is a finding, the report must not also say that there is no saving. Returns
 * an object whose keys name those places. */
static json_t *hidden_syncs(const json_t *result)
{
    json_t *places = json_object();
    const json_t *findings = json_object_get(result, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const json_t *others = json_object_get(finding, "other_sites");
        if (strcmp(mt_json_text_at(finding, "rule"), "hidden-sync") != 0)
            continue;
        add_place(places, json_object_get(finding, "site"), json_object_get(finding, "library"));
        for (size_t j = 0; j < json_array_size(others); j++) {
            const json_t *other = json_array_get(others, j);
            add_place(places, other, json_object_get(other, "library"));
        }
    }
    return places;
}

static json_t *json_waiting(const blocking *state, const mt_sites *sites, const json_t *result)
{
    json_t *rows = json_array();
    json_t *found = hidden_syncs(result);
    for (size_t origin = 0; origin < state->waiters.count; origin++) {
        const waiter *line = &state->waiters.items[origin];
        if (line->wait_ns <= MT_MAX(line->copy_ns, MT_MIN_LISTED_WAIT_NS))
            continue;
        json_t *row = mt_json_origin(sites, origin);
        json_object_update_new(
            row, json_pack("{s:o, s:o, s:o, s:o}", "count", mt_json_count(line->count), "wait_ns",
                           mt_json_whole(line->wait_ns), "copy_ns", mt_json_whole(line->copy_ns),
                           "kernel", mt_json_text(line->kernel)));
        char *name = name_of_place(json_object_get(row, "site"), json_object_get(row, "library"));
        if (!json_object_get(found, name))
            json_array_append(rows, row);
        free(name);
        json_decref(row);
    }
    json_decref(found);
    mt_json_sort(rows, "wait_ns", "copy_ns");
    return rows;
}

static bool finish(void *context, const mt_walk_options *options, json_t *result, mt_error *error)
{
    (void)error;
#define PART_NAME(name) #name "_ns",
    static const char *const names[PART_COUNT] = {PARTS(PART_NAME)};
    blocking *state = context;
    json_t *parts = json_pack("{s:o}", "count", mt_json_count(state->count));
    for (int i = 0; i < PART_COUNT; i++)
        json_object_set_new(parts, names[i], mt_json_whole(state->parts_ns[i]));
    if (state->count == 0)
        json_decref(parts);
    json_object_set_new(result, "blocking", state->count ? parts : json_null());

    json_object_set_new(result, "waiting", json_waiting(state, options->sites, result));
    free(state->waiters.items);
    return true;
}

const mt_section mt_section_blocking = {
    sizeof(blocking),
    {NULL, begin, take_step, NULL, NULL, ~(MT_CLASS(COPY) | MT_CLASS(SYNC_STREAM)), NULL},
    finish,
    merge,
    sizeof(blocking)};
