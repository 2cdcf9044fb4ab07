#include "report/output/diff/diff.h"

#include "report/output/diff/basis.h"
#include "report/output/diff/match.h"
#include "report/output/diff/wording.h"
#include "report/result/values.h"
#include "report/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SCHEMA = 1
};

/* A cost may grow by this much whatever the percentage: one slow allocation takes as long. */
#define BUDGET_FLOOR_NS 1e6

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

/* One text for each site, whichever library line came with it. NULL if it is no site. */
static char *key_of_site(json_t *site)
{
    json_t *copy = json_copy(site);
    json_object_del(copy, "library");
    char *key = json_dumps(copy, JSON_SORT_KEYS);
    json_decref(copy);
    return key;
}

/* Points the rows of the other lines that a finding covers at it. Each such line has the fault too,
 * so it is listed in its row's "covered" in the shape of a finding. */
static void link_other_sites(json_t *by_site, const json_t *sites, json_t *finding)
{
    for (size_t i = 0; i < json_array_size(sites); i++) {
        char *key = key_of_site(json_array_get(sites, i));
        json_t *row = key ? json_object_get(by_site, key) : NULL;
        if (row) {
            json_t *line =
                json_pack("{s:O, s:O*, s:O}", "rule", json_object_get(finding, "rule"), "library",
                          json_object_get(json_array_get(sites, i), "library"), "by", finding);
            json_array_append_new(json_object_get(row, "covered"), line);
        }
        free(key);
    }
}

/* The result's sites, each with its findings. */
static json_t *site_rows(const json_t *result)
{
    static const char *const site_keys[] = {
        "site", "copies", "bytes", "cost_ns", "source", "source_first_line", NULL};
    static const char *const finding_keys[] = {"rule", "saving_ns", "bound", "label", NULL};
    json_t *rows = json_array();
    json_t *by_site = json_object();
    for (int is_finding = 0; is_finding < 2; is_finding++) {
        const json_t *list = json_object_get(result, is_finding ? "findings" : "sites");
        for (size_t i = 0; i < json_array_size(list); i++) {
            const json_t *item = json_array_get(list, i);
            char *key = key_of_site(json_object_get(item, "site"));
            if (!key)
                continue;
            json_t *row = is_finding ? json_object_get(by_site, key) : NULL;
            if (!row) {
                row = pick(item, site_keys);
                json_object_set_new(row, "findings", json_array());
                json_object_set_new(row, "covered", json_array());
                json_object_set(by_site, key, row);
                json_array_append_new(rows, row);
            }
            if (is_finding) {
                json_t *finding = pick(item, finding_keys);
                /* It stays missing in an early report, which matches any library line. */
                json_object_set(finding, "library", json_object_get(item, "library"));
                link_other_sites(by_site, json_object_get(item, "other_sites"), finding);
                json_array_append_new(json_object_get(row, "findings"), finding);
            }
            free(key);
        }
    }
    json_decref(by_site);
    return rows;
}

/* How alike the library lines of two findings are, surest first. A library may be installed
 * elsewhere, and a newer one has its lines in other places. */
typedef enum {
    SAME_LINE,
    SAME_FUNCTION,
    NOT_RECORDED,
    UNLIKE,
} likeness;

static likeness likeness_of(const json_t *before, const json_t *after)
{
    const json_t *a = json_object_get(before, "library");
    const json_t *b = json_object_get(after, "library");
    if (strcmp(mt_json_text_at(before, "rule"), mt_json_text_at(after, "rule")) != 0)
        return UNLIKE;
    if (!a || !b)
        return NOT_RECORDED;
    if (strcmp(basename(mt_json_text_at(a, "file")), basename(mt_json_text_at(b, "file"))) != 0 ||
        strcmp(mt_json_text_at(a, "function"), mt_json_text_at(b, "function")) != 0)
        return UNLIKE;
    return mt_json_count_at(a, "line") == mt_json_count_at(b, "line") ? SAME_LINE : SAME_FUNCTION;
}

