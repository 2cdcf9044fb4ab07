#include "report/output/diff/diff.h"

#include "report/output/diff/match.h"
#include "report/result/values.h"
#include "report/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SCHEMA = 1
};

/* A smaller change of the whole cost is called none: two runs of one program differ by as much. */
#define SAME_PERCENT 1.0

bool mt_is_result(const json_t *document)
{
    return mt_json_number_at(document, "schema") == SCHEMA &&
           json_is_object(json_object_get(document, "totals")) &&
           json_is_array(json_object_get(document, "sites")) &&
           json_is_array(json_object_get(document, "findings")) &&
           json_is_array(json_object_get(document, "processes"));
}

static json_t *pick(const json_t *object, const char *const *keys)
{
    json_t *picked = json_object();
    for (; *keys; keys++) {
        json_t *value = json_object_get(object, *keys);
        json_object_set(picked, *keys, value ? value : json_null());
    }
    return picked;
}

/* Points the rows of the other lines that a finding covers at it. */
static void link_other_sites(json_t *by_site, const json_t *sites, json_t *finding)
{
    for (size_t i = 0; i < json_array_size(sites); i++) {
        /* A row stands for a site with all the library lines that it calls. */
        json_t *site = json_copy(json_array_get(sites, i));
        json_object_del(site, "library");
        char *key = json_dumps(site, JSON_SORT_KEYS);
        json_decref(site);
        json_t *row = key ? json_object_get(by_site, key) : NULL;
        if (row && !json_object_get(row, "part_of"))
            json_object_set(row, "part_of", finding);
        free(key);
    }
}

/* The result's sites, each with its findings. */
static json_t *site_rows(const json_t *result)
{
    static const char *const site_keys[] = {
        "site", "copies", "bytes", "cost_ns", "source", "source_first_line", NULL};
    static const char *const finding_keys[] = {"rule", "saving_ns", "bound", NULL};
    json_t *rows = json_array();
    json_t *by_site = json_object();
    for (int is_finding = 0; is_finding < 2; is_finding++) {
        const json_t *list = json_object_get(result, is_finding ? "findings" : "sites");
        for (size_t i = 0; i < json_array_size(list); i++) {
            const json_t *item = json_array_get(list, i);
            char *key = json_dumps(json_object_get(item, "site"), JSON_SORT_KEYS);
            if (!key)
                continue;
            json_t *row = is_finding ? json_object_get(by_site, key) : NULL;
            if (!row) {
                row = pick(item, site_keys);
                json_object_set_new(row, "findings", json_array());
                json_object_set(by_site, key, row);
                json_array_append_new(rows, row);
            }
            if (is_finding) {
                json_t *finding = pick(item, finding_keys);
                link_other_sites(by_site, json_object_get(item, "other_sites"), finding);
                json_array_append_new(json_object_get(row, "findings"), finding);
            }
            free(key);
        }
    }
    json_decref(by_site);
    return rows;
}

static const json_t *finding_of(const json_t *row, const char *rule)
{
    const json_t *findings = json_object_get(row, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        if (strcmp(mt_json_text_at(json_array_get(findings, i), "rule"), rule) == 0)
            return json_array_get(findings, i);
    }
    return NULL;
}

/* A site that a run does not have costs it nothing. */
static double cost_of(const json_t *row)
{
    return row ? mt_json_number_at(row, "cost_ns") : 0;
}

static json_t *json_side(const json_t *row)
{
    static const char *const keys[] = {"site", "copies", "bytes", "cost_ns", NULL};
    return row ? pick(row, keys) : json_null();
}

/* Loading code is no part of memory cost, so a change in that cannot confirm its fix. */
static bool shows_in_cost(const json_t *finding)
{
    return strcmp(mt_json_text_at(finding, "rule"), "lazy-load") != 0;
}

/* The finding that a change in a site's cost is put down to: the largest that is gone, if any. */
static const json_t *credited_finding(const mt_site_pair *pair)
{
    const json_t *findings = json_object_get(pair->old_row, "findings");
    const json_t *credited = NULL;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        if (!shows_in_cost(finding))
            continue;
        if (!finding_of(pair->new_row, mt_json_text_at(finding, "rule")))
            return finding;
        credited = credited ? credited : finding;
    }
    return credited;
}

