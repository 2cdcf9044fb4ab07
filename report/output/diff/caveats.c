/* What makes two runs hard to compare. A cost that was not seen would pass for a saving. */
#include "report/output/diff/diff.h"
#include "report/result/values.h"
#include "report/text.h"

#include <math.h>
#include <string.h>

/* Runs whose bytes differ by more than this share may not have done the same work. */
#define SAME_WORK_SHARE 0.05

static double total(const json_t *result, const char *key)
{
    return mt_json_number_at(json_object_get(result, "totals"), key);
}

static const char *gpu_of(const json_t *result)
{
    const json_t *process = json_array_get(json_object_get(result, "processes"), 0);
    return mt_json_text_at(json_array_get(json_object_get(process, "devices"), 0), "gpu");
}

/* Returns false if the run's cost is not its whole cost. */
static bool check_run(json_t *diff, const json_t *result, const char *age)
{
    const json_t *alerts = json_object_get(result, "alerts");
    for (size_t i = 0; i < json_array_size(alerts); i++) {
        const char *alert = json_string_value(json_array_get(alerts, i));
        mt_result_alert(diff, mt_format("In the %s run: %s", age, alert ? alert : ""));
    }
    bool complete = json_is_true(json_object_get(result, "complete"));
    if (!complete)
        mt_result_alert(diff, mt_format("The %s run is incomplete, so its cost is too low.", age));

    const json_t *sites = json_object_get(result, "sites");
    const json_t *dearest = json_object_get(json_array_get(sites, 0), "site");
    if (dearest && !json_is_object(json_object_get(result, "imported")) &&
        !(mt_json_number_at(dearest, "line") > 0))
        mt_result_note(diff,
                       mt_format("The %s run has sites without source lines, which match less "
                                 "surely. Build with -g, and `memtrace pack` a trace before "
                                 "its program is rebuilt.",
                                 age));
    return complete && !isnan(total(result, "cost_ns"));
}

/* Returns false if the runs were measured in ways whose costs differ by themselves. */
static bool check_methods(json_t *diff, const json_t *old_result, const json_t *new_result)
{
    const char *old_timing = mt_json_text_at(old_result, "timing");
    const char *new_timing = mt_json_text_at(new_result, "timing");
    bool same_clock = (strcmp(old_timing, "host") == 0) == (strcmp(new_timing, "host") == 0);
    if (!same_clock)
        mt_result_alert(diff, mt_format("One run has GPU times and the other only the host's. "
                                        "Record both the same way; see `memtrace doctor`."));
    else if (strcmp(old_timing, new_timing) != 0)
        mt_result_note(diff, mt_format("One run is in light mode, so its cost is scaled from "
                                       "samples, and a small change may be the method's."));

    bool same_view = json_equal(json_object_get(old_result, "saw_every_call"),
                                json_object_get(new_result, "saw_every_call"));
    if (!same_view)
        mt_result_alert(diff, mt_format("Only one of the runs had all of its calls recorded."));

    if (json_is_object(json_object_get(old_result, "reference")) !=
        json_is_object(json_object_get(new_result, "reference")))
        mt_result_note(diff, mt_format("Only one run has a reference, so the other's cost still "
                                       "includes the tracer's. Give both one with --reference."));

    bool same_tool = json_is_object(json_object_get(old_result, "imported")) ==
                     json_is_object(json_object_get(new_result, "imported"));
    if (!same_tool)
        mt_result_alert(diff, mt_format("One run is another tool's profile, which has that tool's "
                                        "cost and fewer rules. Record both with one tool."));
    return same_clock && same_view && same_tool;
}

static void check_work(json_t *diff, const json_t *old_result, const json_t *new_result)
{
    const char *old_gpu = gpu_of(old_result);
    const char *new_gpu = gpu_of(new_result);
    if (*old_gpu && *new_gpu && strcmp(old_gpu, new_gpu) != 0)
        mt_result_alert(diff, mt_format("The runs are from different GPUs, %s and %s, so a change "
                                        "may be the machine's.",
                                        old_gpu, new_gpu));
    size_t old_count = json_array_size(json_object_get(old_result, "processes"));
    size_t new_count = json_array_size(json_object_get(new_result, "processes"));
    if (old_count != new_count)
        mt_result_alert(diff, mt_format("The old run has %zu process%s and the new one %zu.",
                                        old_count, old_count == 1 ? "" : "es", new_count));
    double old_bytes = total(old_result, "bytes");
    double new_bytes = total(new_result, "bytes");
    if (fabs(new_bytes - old_bytes) > SAME_WORK_SHARE * fmax(old_bytes, new_bytes))
        mt_result_note(diff, mt_format("The runs moved different amounts. Unless the change was "
                                       "meant to do that, they did not do the same work."));
}

/* Returns false if the result adds up several runs. */
static bool check_single(json_t *diff, const json_t *result, const char *age)
{
    uint64_t runs = mt_json_count_at(result, "runs");
    if (runs > 1)
        mt_result_alert(diff, mt_format("The %s side holds %s separate runs, whose costs add up.",
                                        age, mt_count_text(runs).text));
    return runs <= 1;
}

/* Returns false if a saved report was filtered otherwise. An early one does not say. */
static bool check_filters(json_t *diff, const json_t *old_result, const json_t *new_result)
{
    const json_t *old_filter = json_object_get(old_result, "filter");
    const json_t *new_filter = json_object_get(new_result, "filter");
    const char *old_text = mt_json_text_at(old_filter, "text");
    bool same =
        !old_filter || !new_filter || strcmp(old_text, mt_json_text_at(new_filter, "text")) == 0;
    if (!same)
        mt_result_alert(diff, mt_format("The old run has another filter. %s",
                                        *old_text ? old_text : "All its calls are counted."));
    return same;
}

static bool selects_nothing(const json_t *result)
{
    return json_is_true(json_object_get(json_object_get(result, "filter"), "selects_nothing"));
}

mt_caveats mt_diff_caveats(json_t *diff, const json_t *old_result, const json_t *new_result)
{
    bool old_is_single = check_single(diff, old_result, "old");
    bool new_is_single = check_single(diff, new_result, "new");
    bool filtered_alike = check_filters(diff, old_result, new_result);
    bool old_is_whole = check_run(diff, old_result, "old");
    bool new_is_whole = check_run(diff, new_result, "new");
    bool measured_alike = check_methods(diff, old_result, new_result);
    check_work(diff, old_result, new_result);
    if (!old_is_single || !new_is_single)
        return (mt_caveats){
            .obstacle = "a folder holds several runs; record each run into an empty "
                        "folder, or give the processes of one run the same MEMTRACE_RUN_ID"};
    if (selects_nothing(old_result) || selects_nothing(new_result))
        return (mt_caveats){.obstacle = "the filter selects nothing; widen it"};
    if (!filtered_alike)
        return (mt_caveats){
            .obstacle = "the runs are filtered differently; save both reports with one filter"};
    if (old_is_whole && new_is_whole && measured_alike)
        return (mt_caveats){.growth_is_sure = true};
    /* What a new run lacks can only add to its cost. */
    return (mt_caveats){"they are incomplete or were recorded differently; the diff says which to "
                        "record again",
                        json_is_true(json_object_get(old_result, "complete")) &&
                            json_is_false(json_object_get(new_result, "complete"))};
}
