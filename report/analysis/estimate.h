/* The one estimator. It has a process replayed, and turns what each lane gained into costs and
 * savings. A fix saves what it takes off the end of the run, so hidden work saves nothing and no
 * time is claimed twice. What moving memory costs is found the same way, by making it free. */
#ifndef MEMTRACE_REPORT_ANALYSIS_ESTIMATE_H
#define MEMTRACE_REPORT_ANALYSIS_ESTIMATE_H

#include "report/analysis/replay.h"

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
