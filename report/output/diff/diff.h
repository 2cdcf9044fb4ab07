/* Compares the results of two runs. The outcome is the JSON document of `memtrace diff`.
 *
 * A figure that is not known is null. The fields are:
 *
 *   schema      1
 *   verdict, alerts, notes   The text's sentences.
 *   filter      As in the report.
 *   comparable  False where --fail-over could not pass the runs.
 *   old, new    program, complete, timing, wall_ns, active_ns, copies, bytes, and cost_ns less
 *               the parts that are left out.
 *   left_out    The parts of the cost that were not compared, such as "wait".
 *   elapsed     of ("active_ns" or "wall_ns"), change_ns, change_percent, and a status of
 *               "faster", "same" (within 1%) or "slower".
 *   totals      Of memory cost: change_ns, change_percent, achieved_ns, predicted_ns, and bound
 *               if the prediction is one. The prediction is the old report's savings for the
 *               findings that are gone, and at most its total.
 *   findings    rule, status ("gone", "remains" or "new"), site, library, label, predicted_ns,
 *               bound, achieved_ns, remaining_ns. A site's fall in cost is the achieved_ns of
 *               the largest of its findings that is gone; lazy-load has none.
 *   sites       old and new (each site, copies, bytes and cost_ns, or null), matched_by (see
 *               match.h) and change_ns. The largest change comes first.
 *   budget      With --fail-over: limit_percent, and a status of "within", "over" or "unknown".
 *               The last has a reason.
 *
 * The verdict calls the fall in cost a saving only if the elapsed time fell by half as much. */
#ifndef MEMTRACE_REPORT_OUTPUT_DIFF_DIFF_H
#define MEMTRACE_REPORT_OUTPUT_DIFF_DIFF_H

#include <jansson.h>
#include <stdbool.h>

/* Whether a document, such as one read from a file, has what mt_diff needs. */
bool mt_is_result(const json_t *document);

/* `limit_percent` is how much the memory cost may grow; NAN for no limit. The caller owns the
 * outcome, and the results stay as they are. */
json_t *mt_diff(const json_t *old_result, const json_t *new_result, double limit_percent);

typedef struct {
    const char *obstacle; /* why the runs cannot be compared, and the remedy; NULL if they can */
    bool growth_is_sure;  /* a higher cost in the new run is real, even with an obstacle */
} mt_caveats;

/* For mt_diff. Adds the alerts and notes on how far the runs can be compared. */
mt_caveats mt_diff_caveats(json_t *diff, const json_t *old_result, const json_t *new_result);

#endif
