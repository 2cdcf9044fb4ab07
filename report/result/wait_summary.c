/* Where threads waited and whom their calls held up, by line, summed over a run's processes.
 *
 * The JSON of `memtrace waits` has the totals count, timed_count, wait_ns, hidden_ns and
 * idle_ns, and `lines` with these fields. Its CSV has the same for each process, with the
 * victims in columns.
 *
 *   site, library, label   The line; `processes` is how many have it.
 *   count, timed_count     Its calls that found earlier work unfinished; those with GPU times.
 *   wait_ns                Until that work ended. hidden_ns is the part in memory calls, and
 *                          on_others_ns the part for other threads' work.
 *   idle_ns                From the end of the awaited kernels to the start of the next, less any
 *                          loading of code; null without GPU times. If several lines wait before
 *                          the next launch, the first gets it.
 *   longest_ns             The longest wait, which hidden, api and kernel describe.
 *   blocked, queued        Null, or count, total_ns and the victim that the line held up longest:
 *                          at the driver's lock, or at a copy engine.
 */
#include "report/analysis/waits.h"
#include "report/result/result.h"
#include "report/result/values.h"

#include <math.h>
#include <stdlib.h>

/* The calls or copies that a line held up, and the line of the one that it held up longest. */
typedef struct {
    uint64_t count;
    double ns;
    double longest_ns; /* 0 if none of them has a line */
    size_t origin;
} victims;

typedef struct {
    uint64_t processes;
    uint64_t count;
    uint64_t timed_count;
    double wait_ns;
    double hidden_ns;
    double idle_ns;
    double on_others_ns;
    /* Of the longest wait: */
    double longest_ns;
    const char *kernel;
    const char *api;
    bool is_hidden;

    victims blocked;
    victims queued;
} line_total;

typedef struct {
    MT_ARRAY(line_total) lines; /* by origin */
} wait_summary;

static void add_victims(victims *all, uint64_t count, double ns, const mt_place *worst,
                        double worst_ns)
{
    all->count += count;
    all->ns += ns;
    if (worst && worst_ns > all->longest_ns) {
        all->longest_ns = worst_ns;
        all->origin = worst->origin;
    }
}

static void add_place(line_total *line, const mt_process *process, const mt_place_waits *waits)
{
    line->processes++;
    line->count += waits->count;
    line->timed_count += waits->timed_count;
    line->wait_ns += waits->wait_ns;
    line->hidden_ns += waits->hidden_ns;
    line->idle_ns += waits->idle_ns;
    line->on_others_ns += waits->on_others_ns;
    if (waits->longest_ns > line->longest_ns) {
        line->longest_ns = waits->longest_ns;
        line->kernel = mt_sites_name(process->sites, process->trace, waits->kernel);
        line->api = mt_sites_name(process->sites, process->trace, waits->api);
        line->is_hidden = waits->is_hidden;
    }
    add_victims(&line->blocked, waits->blocked_count, waits->blocked_ns, waits->victim,
                waits->victim_ns);
    add_victims(&line->queued, waits->queued_count, waits->queued_ns, waits->queue_victim,
                waits->queue_victim_ns);
}

static void end(void *context, mt_process *process)
{
    wait_summary *state = context;
    const mt_place_waits *waits = NULL;
    for (size_t i = 0; (waits = mt_waits_at(process->waits, i)); i++) {
        if (waits->place)
            add_place(MT_AT(&state->lines, waits->place->origin), process, waits);
    }
}

static json_t *json_victims(const mt_sites *sites, const victims *all)
{
    if (all->count == 0)
        return json_null();
    return json_pack("{s:o, s:o, s:o}", "count", mt_json_count(all->count), "total_ns",
                     mt_json_whole(all->ns), "victim",
                     all->longest_ns > 0 ? mt_json_origin(sites, all->origin) : json_null());
}

static json_t *json_name(const char *name)
{
    return mt_json_text(name && *name ? name : NULL);
}

static json_t *json_line(const mt_sites *sites, size_t origin, const line_total *line)
{
    json_t *row = mt_json_origin(sites, origin);
    json_object_update_new(
        row, json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "processes",
                       mt_json_count(line->processes), "count", mt_json_count(line->count),
                       "timed_count", mt_json_count(line->timed_count), "wait_ns",
                       mt_json_whole(line->wait_ns), "idle_ns",
                       mt_json_whole(line->timed_count ? line->idle_ns : NAN), "on_others_ns",
                       mt_json_whole(line->timed_count ? line->on_others_ns : NAN), "longest_ns",
                       mt_json_whole(line->longest_ns), "hidden",
                       line->count ? json_boolean(line->is_hidden) : json_null(), "api",
                       json_name(line->api), "kernel", json_name(line->kernel), "blocked",
                       json_victims(sites, &line->blocked), "queued",
                       json_victims(sites, &line->queued)));
    json_object_set_new(row, "hidden_ns", mt_json_whole(line->hidden_ns));
    return row;
}

static bool finish(void *context, const mt_walk_options *options, json_t *result, mt_error *error)
{
    (void)error;
    wait_summary *state = context;
    json_t *lines = json_array();
    line_total all = {0};
    for (size_t origin = 0; origin < state->lines.count; origin++) {
        const line_total *line = &state->lines.items[origin];
        if (line->processes == 0)
            continue;
        json_array_append_new(lines, json_line(options->sites, origin, line));
        all.count += line->count;
        all.timed_count += line->timed_count;
        all.wait_ns += line->wait_ns;
        all.idle_ns += line->idle_ns;
        all.hidden_ns += line->hidden_ns;
    }
    mt_json_sort(lines, "wait_ns", "idle_ns");
    json_object_set_new(
        result, "waits",
        json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "count", mt_json_count(all.count),
                  "timed_count", mt_json_count(all.timed_count), "wait_ns",
                  mt_json_whole(all.wait_ns), "hidden_ns", mt_json_whole(all.hidden_ns), "idle_ns",
                  mt_json_whole(all.timed_count ? all.idle_ns : NAN), "lines", lines));
    free(state->lines.items);
    return true;
}

const mt_section mt_section_waits = {sizeof(wait_summary), {.end = end}, .finish = finish};
