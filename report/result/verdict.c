#include "report/result/verdict.h"

#include "report/policy.h"
#include "report/result/values.h"
#include "report/text.h"

#include <math.h>

enum {
    NAMED_SITES = 2
};

static double total(const json_t *result, const char *key)
{
    return mt_json_number_at(json_object_get(result, "totals"), key);
}

static void name_costliest_sites(char **text, const json_t *result)
{
    const json_t *sites = json_object_get(result, "sites");
    mt_append(text, "No fix was found for that cost. The most is at ");
    for (size_t i = 0; i < MT_MIN(json_array_size(sites), NAMED_SITES); i++) {
        const json_t *row = json_array_get(sites, i);
        double cost_ns = mt_json_number_at(row, "cost_ns");
        if (i == 0 || cost_ns >= MT_LARGE_COST_SHARE * total(result, "cost_ns"))
            mt_append(text, "%s%s (%s, mostly %s)", i ? " and " : "",
                      mt_json_text_at(json_object_get(row, "site"), "label"),
                      mt_duration_text(cost_ns).text, mt_json_text_at(row, "main_cost"));
    }
    mt_append(text, ".");
}

static bool saw_paging(const json_t *result)
{
    const json_t *rows = json_object_get(result, "managed");
    bool saw_any = json_array_size(rows) == 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        saw_any |= !isnan(mt_json_number_at(json_array_get(rows, i), "cpu_faults"));
    return saw_any;
}

static bool is_large(const json_t *result, double share)
{
    return share >= MT_LARGE_COST_SHARE && total(result, "cost_ns") >= MT_MIN_LISTED_WAIT_NS;
}

static void tell_no_finding(char **text, const json_t *result, double share)
{
    bool saw_all = json_is_true(json_object_get(result, "saw_every_call")) && saw_paging(result) &&
                   !json_is_object(json_object_get(result, "imported"));
    if (isnan(total(result, "saving_ns")))
        mt_append(text, "Nothing stands out without a reference.");
    else if (is_large(result, share))
        name_costliest_sites(text, result);
    else if (total(result, "unexpected_failures") > 0)
        mt_append(text, "No fix was found.");
    else if (saw_all && !json_is_true(json_object_get(result, "host_work_unseen")))
        mt_append(text, "Nothing is worth fixing.");
    else
        mt_append(text, "Nothing that was seen is worth fixing.");
}

static void tell_outlook(char **text, const json_t *result, double share)
{
    double saving_ns = total(result, "saving_ns");
    double bound_ns = total(result, "bound_ns");
    size_t count = json_array_size(json_object_get(result, "findings"));
    if (count == 0)
        tell_no_finding(text, result, share);
    else if (saving_ns > 0 && bound_ns >= MT_MIN_SAVING_NS)
        mt_append(text, "Fixes below would save about %s, and perhaps up to %s more.",
                  mt_duration_text(saving_ns).text, mt_duration_text(bound_ns).text);
    else if (saving_ns > 0)
        mt_append(text, "Fixes below would save about %s.", mt_duration_text(saving_ns).text);
    else if (bound_ns > 0)
        mt_append(text, "Fixes below could save up to %s.", mt_duration_text(bound_ns).text);
    else
        mt_append(text, "%zu finding%s%s.", count, mt_plural(count),
                  isnan(saving_ns) ? ", ranked by cost" : " below");
    if (count > 0 && saving_ns + bound_ns == 0 && is_large(result, share)) {
        mt_append(text, " ");
        name_costliest_sites(text, result);
    }
    if (total(result, "unexpected_failures") > 0)
        mt_append(text, " CUDA calls failed, so a working run may differ.");
    if (json_is_true(json_object_get(result, "host_work_unseen")))
        mt_append(text, " A framework's work on the CPU for its copies could not be seen.");
}

char *mt_verdict(const json_t *result)
{
    double wall_ns = total(result, "wall_ns");
    double cost_ns = total(result, "cost_ns");
    char *text =
        mt_format("%s ran %s", mt_json_text_at(result, "program"), mt_duration_text(wall_ns).text);
    if (isnan(cost_ns)) {
        mt_append(&text, ", but its CUDA calls could not be watched.");
        return text;
    }
    double tracer_ns = total(result, "tracer_ns");
    if (tracer_ns > MT_NOTABLE_TRACER_SHARE * wall_ns)
        mt_append(&text, " (about %s of it tracing)", mt_duration_text(tracer_ns).text);
    mt_append(&text, "; ");

    /* Imports and start-up would hide how much of the work's own time is lost. The CPU can also
     * fault on managed memory after the last call, and the whole run is then the measure. */
    double base_ns = total(result, "recorded_ns");
    double active_ns = total(result, "active_ns");
    if (active_ns > 0 && cost_ns <= active_ns && active_ns < MT_MOSTLY_ACTIVE_SHARE * base_ns) {
        mt_append(&text, "in the %s %s, ", mt_duration_text(active_ns).text,
                  base_ns < wall_ns ? "of its work with CUDA that were recorded"
                                    : "that it worked with CUDA");
        base_ns = active_ns;
    } else if (base_ns < wall_ns) {
        mt_append(&text, "in the %s that were recorded, ", mt_duration_text(base_ns).text);
    }
    double share = cost_ns / MT_MAX(base_ns, 1);
    mt_append(&text, "moving memory held it up for %s (%.*f%%). ", mt_duration_text(cost_ns).text,
              share < 0.0995, 100 * share);
    tell_outlook(&text, result, share);
    return text;
}