/* Gives each old finding that remains its successor as "after", and marks that as "was_there". */
static void match_findings(const mt_site_pair *pair)
{
    const json_t *old_findings = json_object_get(pair->old_row, "findings");
    const json_t *new_findings = json_object_get(pair->new_row, "findings");
    for (likeness wanted = SAME_LINE; wanted < UNLIKE; wanted++) {
        for (size_t i = 0; i < json_array_size(old_findings); i++) {
            json_t *before = json_array_get(old_findings, i);
            for (size_t j = 0; j < json_array_size(new_findings); j++) {
                json_t *after = json_array_get(new_findings, j);
                if (json_object_get(before, "after") || json_object_get(after, "was_there") ||
                    likeness_of(before, after) != wanted)
                    continue;
                json_object_set(before, "after", after);
                json_object_set_new(after, "was_there", json_true());
            }
        }
    }
}

/* The finding at another line that includes this one in a row's run, if there is any. */
static json_t *covering(const json_t *row, const json_t *finding)
{
    const json_t *lines = json_object_get(row, "covered");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        if (likeness_of(finding, json_array_get(lines, i)) != UNLIKE)
            return json_object_get(json_array_get(lines, i), "by");
    }
    return NULL;
}

/* Which line leads a finding of several may change from run to run. The finding's saving is shown
 * once, so every further line that it took in has a successor without one. */
static void match_covered(const mt_site_pair *pair)
{
    const json_t *findings = json_object_get(pair->old_row, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *before = json_array_get(findings, i);
        json_t *after = json_object_get(before, "after") ? NULL : covering(pair->new_row, before);
        if (!after)
            continue;
        json_object_set_new(before, "after",
                            json_object_get(after, "was_there") ? json_object()
                                                                : json_incref(after));
        json_object_set_new(after, "was_there", json_true());
    }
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
        if (!json_object_get(finding, "after"))
            return finding;
        credited = credited ? credited : finding;
    }
    return credited;
}

