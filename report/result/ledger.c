#include "report/result/ledger.h"

#include "report/result/group_row.h"
#include "report/result/values.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    json_t *object; /* from the process where it is worth most */
    double worth_ns;
    uint64_t key;
    uint64_t count;
    uint64_t processes;
    mt_parallel cost;
    mt_parallel saving;
    mt_parallel firm_saving; /* of the processes in which it is no bound */
} entry;

typedef struct {
    const mt_site *site;
    uint64_t copies;
    uint64_t bytes;
    mt_parallel cost;
    double kinds_ns[MT_COST_COUNT];
} site_total;

typedef struct {
    size_t group;
    double cost_ns;
    double kinds_ns[MT_COST_COUNT];
    double saving_ns;
    bool made_calls; /* a launcher may start CUDA and do nothing with it */
} process_total;

struct mt_ledger {
    mt_map findings; /* by rule and origin */
    mt_map dismissals;
    MT_ARRAY(entry *) finding_order;
    MT_ARRAY(entry *) dismissal_order;
    MT_ARRAY(site_total) sites;
    MT_ARRAY(process_total) processes;
    mt_parallel saving, with_bounds, active, tracer;
    bool has_reference;
    bool lacks_tracer_cost;
    bool is_a_stretch; /* of the run, to which the tracer's cost in all of it does not apply */
};

mt_ledger *mt_ledger_new(void)
{
    return mt_allocate(sizeof(mt_ledger));
}

static site_total *total_of(mt_ledger *ledger, const mt_site *site)
{
    site_total *total = MT_AT(&ledger->sites, site->index);
    total->site = site;
    return total;
}

void mt_ledger_count(mt_ledger *ledger, const mt_site *site, uint64_t copies, uint64_t bytes)
{
    site_total *total = total_of(ledger, site);
    total->copies += copies;
    total->bytes += bytes;
}

/* Takes the object. */
static void offer(entry *merged, json_t *object, double worth_ns)
{
    if (merged->object && merged->worth_ns >= worth_ns) {
        json_decref(object);
        return;
    }
    json_decref(merged->object);
    merged->object = object;
    merged->worth_ns = worth_ns;
}

static uint64_t key_of(const mt_rule *rule, const mt_place *place)
{
    return mt_key((uintptr_t)rule, place->origin);
}

/* A finding whose first fix is boost stands apart from one that another process has at its line,
 * since their savings are of different fixes. */
static uint64_t boost_key(uint64_t key)
{
    return mt_key(key, 1);
}

static void dismiss(mt_ledger *ledger, const mt_process *process, const mt_dismissal *dismissal)
{
    uint64_t key = key_of(dismissal->rule, dismissal->place);
    entry *merged = mt_map_obtain(&ledger->dismissals, key, sizeof *merged);
    merged->key = key;
    if (!merged->object)
        *MT_PUSH(&ledger->dismissal_order) = merged;
    json_t *row =
        json_pack("{s:s, s:o, s:o}", "rule", dismissal->rule->name, "cost_ns",
                  mt_json_whole(dismissal->busy_ns), "text", mt_json_text(dismissal->text));
    mt_json_add_place(row, process, dismissal->place);
    offer(merged, row, dismissal->busy_ns);
}

