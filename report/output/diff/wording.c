#include "report/output/diff/wording.h"

#include "report/result/values.h"
#include "report/text.h"

#include <math.h>
#include <string.h>

/* The clock confirms a fall in cost if it shows at least this share of it. */
#define CONFIRMED_SHARE 0.5

static double figure(const json_t *diff, const char *object, const char *key)
{
    return mt_json_number_at(json_object_get(diff, object), key);
}

static void tell_change(char **text, const json_t *diff, const char *subject, const char *key)
{
    double old_ns = figure(diff, "old", key);
    double new_ns = figure(diff, "new", key);
    double percent = old_ns == new_ns ? 0 : 100 * (new_ns - old_ns) / old_ns;
    mt_figure from = mt_duration_text(old_ns);
    mt_figure to = mt_duration_text(new_ns);
    if (fabs(percent) < MT_SAME_PERCENT)
        mt_append(text, "%s is about the same: %s, then %s.", subject, from.text, to.text);
    else if (isinf(percent))
        mt_append(text, "%s grew from nothing to %s.", subject, to.text);
    else
        mt_append(text, "%s %s from %s to %s (%+.1f%%).", subject, percent < 0 ? "fell" : "grew",
                  from.text, to.text, percent);
}

/* A fall in cost is a saving only as far as the clock agrees: a fix can move time to where no CUDA
 * call shows it. */
static void tell_outcome(char **text, const json_t *diff)
{
    const json_t *totals = json_object_get(diff, "totals");
    double fall_ns = mt_json_number_at(totals, "achieved_ns");
    double gain_ns = -figure(diff, "elapsed", "change_ns");
    double promised_ns = mt_json_number_at(totals, "predicted_ns");
    bool fell = mt_json_number_at(totals, "change_percent") <= -MT_SAME_PERCENT;
    if (isnan(promised_ns)) {
        if (fell && figure(diff, "elapsed", "change_percent") >= MT_SAME_PERCENT)
            mt_append(text, " The new run is slower, despite its lower cost.");
        return;
    }
    /* Findings also come and go with the version. */
    if (!fell && json_array_size(json_object_get(diff, "left_out")))
        return;
    if (fall_ns <= 0 || gain_ns <= 0)
        mt_append(text, " No gain is confirmed");
    else if (gain_ns < CONFIRMED_SHARE * fall_ns)
        mt_append(text, " A gain of only %s is confirmed", mt_duration_text(gain_ns).text);
    else
        mt_append(text, " The fixes saved %s", mt_duration_text(fall_ns).text);
    mt_append(text, "; the prediction was %s%s.",
              json_is_true(json_object_get(totals, "bound")) ? "up to " : "",
              mt_duration_text(promised_ns).text);
}

char *mt_diff_verdict(const json_t *diff)
{
    bool comparable = json_is_true(json_object_get(diff, "comparable"));
    char *text = mt_format(
        "%s", comparable ? "" : "These runs cannot be compared fairly. As far as they show: ");
    if (isnan(figure(diff, "totals", "change_ns")))
        mt_append(&text, "The memory cost of the %s run is not known.",
                  isnan(figure(diff, "old", "cost_ns")) ? "old" : "new");
    else
        tell_change(&text, diff, "Memory cost", "cost_ns");
    const char *key = mt_json_text_at(json_object_get(diff, "elapsed"), "of");
    if (*key)
        tell_change(&text, diff,
                    strcmp(key, "active_ns") == 0 ? " The elapsed time of the work"
                                                  : " The whole run's time, with its start-up,",
                    key);
    if (comparable)
        tell_outcome(&text, diff);
    return text;
}
