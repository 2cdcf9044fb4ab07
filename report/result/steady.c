#include "report/result/steady.h"

#include "report/result/values.h"

#include <math.h>

enum {
    MAX_ONE_TIME_COSTS = 8
};

static double step_ns_of(const mt_steady *steady)
{
    return (double)(steady->end_ns - steady->start_ns) / (double)steady->steps;
}

/* `share` is that of the group's calls which lie in the stretch. Light mode's replay covers no
 * whole stretch, but a saving that is nearly all made there can be shared out among its steps. */
static double saving_per_step_ns(const mt_steady *steady, const mt_estimate *estimate, double share)
{
    if (!estimate || !(estimate->saving_ns > 0) || share <= 0.5)
        return NAN;
    double gain_ns = estimate->steady_gain_ns;
    if (isnan(gain_ns) && share >= MT_NEARLY_ALL_STEADY_SHARE && !steady->has_removed)
        gain_ns = (estimate->saving_ns + estimate->once_ns) * share;
    double step_gain_ns = gain_ns / (double)steady->steps;
    return step_gain_ns >= 1 && step_gain_ns <= step_ns_of(steady) ? step_gain_ns : NAN;
}

void mt_json_add_steady(json_t *row, const mt_group *group)
{
    const mt_finding *leader = mt_group_leader(group);
    const mt_steady *steady = &leader->check->process->outline.steady;
    uint64_t calls = 0;
    uint64_t steady_calls = 0;
    for (size_t i = 0; i < group->members.count; i++) {
        calls += group->members.items[i]->subject.calls;
        steady_calls += group->members.items[i]->subject.steady_calls;
    }
    bool is_one_time = leader->is_one_time || (calls > 0 && steady_calls == 0);
    double saving_ns = NAN;
    if (steady_calls > 0 && !is_one_time)
        saving_ns = saving_per_step_ns(steady, group->fixes[group->first_fix].estimate,
                                       (double)steady_calls / (double)calls);
    json_object_set_new(row, "one_time", json_boolean(is_one_time));
    json_object_set_new(row, "saving_per_step_ns", mt_json_whole(saving_ns));
}

static void add_one_time_cost(mt_steady_summary *summary, const mt_process *process,
                              const mt_one_time_cost *cost)
{
    double total_ns = round(cost->memory_ns) + round(cost->loading_ns);
    json_t *known = mt_map_get(&summary->one_time_costs, cost->place->origin);
    if (mt_json_number_at(known, "total_ns") >= total_ns)
        return;
    json_decref(known);
    json_t *row = mt_json_origin(process->sites, cost->place->origin);
    json_object_update_new(row, json_pack("{s:o, s:o, s:o}", "total_ns", mt_json_whole(total_ns),
                                          "memory_ns", mt_json_whole(cost->memory_ns), "loading_ns",
                                          mt_json_whole(cost->loading_ns)));
    mt_map_put(&summary->one_time_costs, cost->place->origin, row);
}

void mt_steady_summary_add(mt_steady_summary *summary, const mt_process *process,
                           const mt_selection *selection)
{
    const mt_steady *steady = &process->outline.steady;
    const mt_costs *costs = &selection->requests.costs;
    if (steady->steps == 0)
        return;
    double least_ns = MT_MAX(MT_MIN_ONE_TIME_SHARE * selection->active_ns, MT_MIN_ONE_TIME_NS);
    for (size_t i = 0; i < costs->one_time.count; i++) {
        const mt_one_time_cost *cost = &costs->one_time.items[i];
        if (cost->memory_ns + cost->loading_ns >= least_ns)
            add_one_time_cost(summary, process, cost);
    }
    double step_ns = step_ns_of(steady);
    summary->shortest_step_ns =
        summary->steady ? MT_MIN(summary->shortest_step_ns, step_ns) : step_ns;
    summary->longest_step_ns = MT_MAX(summary->longest_step_ns, step_ns);
    if (mt_json_number_at(summary->steady, "end_ns") -
            mt_json_number_at(summary->steady, "start_ns") >=
        (double)(steady->end_ns - steady->start_ns))
        return;
    json_decref(summary->steady);
    summary->steady =
        json_pack("{s:o, s:I, s:I, s:o, s:o, s:o, s:o}", "steps", mt_json_count(steady->steps),
                  "start_ns", (json_int_t)mt_process_time_ns(process, steady->start_ns), "end_ns",
                  (json_int_t)mt_process_time_ns(process, steady->end_ns), "step_ns",
                  mt_json_whole(step_ns), "gpu_busy", mt_json_real(steady->gpu_busy), "site",
                  mt_json_site(steady->place ? steady->place->site : NULL), "pid",
                  mt_json_count(process->trace->header.pid));
    json_object_set_new(summary->steady, "process", mt_json_count(process->index));
}

void mt_steady_summary_close(mt_steady_summary *summary, json_t *result)
{
    json_t *rows = json_array();
    size_t cursor = 0;
    for (json_t *row = NULL; (row = mt_map_next(&summary->one_time_costs, &cursor));)
        json_array_append_new(rows, row);
    mt_map_clear(&summary->one_time_costs, NULL);
    mt_json_sort(rows, "total_ns", "memory_ns");
    while (json_array_size(rows) > MAX_ONE_TIME_COSTS)
        json_array_remove(rows, MAX_ONE_TIME_COSTS);
    json_object_set_new(result, "one_time_costs", rows);

    /* Where processes differ in their steps, a figure for "a step" could be any one's. */
    if (summary->longest_step_ns > MT_OPENING_STEP_FACTOR * summary->shortest_step_ns) {
        json_t *findings = json_object_get(result, "findings");
        for (size_t i = 0; i < json_array_size(findings); i++)
            json_object_set_new(json_array_get(findings, i), "saving_per_step_ns", json_null());
        json_decref(summary->steady);
        summary->steady = NULL;
    }
    json_object_set_new(result, "steady", summary->steady ? summary->steady : json_null());
}
