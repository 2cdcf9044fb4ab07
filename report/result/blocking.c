/* Where the time inside blocking copies went, and which of them mostly waited for a kernel. Such a
 * copy looks slow in any profile of host calls, yet there is nothing in it to fix. */
#include "report/analysis/timing.h"
#include "report/result/result.h"
#include "report/result/values.h"

#include <stdlib.h>

/* A site that waited less than this in all misleads nobody. */
#define MIN_WAIT_NS 200000.0

#define PARTS(X) X(waiting) X(setup) X(staging) X(issue) X(transfer) X(return ) X(profiler)
#define DECLARE_PART(name) PART_##name,
enum {
    PARTS(DECLARE_PART) PART_COUNT
};

typedef struct {
    const mt_site *site;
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
    MT_ARRAY(waiter) waiters; /* by site */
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

static void take_step(void *context, const mt_step *step)
{
    blocking *state = context;
    if (!step->selected || !step->measured->timing.blocks)
        return;
    split(state, step);
    waiter *site = MT_AT(&state->waiters, step->place->site->index);
    double wait_ns = step->measured->wait_kernel ? step->measured->wait_ns : 0;
    site->site = step->place->site;
    site->count++;
    site->wait_ns += wait_ns;
    site->copy_ns += mt_timing_busy_ns(&step->measured->timing);
    if (wait_ns > site->longest_wait_ns) {
        site->longest_wait_ns = wait_ns;
        site->kernel = mt_sites_name(state->process->sites, state->process->trace,
                                     step->measured->wait_kernel);
    }
}

static bool finish(void *context, const mt_walk_options *options, json_t *result, mt_error *error)
{
    (void)options;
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

    json_t *waiting = json_array();
    for (size_t i = 0; i < state->waiters.count; i++) {
        const waiter *site = &state->waiters.items[i];
        if (site->wait_ns > MT_MAX(site->copy_ns, MIN_WAIT_NS))
            json_array_append_new(waiting, json_pack("{s:o, s:o, s:o, s:o, s:o}", "site",
                                                     mt_json_site(site->site), "count",
                                                     mt_json_count(site->count), "wait_ns",
                                                     mt_json_whole(site->wait_ns), "copy_ns",
                                                     mt_json_whole(site->copy_ns), "kernel",
                                                     mt_json_text(site->kernel)));
    }
    mt_json_sort(waiting, "wait_ns", "copy_ns");
    json_object_set_new(result, "waiting", waiting);
    free(state->waiters.items);
    return true;
}

const mt_section mt_section_blocking = {
    sizeof(blocking), {NULL, begin, take_step, NULL, NULL, ~MT_CLASS(COPY), NULL}, finish};
