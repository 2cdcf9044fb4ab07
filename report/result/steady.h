/* The steady state in the result: the step, what a finding saves in each, and the one-time costs.
 * One thread at a time.
 *
 * A finding has a saving per step only if most of its calls lie in the stretch. In light mode
 * nearly all must, and the figure is their share of the whole saving. What a warm-up step costs
 * like any other step is no one-time cost. Processes whose steps differ by over a quarter have
 * no steady state. */
#ifndef MEMTRACE_REPORT_RESULT_STEADY_H
#define MEMTRACE_REPORT_RESULT_STEADY_H

#include "report/result/selection.h"

#include <jansson.h>

/* Zeroed at first. */
typedef struct {
    json_t *steady; /* of the process whose stretch is longest */
    double shortest_step_ns;
    double longest_step_ns;
    mt_map one_time_costs; /* by origin: the row of the process where it is largest */
} mt_steady_summary;

/* Sets "saving_per_step_ns" and "one_time" in a group's row. */
void mt_json_add_steady(json_t *row, const mt_group *group);

void mt_steady_summary_add(mt_steady_summary *summary, const mt_process *process,
                           const mt_selection *selection);

/* Adds "steady" and "one_time_costs" to a result that has its findings, and frees what the summary
 * holds. */
void mt_steady_summary_close(mt_steady_summary *summary, json_t *result);

#endif