/* A line with no finding of its own passes its change on to the finding that covers it. */
static void credit_elsewhere(const mt_site_pair *pair)
{
    json_t *finding = json_object_get(pair->old_row, "part_of");
    double saved_ns = cost_of(pair->old_row) - cost_of(pair->new_row);
    if (finding && !credited_finding(pair))
        json_object_set_new(
            finding, "elsewhere_ns",
            mt_json_whole(json_number_value(json_object_get(finding, "elsewhere_ns")) + saved_ns));
}

static void add_finding(json_t *rows, const mt_site_pair *pair, const json_t *before,
                        const json_t *after)
{
    const json_t *either = before ? before : after;
    const json_t *row = pair->new_row ? pair->new_row : pair->old_row;
    const char *status = !before ? "new" : after ? "remains" : "gone";
    double achieved_ns = before && before == credited_finding(pair)
                             ? cost_of(pair->old_row) - cost_of(pair->new_row) +
                                   json_number_value(json_object_get(before, "elsewhere_ns"))
                             : NAN;
    json_array_append_new(
        rows,
        json_pack("{s:s, s:s, s:O, s:o, s:b, s:o, s:o}", "rule", mt_json_text_at(either, "rule"),
                  "status", status, "site", json_object_get(row, "site"), "predicted_ns",
                  mt_json_whole(mt_json_number_at(before, "saving_ns")), "bound",
                  json_is_true(json_object_get(either, "bound")), "achieved_ns",
                  mt_json_whole(achieved_ns), "remaining_ns",
                  mt_json_whole(after ? mt_json_number_at(after, "saving_ns") : 0)));
}

static void compare_findings(json_t *rows, const mt_site_pair *pair)
{
    const json_t *old_findings = json_object_get(pair->old_row, "findings");
    for (size_t i = 0; i < json_array_size(old_findings); i++) {
        const json_t *before = json_array_get(old_findings, i);
        add_finding(rows, pair, before, finding_of(pair->new_row, mt_json_text_at(before, "rule")));
    }
    const json_t *new_findings = json_object_get(pair->new_row, "findings");
    for (size_t i = 0; i < json_array_size(new_findings); i++) {
        const json_t *after = json_array_get(new_findings, i);
        if (!finding_of(pair->old_row, mt_json_text_at(after, "rule")))
            add_finding(rows, pair, NULL, after);
    }
}

static void compare_sites(json_t *diff, const json_t *old_result, const json_t *new_result)
{
    json_t *old_rows = site_rows(old_result);
    json_t *new_rows = site_rows(new_result);
    size_t count = 0;
    mt_site_pair *pairs = mt_match_sites(old_rows, new_rows, &count);
    json_t *sites = json_array();
    json_t *findings = json_array();
    for (size_t i = 0; i < count; i++)
        credit_elsewhere(&pairs[i]);
    for (const mt_site_pair *pair = pairs; pair < pairs + count; pair++) {
        double change_ns = cost_of(pair->new_row) - cost_of(pair->old_row);
        json_array_append_new(
            sites, json_pack("{s:o, s:o, s:s?, s:o, s:o}", "old", json_side(pair->old_row), "new",
                             json_side(pair->new_row), "matched_by", pair->matched_by, "change_ns",
                             mt_json_whole(change_ns), "size_ns", mt_json_whole(fabs(change_ns))));
        compare_findings(findings, pair);
    }
    mt_json_sort(sites, "size_ns", "change_ns");
    for (size_t i = 0; i < json_array_size(sites); i++)
        json_object_del(json_array_get(sites, i), "size_ns");
    mt_json_sort(findings, "predicted_ns", "remaining_ns");
    json_object_set_new(diff, "findings", findings);
    json_object_set_new(diff, "sites", sites);
    free(pairs);
    json_decref(old_rows);
    json_decref(new_rows);
}

/* What the old report promised for the findings that are gone. NAN if it promised nothing. */
static double predicted_ns(json_t *diff, bool *is_bound)
{
    const json_t *findings = json_object_get(diff, "findings");
    double sum_ns = NAN;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        double ns = mt_json_number_at(finding, "predicted_ns");
        if (strcmp(mt_json_text_at(finding, "status"), "gone") != 0 || isnan(ns))
            continue;
        if (shows_in_cost(finding)) {
            sum_ns = fmax(sum_ns, 0) + ns;
            *is_bound |= json_is_true(json_object_get(finding, "bound"));
        } else {
            mt_result_note(diff, mt_format("Loading code is not part of memory cost, so the totals "
                                           "leave out what fixing lazy-load saved."));
        }
    }
    return sum_ns;
}

