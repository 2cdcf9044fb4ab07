/* The one estimator. It reads a process a second time and replays it without the tracer's cost,
 * first as it was, then with one fix after another. A fix saves what it takes off the end of the
 * run, so hidden work saves nothing and no time is claimed twice. What moving memory costs is found
 * the same way, by making it free. */
#ifndef MEMTRACE_REPORT_ANALYSIS_ESTIMATE_H
#define MEMTRACE_REPORT_ANALYSIS_ESTIMATE_H

#include "report/rules/rule.h"

typedef enum {
    MT_COST_COPIES,
    MT_COST_ALLOCATION,
    MT_COST_PAGING,
    MT_COST_COUNT
} mt_cost_kind;

typedef struct {
    const mt_place *place; /* NULL if the place cost nothing */
    double cost_ns;
} mt_place_cost;

typedef struct {
    double cost_ns[MT_COST_COUNT];
    MT_ARRAY(mt_place_cost) places; /* by place; they sum to the above. The caller frees them. */
    double tracer_ns;               /* what tracing added to the run */
} mt_costs;

/* Sets saving_ns in the checks' findings. */
bool mt_estimate(mt_process *process, mt_check *checks, size_t check_count, mt_costs *costs,
                 mt_error *error);

#endif