static void add_group(mt_ledger *ledger, const mt_process *process, const mt_group *group,
                      double active_ns)
{
    const mt_finding *leader = mt_group_leader(group);
    const mt_rule *rule = leader->check->rule;
    if (group->fate != MT_GROUP_SHOWN) {
        char *text = mt_group_excuse(group, active_ns);
        dismiss(ledger, process,
                &(mt_dismissal){rule, leader->tally->place, leader->busy_ns, text});
        free(text);
        return;
    }
    uint64_t key = key_of(rule, leader->tally->place);
    bool is_boost =
        group->fix_count && mt_advice_is_boost(group->fixes[group->first_fix].fix->advice);
    entry *merged =
        mt_map_obtain(&ledger->findings, is_boost ? boost_key(key) : key, sizeof *merged);
    if (!merged->object)
        *MT_PUSH(&ledger->finding_order) = merged;
    json_t *row = mt_json_group(group);
    json_object_set_new(row, "process", mt_json_count(process->index));
    merged->count += mt_json_count_at(row, "count");
    merged->processes++;
    mt_parallel_add(&merged->cost, process->group, group->cost->saving_ns);
    mt_parallel_add(&merged->saving, process->group, mt_json_number_at(row, "saving_ns"));
    if (!json_is_true(json_object_get(row, "bound")))
        mt_parallel_add(&merged->firm_saving, process->group, mt_json_number_at(row, "saving_ns"));
    offer(merged, row, mt_group_worth_ns(group));
}

/* A site's library lines are places of their own. */
static void add_sites(mt_ledger *ledger, const mt_process *process, const mt_costs *costs)
{
    MT_ARRAY(double) by_site = {0};
    for (size_t i = 0; i < costs->places.count; i++) {
        const mt_place_cost *place = &costs->places.items[i];
        for (int kind = 0; place->place && kind < MT_COST_COUNT; kind++) {
            total_of(ledger, place->place->site)->kinds_ns[kind] += place->cost_ns[kind];
            *MT_AT(&by_site, place->place->site->index) += place->cost_ns[kind];
        }
    }
    for (size_t i = 0; i < by_site.count; i++) {
        if (by_site.items[i] > 0)
            mt_parallel_add(&ledger->sites.items[i].cost, process->group, by_site.items[i]);
    }
    free(by_site.items);
}

/* A line that is not worth its rule's own fix may be shown for boost. That group comes last.
 * Returns a set of the key_of of its lines. */
static mt_map lines_shown_for_boost(const mt_selection *selection)
{
    mt_map lines = {0};
    size_t count = selection->groups.count;
    const mt_group *last = count ? &selection->groups.items[count - 1] : NULL;
    if (!last || !mt_group_leader(last)->is_only_for_boost)
        return lines;
    const mt_rule *rule = mt_group_leader(last)->check->rule;
    for (size_t i = 0; i < last->members.count; i++) {
        mt_finding *member = last->members.items[i];
        mt_map_put(&lines, key_of(rule, member->tally->place), member);
        for (size_t j = 0; j < member->other_places.count; j++)
            mt_map_put(&lines, key_of(rule, member->other_places.items[j]), member);
    }
    return lines;
}

void mt_ledger_add(mt_ledger *ledger, const mt_process *process, const mt_selection *selection)
{
    const mt_costs *costs = &selection->requests.costs;
    mt_map boosted = lines_shown_for_boost(selection);
    for (size_t i = 0; i < selection->check_count; i++) {
        for (size_t j = 0; j < selection->checks[i].dismissals.count; j++) {
            const mt_dismissal *dismissal = &selection->checks[i].dismissals.items[j];
            if (!mt_map_get(&boosted, key_of(dismissal->rule, dismissal->place)))
                dismiss(ledger, process, dismissal);
        }
    }
    mt_map_clear(&boosted, NULL);
    for (size_t i = 0; i < selection->groups.count; i++) {
        if (selection->groups.items[i].fate != MT_GROUP_ABSORBED)
            add_group(ledger, process, &selection->groups.items[i], selection->active_ns);
    }
    add_sites(ledger, process, costs);
    process_total *total = MT_PUSH(&ledger->processes);
    total->group = process->group;
    total->made_calls = costs->places.count > 0;
    total->saving_ns = selection->saving_ns;
    for (int kind = 0; kind < MT_COST_COUNT; kind++) {
        total->kinds_ns[kind] = costs->cost_ns[kind];
        total->cost_ns += costs->cost_ns[kind];
    }
    mt_parallel_add(&ledger->saving, process->group, selection->saving_ns);
    mt_parallel_add(&ledger->with_bounds, process->group, selection->with_bounds_ns);
    mt_parallel_add(&ledger->active, process->group, selection->active_ns);
    mt_parallel_add(&ledger->tracer, process->group, costs->tracer_ns);
    ledger->has_reference |= process->reference != NULL;
    ledger->lacks_tracer_cost |= (process->lacks & MT_NEEDS(TRACER_COST)) != 0;
    ledger->is_a_stretch = process->filter.from_ns || process->filter.to_ns;
}