/* A line with no finding of its own passes its change on to the finding that covers it. */
static void credit_elsewhere(const mt_site_pair *pair)
{
    json_t *finding =
        json_object_get(json_array_get(json_object_get(pair->old_row, "covered"), 0), "by");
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
    const char *status = !after                                     ? "gone"
                         : before || covering(pair->old_row, after) ? "remains"
                                                                    : "new";
    double achieved_ns = before && before == credited_finding(pair)
                             ? cost_of(pair->old_row) - cost_of(pair->new_row) +
                                   json_number_value(json_object_get(before, "elsewhere_ns"))
                             : NAN;
    const json_t *latest = json_object_get(after, "library") ? after : either;
    json_t *site = json_object_get(row, "site");
    json_t *library = json_object_get(latest, "library");
    /* The site is the new run's even for a finding that is gone, so the label is put together. */
    const char *library_label =
        json_is_object(library) ? strstr(mt_json_text_at(latest, "label"), " -> ") : NULL;
    char *label =
        mt_format("%s%s", mt_json_text_at(site, "label"), library_label ? library_label : "");
    json_array_append_new(
        rows, json_pack("{s:s, s:s, s:O, s:O?, s:o, s:o, s:b, s:o, s:o}", "rule",
                        mt_json_text_at(either, "rule"), "status", status, "site", site, "library",
                        library, "label", mt_json_take_text(label), "predicted_ns",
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
        add_finding(rows, pair, before, json_object_get(before, "after"));
    }
    const json_t *new_findings = json_object_get(pair->new_row, "findings");
    for (size_t i = 0; i < json_array_size(new_findings); i++) {
        const json_t *after = json_array_get(new_findings, i);
        if (!json_object_get(after, "was_there"))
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
        match_findings(&pairs[i]);
    for (size_t i = 0; i < count; i++) {
        match_covered(&pairs[i]);
        credit_elsewhere(&pairs[i]);
    }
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
static double predicted_ns(json_t *diff, const json_t *old_result, bool *is_bound)
{
    const json_t *findings = json_object_get(diff, "findings");
    double sum_ns = NAN;
    bool firm_remain = false;
    bool bounds_remain = false;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        double ns = mt_json_number_at(finding, "predicted_ns");
        bool bound = json_is_true(json_object_get(finding, "bound"));
        bool is_gone = strcmp(mt_json_text_at(finding, "status"), "gone") == 0;
        if (isnan(ns))
            continue;
        if (shows_in_cost(finding) && is_gone) {
            sum_ns = fmax(sum_ns, 0) + ns;
            *is_bound |= bound;
        } else if (shows_in_cost(finding)) {
            *(bound ? &bounds_remain : &firm_remain) = true;
        } else if (is_gone) {
            mt_result_note(diff, mt_format("Loading code is not part of memory cost, so the totals "
                                           "leave out what fixing lazy-load saved."));
        }
    }
    /* Each saving is that of its fix alone, and two fixes may gain the same time. The old report
     * knows what all of them gain together. */
    const json_t *totals = json_object_get(old_result, "totals");
    double together_ns = mt_json_number_at(totals, "saving_ns") +
                         (*is_bound ? mt_json_number_at(totals, "bound_ns") : 0);
    if (isnan(sum_ns) || isnan(together_ns) || mt_is_early_result(old_result))
        return sum_ns;
    return firm_remain || (*is_bound && bounds_remain) ? fmin(sum_ns, together_ns) : together_ns;
}

static json_t *json_run(const json_t *result)
{
    static const char *const keys[] = {"program", "complete", "timing", NULL};
    static const char *const totals[] = {"wall_ns", "active_ns", "cost_ns",
                                         "copies",  "bytes",     NULL};
    json_t *run = pick(result, keys);
    json_object_update_new(run, pick(json_object_get(result, "totals"), totals));
    return run;
}

typedef struct {
    double ns;
    double percent;
} change;

static change change_of(const json_t *diff, const char *key)
{
    double old_ns = mt_json_number_at(json_object_get(diff, "old"), key);
    double new_ns = mt_json_number_at(json_object_get(diff, "new"), key);
    return (change){new_ns - old_ns, old_ns == new_ns ? 0 : 100 * (new_ns - old_ns) / old_ns};
}

/* An early report has only the time of the whole run. */
static json_t *json_elapsed(const json_t *diff)
{
    const char *key = isnan(change_of(diff, "active_ns").ns) ? "wall_ns" : "active_ns";
    change time = change_of(diff, key);
    if (isnan(time.ns))
        return json_null();
    const char *status = fabs(time.percent) < MT_SAME_PERCENT ? "same"
                         : time.ns < 0                        ? "faster"
                                                              : "slower";
    return json_pack("{s:s, s:o, s:o, s:s}", "of", key, "change_ns", mt_json_whole(time.ns),
                     "change_percent", mt_json_real(time.percent), "status", status);
}

static json_t *json_budget(const json_t *diff, mt_caveats caveats, double limit_percent)
{
    if (isnan(limit_percent))
        return json_null();
    change cost = change_of(diff, "cost_ns");
    bool is_over = cost.percent > limit_percent && cost.ns > BUDGET_FLOOR_NS;
    const char *status = is_over && caveats.growth_is_sure ? "over"
                         : caveats.obstacle                ? "unknown"
                                                           : "within";
    json_t *budget =
        json_pack("{s:o, s:s}", "limit_percent", mt_json_real(limit_percent), "status", status);
    if (strcmp(status, "unknown") == 0)
        json_object_set_new(budget, "reason", json_string(caveats.obstacle));
    return budget;
}

json_t *mt_diff(const json_t *old_result, const json_t *new_result, double limit_percent)
{
    json_t *filter = json_object_get(new_result, "filter");
    json_t *diff = json_pack("{s:i, s:O?, s:n, s:[], s:[], s:o, s:o}", "schema", SCHEMA, "filter",
                             filter, "verdict", "alerts", "notes", "old", json_run(old_result),
                             "new", json_run(new_result));
    mt_caveats caveats = mt_diff_caveats(diff, old_result, new_result);
    json_object_set_new(diff, "comparable", json_boolean(!caveats.obstacle));
    mt_diff_choose_basis(diff, old_result, new_result);
    compare_sites(diff, old_result, new_result);

    change cost = change_of(diff, "cost_ns");
    bool is_bound = false;
    double promised_ns = predicted_ns(diff, old_result, &is_bound);
    json_object_set_new(diff, "totals",
                        json_pack("{s:o, s:o, s:o, s:o, s:b}", "change_ns", mt_json_whole(cost.ns),
                                  "change_percent", mt_json_real(cost.percent), "achieved_ns",
                                  mt_json_whole(-cost.ns), "predicted_ns",
                                  mt_json_whole(promised_ns), "bound", is_bound));
    json_object_set_new(diff, "elapsed", json_elapsed(diff));
    json_object_set_new(diff, "budget", json_budget(diff, caveats, limit_percent));
    json_object_set_new(diff, "verdict", mt_json_take_text(mt_diff_verdict(diff)));
    return diff;
}