static json_t *json_run(const json_t *result)
{
    static const char *const keys[] = {"program", "complete", "timing", NULL};
    static const char *const totals[] = {"wall_ns", "cost_ns", "copies", "bytes", NULL};
    json_t *run = pick(result, keys);
    json_object_update_new(run, pick(json_object_get(result, "totals"), totals));
    return run;
}

static char *describe_change(double old_ns, double new_ns, double percent)
{
    mt_figure from = mt_duration_text(old_ns);
    mt_figure to = mt_duration_text(new_ns);
    if (isnan(old_ns) || isnan(new_ns))
        return mt_format("The memory cost of the %s run is not known.",
                         isnan(old_ns) ? "old" : "new");
    if (fabs(percent) < SAME_PERCENT)
        return mt_format("Memory cost is about the same: %s, then %s.", from.text, to.text);
    if (isinf(percent))
        return mt_format("Memory cost grew from nothing to %s.", to.text);
    return mt_format("Memory cost %s from %s to %s (%+.1f%%).", percent < 0 ? "fell" : "grew",
                     from.text, to.text, percent);
}

static char *verdict(const json_t *diff, double old_ns, double new_ns, double percent)
{
    const json_t *totals = json_object_get(diff, "totals");
    double promised_ns = mt_json_number_at(totals, "predicted_ns");
    char *change = describe_change(old_ns, new_ns, percent);
    char *text = NULL;
    if (!json_is_true(json_object_get(diff, "comparable")))
        text = mt_format("These runs cannot be compared fairly. As far as they show: %s", change);
    else if (isnan(promised_ns))
        text = mt_format("%s", change);
    else
        text = mt_format("%s The fixes saved %s; the prediction was %s%s.", change,
                         new_ns < old_ns ? mt_duration_text(old_ns - new_ns).text : "nothing",
                         json_is_true(json_object_get(totals, "bound")) ? "up to " : "",
                         mt_duration_text(promised_ns).text);
    free(change);
    return text;
}

static json_t *json_budget(const json_t *diff, double percent, double limit_percent)
{
    if (isnan(limit_percent))
        return json_null();
    /* What a new run lacks can only add to its cost. */
    const json_t *old_run = json_object_get(diff, "old");
    bool comparable = json_is_true(json_object_get(diff, "comparable"));
    bool growth_is_sure =
        comparable || (json_is_true(json_object_get(old_run, "complete")) &&
                       json_is_false(json_object_get(json_object_get(diff, "new"), "complete")));
    const char *status = growth_is_sure && percent > limit_percent ? "over"
                         : comparable                              ? "within"
                                                                   : "unknown";
    return json_pack("{s:o, s:s}", "limit_percent", mt_json_real(limit_percent), "status", status);
}

json_t *mt_diff(const json_t *old_result, const json_t *new_result, double limit_percent)
{
    json_t *filter = json_object_get(new_result, "filter");
    json_t *diff = json_pack("{s:i, s:O?, s:n, s:[], s:[], s:o, s:o}", "schema", SCHEMA, "filter",
                             filter, "verdict", "alerts", "notes", "old", json_run(old_result),
                             "new", json_run(new_result));
    mt_diff_caveats(diff, old_result, new_result);
    compare_sites(diff, old_result, new_result);

    double old_ns = cost_of(json_object_get(diff, "old"));
    double new_ns = cost_of(json_object_get(diff, "new"));
    double percent = old_ns == new_ns ? 0 : 100 * (new_ns - old_ns) / old_ns;
    bool is_bound = false;
    double promised_ns = predicted_ns(diff, &is_bound);
    json_object_set_new(diff, "totals",
                        json_pack("{s:o, s:o, s:o, s:o, s:b}", "change_ns",
                                  mt_json_whole(new_ns - old_ns), "change_percent",
                                  mt_json_real(percent), "achieved_ns",
                                  mt_json_whole(old_ns - new_ns), "predicted_ns",
                                  mt_json_whole(promised_ns), "bound", is_bound));
    json_object_set_new(diff, "budget", json_budget(diff, percent, limit_percent));
    json_object_set_new(diff, "verdict", mt_json_take_text(verdict(diff, old_ns, new_ns, percent)));
    return diff;
}
