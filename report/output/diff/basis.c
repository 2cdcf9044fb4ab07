#include "report/output/diff/basis.h"

#include "report/result/values.h"
#include "report/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PART_SUFFIX "_cost_ns"
/* The early version took this for every machine's latency, so a copy's cost may be that far off. */
#define EARLY_LATENCY_NS 4000.0

static json_t *totals_of(const json_t *result)
{
    return json_object_get(result, "totals");
}

static double part_ns(const json_t *result, const char *key)
{
    return json_number_value(json_object_get(totals_of(result), key));
}

bool mt_is_early_result(const json_t *result)
{
    return !json_object_get(totals_of(result), "wait_cost_ns");
}

static bool rows_agree(const json_t *row, const json_t *other)
{
    static const char *const keys[] = {"direction", "src_kind", "dst_kind",
                                       "kind",      "count",    "bytes"};
    for (size_t i = 0; i < MT_COUNT_OF(keys); i++) {
        const json_t *value = json_object_get(row, keys[i]);
        if (value && !json_equal(value, json_object_get(other, keys[i])))
            return false;
    }
    return true;
}

/* Whether two lists of transfers, or of allocations by kind, count the same calls. */
static bool same_calls(const json_t *rows, const json_t *others)
{
    size_t count = json_array_size(rows);
    bool same = count == json_array_size(others);
    for (size_t i = 0; same && i < count; i++) {
        same = false;
        for (size_t j = 0; !same && j < count; j++)
            same = rows_agree(json_array_get(rows, i), json_array_get(others, j));
    }
    return same;
}

static bool churns(const json_t *result)
{
    const json_t *findings = json_object_get(result, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const char *rule = mt_json_text_at(json_array_get(findings, i), "rule");
        if (strcmp(rule, "alloc-churn") == 0 || strcmp(rule, "pin-churn") == 0)
            return true;
    }
    return false;
}

static const json_t *allocations_of(const json_t *result)
{
    return json_object_get(json_object_get(result, "allocations"), "kinds");
}

/* The early version also missed some of the parts that it had: a graph's staged copies, and what
 * repeated allocations and frees cost other calls. Where a program has those and still makes the
 * same calls, a larger figure shows only that more is seen. */
static bool was_undercounted(const char *key, const json_t *early, const json_t *current)
{
    if (part_ns(current, key) <= part_ns(early, key))
        return false;
    if (strcmp(key, "copy" PART_SUFFIX) == 0)
        return (part_ns(current, "graph" PART_SUFFIX) > 0 ||
                part_ns(current, key) - part_ns(early, key) <=
                    EARLY_LATENCY_NS * part_ns(current, "copies")) &&
               same_calls(json_object_get(early, "transfers"),
                          json_object_get(current, "transfers"));
    return strcmp(key, "allocation" PART_SUFFIX) == 0 && churns(current) &&
           same_calls(allocations_of(early), allocations_of(current));
}

static void take_off(json_t *run, double ns)
{
    double cost_ns = mt_json_number_at(run, "cost_ns");
    /* The early version took each part from the process where it was largest. */
    if (!isnan(cost_ns))
        json_object_set_new(run, "cost_ns", mt_json_whole(fmax(cost_ns - ns, 0)));
}

void mt_diff_choose_basis(json_t *diff, const json_t *old_result, const json_t *new_result)
{
    json_t *left_out = json_array();
    json_object_set_new(diff, "left_out", left_out);
    bool old_is_early = mt_is_early_result(old_result);
    if (old_is_early == mt_is_early_result(new_result))
        return;
    const json_t *early = old_is_early ? old_result : new_result;
    const json_t *current = old_is_early ? new_result : old_result;
    char *figures = mt_format("%s", "");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(totals_of(current), key, value)
    {
        size_t length = strlen(key) - MT_MIN(strlen(key), strlen(PART_SUFFIX));
        if (strcmp(key + length, PART_SUFFIX) != 0 ||
            (json_object_get(totals_of(early), key) && !was_undercounted(key, early, current)))
            continue;
        take_off(json_object_get(diff, "old"), part_ns(old_result, key));
        take_off(json_object_get(diff, "new"), part_ns(new_result, key));
        json_array_append_new(left_out, json_stringn(key, length));
        if (json_number_value(value) > 0)
            mt_append(&figures, "%s%.*s %s", *figures ? ", " : " (", (int)length, key,
                      mt_duration_text(json_number_value(value)).text);
    }
    mt_result_note(diff, mt_format("The %s report is from an earlier memtrace, so the totals leave "
                                   "out the cost that it did not count%s%s. Sites and findings "
                                   "may differ for that reason alone. Next: save it again with "
                                   "`memtrace report --format json`.",
                                   old_is_early ? "old" : "new", figures, *figures ? ")" : ""));
    free(figures);
}