/* Frees the times. */
static json_t *take_time(mt_parallel *times, bool is_known)
{
    json_t *value = mt_json_whole(is_known ? mt_parallel_ns(times) : NAN);
    free(times->items);
    return value;
}

static json_t *close_findings(mt_ledger *ledger)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < ledger->finding_order.count; i++) {
        entry *merged = ledger->finding_order.items[i];
        json_t *row = merged->object;
        bool has_saving = !json_is_null(json_object_get(row, "saving_ns"));
        json_object_set_new(row, "count", mt_json_count(merged->count));
        json_object_set_new(row, "cost_ns", take_time(&merged->cost, true));
        bool is_bound = json_is_true(json_object_get(row, "bound"));
        json_object_set_new(
            row, "saving_ns",
            take_time(is_bound ? &merged->saving : &merged->firm_saving, has_saving));
        free(is_bound ? merged->firm_saving.items : merged->saving.items);
        json_object_set(json_array_get(json_object_get(row, "fixes"), 0), "saving_ns",
                        json_object_get(row, "saving_ns"));
        json_object_set_new(row, "processes", mt_json_count(merged->processes));
        json_array_append_new(rows, row);
    }
    mt_json_sort(rows, "saving_ns", "cost_ns");
    return rows;
}

static json_t *close_dismissals(mt_ledger *ledger)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < ledger->dismissal_order.count; i++) {
        const entry *merged = ledger->dismissal_order.items[i];
        /* Another process may have made a finding of it. */
        if (!mt_map_get(&ledger->findings, merged->key) &&
            !mt_map_get(&ledger->findings, boost_key(merged->key)))
            json_array_append(rows, merged->object);
        json_decref(merged->object);
    }
    mt_json_sort(rows, "cost_ns", "cost_ns");
    return rows;
}

#define COST_NAME(NAME, name) name,
static const char *const cost_names[MT_COST_COUNT] = {MT_COST_KINDS(COST_NAME)};

static const char *main_cost_of(const site_total *total)
{
    int largest = 0;
    for (int kind = 1; kind < MT_COST_COUNT; kind++)
        largest = total->kinds_ns[kind] > total->kinds_ns[largest] ? kind : largest;
    return total->kinds_ns[largest] > 0 ? cost_names[largest] : NULL;
}

static json_t *close_sites(mt_ledger *ledger)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < ledger->sites.count; i++) {
        site_total *total = &ledger->sites.items[i];
        if (!total->site)
            continue;
        json_array_append_new(
            rows,
            json_pack("{s:o, s:o, s:o, s:o, s:s?, s:o}", "site", mt_json_site(total->site),
                      "copies", mt_json_count(total->copies), "bytes", mt_json_count(total->bytes),
                      "cost_ns", take_time(&total->cost, true), "main_cost", main_cost_of(total),
                      "source", mt_json_text(*total->site->source ? total->site->source : NULL)));
        json_object_set_new(json_array_get(rows, json_array_size(rows) - 1), "source_first_line",
                            *total->site->source ? mt_json_count(total->site->source_first_line)
                                                 : json_null());
    }
    mt_json_sort(rows, "cost_ns", "bytes");
    return rows;
}

