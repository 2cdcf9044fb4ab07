#include "report/result/ledger.h"

#include "report/result/values.h"

#include <math.h>
#include <stdlib.h>

/* A fix is worth a finding if it saves this share of the time in which the process used CUDA, and
 * more than the noise of a single call. A bound is less sure, so it has to promise more; half as
 * much if its fix takes no work. */
#define MIN_SHARE 0.004
#define MIN_BOUND_SHARE 0.02
#define MIN_SAVING_NS 50000.0
/* Lines that are each worth too little make one finding if together they are worth this share. */
#define MIN_POOLED_SHARE 0.03
/* A rank is called slow if moving memory costs it this much more than the others' mean. */
#define SLOW_RANK_FACTOR 1.25

typedef struct {
    json_t *object; /* from the process where it is worth most */
    double worth_ns;
    uint64_t key;
    uint64_t count;
    uint64_t processes;
    mt_parallel cost;
    mt_parallel saving;
} entry;

typedef struct {
    const mt_site *site;
    uint64_t copies;
    uint64_t bytes;
    mt_parallel cost;
} site_total;

typedef struct {
    double cost_ns;
    double saving_ns;
    double bound_ns;
    bool made_calls; /* a launcher may start CUDA and do nothing with it */
} process_total;

struct mt_ledger {
    mt_map findings; /* by rule and site */
    mt_map dismissals;
    MT_ARRAY(entry *) finding_order;
    MT_ARRAY(entry *) dismissal_order;
    MT_ARRAY(site_total) sites;
    MT_ARRAY(process_total) processes;
    mt_parallel cost, costs[MT_COST_COUNT], saving, bound, tracer;
    bool has_reference;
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

static void dismiss(mt_ledger *ledger, const mt_dismissal *dismissal)
{
    uint64_t key = mt_key((uintptr_t)dismissal->rule, dismissal->site->index);
    entry *merged = mt_map_obtain(&ledger->dismissals, key, sizeof *merged);
    merged->key = key;
    if (!merged->object)
        *MT_PUSH(&ledger->dismissal_order) = merged;
    offer(merged,
          json_pack("{s:s, s:o, s:o, s:o}", "rule", dismissal->rule->name, "site",
                    mt_json_site(dismissal->site), "cost_ns", mt_json_whole(dismissal->cost_ns),
                    "text", mt_json_text(dismissal->text)),
          dismissal->cost_ns);
}

static void dismiss_finding(mt_ledger *ledger, const mt_finding *finding, double active_ns)
{
    mt_figure cost = mt_duration_text(fmax(finding->cost_ns, finding->saving_ns));
    mt_figure count = mt_count_text(finding->count);
    char *noun = mt_format("%s%s", finding->rule->counts ? finding->rule->counts : "call",
                           mt_plural(finding->count));
    char *text = NULL;
    if (isnan(finding->saving_ns))
        text = mt_format("%s %s took %s of the %s spent with CUDA.", count.text, noun, cost.text,
                         mt_duration_text(active_ns).text);
    else if (finding->saving_ns > 0)
        text = mt_format("%s %s took %s; the fix would save %s of the %s spent with CUDA.",
                         count.text, noun, cost.text, mt_duration_text(finding->saving_ns).text,
                         mt_duration_text(active_ns).text);
    else if (finding->fix_cost_ns > 0)
        text = mt_format(
            "%s %s took %s; the fix would gain %s but cost %s.", count.text, noun, cost.text,
            mt_duration_text(MT_MAX(finding->saving_ns + finding->fix_cost_ns, 0)).text,
            mt_duration_text(finding->fix_cost_ns).text);
    else
        text =
            mt_format("%s %s took %s, all of it hidden behind other work or saved by another fix.",
                      count.text, noun, cost.text);
    dismiss(ledger, &(mt_dismissal){finding->rule, finding->site, finding->cost_ns, text});
    free(text);
    free(noun);
}

static json_t *json_finding(const mt_finding *finding)
{
    json_t *object =
        json_pack("{s:s, s:o, s:n, s:n, s:o, s:b, s:o, s:s, s:s?, s:b, s:o}", "rule",
                  finding->rule->name, "site", mt_json_site(finding->site), "count", "cost_ns",
                  "saving_ns", mt_json_whole(finding->saving_ns), "bound", finding->is_bound,
                  "evidence", mt_json_text(finding->evidence), "fix", finding->fix, "caution",
                  finding->caution, "needs_source", !finding->needs_no_rebuild, "range",
                  mt_json_text(*finding->range ? finding->range : NULL));
    mt_json_add_context(object, finding->site);
    json_t *others = json_array();
    for (size_t i = 0; i < finding->other_sites.count; i++)
        json_array_append_new(others, mt_json_site(finding->other_sites.items[i]));
    json_object_set_new(object, "other_sites", others);
    return object;
}

static double worth_ns_of(const mt_finding *finding)
{
    return isnan(finding->saving_ns) ? finding->cost_ns : finding->saving_ns;
}

static void accept_finding(mt_ledger *ledger, const mt_process *process, const mt_finding *finding)
{
    process_total *total = &ledger->processes.items[ledger->processes.count - 1];
    if (!isnan(finding->saving_ns))
        *(finding->is_bound ? &total->bound_ns : &total->saving_ns) += finding->saving_ns;
    entry *merged = mt_map_obtain(
        &ledger->findings, mt_key((uintptr_t)finding->rule, finding->site->index), sizeof *merged);
    if (!merged->object)
        *MT_PUSH(&ledger->finding_order) = merged;
    offer(merged, json_finding(finding), worth_ns_of(finding));
    merged->count += finding->count;
    merged->processes++;
    /* A call that stops blocking can free more time than it took itself. */
    mt_parallel_add(&merged->cost, process->group, fmax(finding->cost_ns, finding->saving_ns));
    mt_parallel_add(&merged->saving, process->group, finding->saving_ns);
}

static bool is_worth_showing(const mt_finding *finding, double min_share, double active_ns)
{
    double share = !finding->is_bound && !isnan(finding->saving_ns) ? MIN_SHARE
                   : finding->needs_no_rebuild                      ? MIN_BOUND_SHARE / 2
                                                                    : MIN_BOUND_SHARE;
    share = fmax(fmax(share, min_share), finding->rule->min_share);
    return finding->is_a_hazard || worth_ns_of(finding) >= MT_MAX(share * active_ns, MIN_SAVING_NS);
}

static bool is_minor(const mt_finding *finding, double active_ns)
{
    return worth_ns_of(finding) > 0 && !is_worth_showing(finding, 0, active_ns);
}

/* Adds up a rule's minor findings, at the largest. False if even their sum is not worth showing. */
static bool accept_pool(mt_ledger *ledger, const mt_process *process, const mt_check *check,
                        double active_ns)
{
    const mt_finding *largest = NULL;
    mt_finding sum = {0};
    size_t line_count = 0;
    for (size_t i = 0; i < check->findings.count; i++) {
        const mt_finding *finding = check->findings.items[i];
        if (!is_minor(finding, active_ns))
            continue;
        largest = largest && worth_ns_of(largest) >= worth_ns_of(finding) ? largest : finding;
        sum.count += finding->count;
        sum.cost_ns += finding->cost_ns;
        sum.saving_ns += finding->saving_ns;
        sum.is_bound |= finding->is_bound;
        line_count++;
    }
    if (line_count < 2)
        return false;
    mt_finding pool = *largest;
    pool.count = sum.count;
    pool.cost_ns = sum.cost_ns;
    pool.saving_ns = sum.saving_ns;
    pool.is_bound = sum.is_bound;
    if (!is_worth_showing(&pool, MIN_POOLED_SHARE, active_ns))
        return false;
    pool.other_sites = sum.other_sites;
    for (size_t i = 0; i < check->findings.count; i++) {
        const mt_finding *finding = check->findings.items[i];
        if (finding != largest && is_minor(finding, active_ns))
            *MT_PUSH(&pool.other_sites) = finding->site;
    }
    pool.evidence = mt_format("%s lines have this fault, each too little to list; the figure is "
                              "for all. The largest, here: %s",
                              mt_count_text(line_count).text, largest->evidence);
    accept_finding(ledger, process, &pool);
    free(pool.evidence);
    free(pool.other_sites.items);
    return true;
}

static void add_check(mt_ledger *ledger, const mt_process *process, const mt_check *check,
                      double active_ns)
{
    for (size_t i = 0; i < check->dismissals.count; i++)
        dismiss(ledger, &check->dismissals.items[i]);
    bool pooled = accept_pool(ledger, process, check, active_ns);
    for (size_t i = 0; i < check->findings.count; i++) {
        const mt_finding *finding = check->findings.items[i];
        if (is_worth_showing(finding, 0, active_ns))
            accept_finding(ledger, process, finding);
        else if (!pooled || !is_minor(finding, active_ns))
            dismiss_finding(ledger, finding, active_ns);
    }
}

void mt_ledger_add(mt_ledger *ledger, const mt_process *process, const mt_check *checks,
                   size_t check_count, const mt_costs *costs, double active_ns)
{
    process_total *total = MT_PUSH(&ledger->processes);
    total->made_calls = costs->places.count > 0;
    for (size_t i = 0; i < check_count; i++)
        add_check(ledger, process, &checks[i], active_ns);
    for (int kind = 0; kind < MT_COST_COUNT; kind++) {
        mt_parallel_add(&ledger->costs[kind], process->group, costs->cost_ns[kind]);
        total->cost_ns += costs->cost_ns[kind];
    }
    for (size_t i = 0; i < costs->places.count; i++) {
        const mt_place_cost *place = &costs->places.items[i];
        if (place->place)
            mt_parallel_add(&total_of(ledger, place->place->site)->cost, process->group,
                            place->cost_ns);
    }
    total->cost_ns = MT_MAX(total->cost_ns, total->saving_ns);
    mt_parallel_add(&ledger->cost, process->group, total->cost_ns);
    mt_parallel_add(&ledger->saving, process->group, total->saving_ns);
    mt_parallel_add(&ledger->bound, process->group, total->bound_ns);
    mt_parallel_add(&ledger->tracer, process->group, costs->tracer_ns);
    ledger->has_reference |= process->reference != NULL;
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
        json_object_set_new(row, "saving_ns", take_time(&merged->saving, has_saving));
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
        if (!mt_map_get(&ledger->findings, merged->key))
            json_array_append(rows, merged->object);
        json_decref(merged->object);
    }
    mt_json_sort(rows, "cost_ns", "cost_ns");
    return rows;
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
            json_pack("{s:o, s:o, s:o, s:o, s:o}", "site", mt_json_site(total->site), "copies",
                      mt_json_count(total->copies), "bytes", mt_json_count(total->bytes), "cost_ns",
                      take_time(&total->cost, true), "source",
                      mt_json_text(*total->site->source ? total->site->source : NULL)));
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
        slowest = total->cost_ns > ledger->processes.items[slowest].cost_ns ? i : slowest;
        sum_ns += total->cost_ns;
        workers += total->made_calls;
    }
    double rank = mt_json_number_at(json_array_get(rows, slowest), "rank");
    if (workers < 2 || isnan(rank))
        return;
    double slowest_ns = ledger->processes.items[slowest].cost_ns;
    double others_ns = (sum_ns - slowest_ns) / (double)(workers - 1);
    if (slowest_ns > SLOW_RANK_FACTOR * others_ns)
        mt_result_note(result, mt_format("Rank %.0f is the slow one: moving memory held it up for "
                                         "%s, and the others for %s on average.",
                                         rank, mt_duration_text(slowest_ns).text,
                                         mt_duration_text(others_ns).text));
}

void mt_ledger_close(mt_ledger *ledger, json_t *result)
{
    static const char *const cost_names[MT_COST_COUNT] = {"copy_cost_ns", "allocation_cost_ns",
                                                          "paging_cost_ns"};
    json_t *totals = json_object_get(result, "totals");
    bool watched = ledger->sites.count || json_is_true(json_object_get(result, "saw_every_call"));
    json_object_set_new(totals, "cost_ns", take_time(&ledger->cost, watched));
    for (int kind = 0; kind < MT_COST_COUNT; kind++)
        json_object_set_new(totals, cost_names[kind], take_time(&ledger->costs[kind], watched));
    json_object_set_new(totals, "saving_ns", take_time(&ledger->saving, ledger->has_reference));
    json_object_set_new(totals, "bound_ns", take_time(&ledger->bound, ledger->has_reference));
    json_object_set_new(totals, "tracer_ns",
                        take_time(&ledger->tracer, ledger->has_reference && !ledger->is_a_stretch));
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