static void close_processes(const mt_ledger *ledger, json_t *result)
{
    json_t *rows = json_object_get(result, "processes");
    size_t count = ledger->processes.count;
    size_t slowest = 0;
    size_t workers = 0;
    double sum_ns = 0;
    for (size_t i = 0; i < count; i++) {
        const process_total *total = &ledger->processes.items[i];
        json_object_set_new(json_array_get(rows, i), "cost_ns", mt_json_whole(total->cost_ns));
        json_object_set_new(json_array_get(rows, i), "saving_ns",
                            mt_json_whole(ledger->has_reference ? total->saving_ns : NAN));
        json_object_set_new(json_array_get(rows, i), "slow", json_false());
        slowest = total->cost_ns > ledger->processes.items[slowest].cost_ns ? i : slowest;
        sum_ns += total->cost_ns;
        workers += total->made_calls;
    }
    double rank = mt_json_number_at(json_array_get(rows, slowest), "rank");
    if (workers < 2 || isnan(rank))
        return;
    double slowest_ns = ledger->processes.items[slowest].cost_ns;
    double others_ns = (sum_ns - slowest_ns) / (double)(workers - 1);
    bool stands_out = slowest_ns > MT_SLOW_RANK_FACTOR * others_ns;
    json_object_set_new(json_array_get(rows, slowest), "slow", json_boolean(stands_out));
    if (stands_out)
        mt_result_note(result, mt_format("Rank %.0f is the slow one: moving memory held it up for "
                                         "%s, and the others for %s on average.",
                                         rank, mt_duration_text(slowest_ns).text,
                                         mt_duration_text(others_ns).text));
}

/* Of processes that ran side by side, the costliest counts, with all its parts. The parts are
 * rounded as a running sum, so that they still add up. */
static void close_costs(const mt_ledger *ledger, json_t *totals, bool is_known)
{
    MT_ARRAY(const process_total *) costliest = {0};
    for (size_t i = 0; i < ledger->processes.count; i++) {
        const process_total *total = &ledger->processes.items[i];
        const process_total **known = MT_AT(&costliest, total->group);
        *known = *known && (*known)->cost_ns >= total->cost_ns ? *known : total;
    }
    double sum_ns = is_known ? 0 : NAN;
    json_object_set_new(totals, "cost_ns", json_null());
    for (int kind = 0; kind < MT_COST_COUNT; kind++) {
        double before_ns = round(sum_ns);
        for (size_t i = 0; i < costliest.count; i++)
            sum_ns += costliest.items[i] ? costliest.items[i]->kinds_ns[kind] : 0;
        char *key = mt_format("%s_cost_ns", cost_names[kind]);
        json_object_set_new(totals, key, mt_json_whole(round(sum_ns) - before_ns));
        free(key);
    }
    json_object_set_new(totals, "cost_ns", mt_json_whole(sum_ns));
    free(costliest.items);
}

void mt_ledger_close(mt_ledger *ledger, json_t *result)
{
    json_t *totals = json_object_get(result, "totals");
    bool watched = ledger->sites.count || json_is_true(json_object_get(result, "saw_every_call"));
    json_object_set_new(totals, "active_ns", take_time(&ledger->active, watched));
    close_costs(ledger, totals, watched);
    double bound_ns =
        round(mt_parallel_ns(&ledger->with_bounds)) - round(mt_parallel_ns(&ledger->saving));
    free(ledger->with_bounds.items);
    json_object_set_new(totals, "saving_ns", take_time(&ledger->saving, ledger->has_reference));
    json_object_set_new(totals, "bound_ns", mt_json_whole(ledger->has_reference ? bound_ns : NAN));
    json_object_set_new(totals, "tracer_ns",
                        take_time(&ledger->tracer, ledger->has_reference && !ledger->is_a_stretch &&
                                                       !ledger->lacks_tracer_cost));
    json_object_set_new(result, "findings", close_findings(ledger));
    json_object_set_new(result, "checked", close_dismissals(ledger));
    json_object_set_new(result, "sites", close_sites(ledger));
    close_processes(ledger, result);

    mt_map_clear(&ledger->findings, free);
    mt_map_clear(&ledger->dismissals, free);
    free(ledger->finding_order.items);
    free(ledger->dismissal_order.items);
    free(ledger->sites.items);
    free(ledger->processes.items);
    free(ledger);
}
