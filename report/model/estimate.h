/* The one place where a saving or a cost is computed. It reads a process again and replays it
 * without the tracer's cost: as it was, with the kinds of memory work made free one after another,
 * and with each set of changes that it is asked about. A set saves what it takes off the end of the
 * run, so hidden work saves nothing. The first pass over the process must be done. */
#ifndef MEMTRACE_REPORT_MODEL_ESTIMATE_H
#define MEMTRACE_REPORT_MODEL_ESTIMATE_H

#include "report/model/change.h"

/* What the model says of a set of changes. The caller fills and frees `changes`. */
typedef struct {
    MT_ARRAY(mt_change *) changes;
    double saving_ns; /* net of what the changes cost once; NAN if the reference cannot tell */
    double once_ns;
    double steady_gain_ns; /* within the steady stretch; NAN unless all of that was replayed */
    /* No GPU times show what the changed calls were hidden behind, so it is only a bound. */
    bool is_rough;
} mt_estimate;

typedef struct {
    const mt_place *place; /* NULL if the place cost nothing */
    double cost_ns[MT_COST_COUNT];
    double removed_share; /* its calls that the size limit removed, over those that the trace has */
} mt_place_cost;

/* What a place costs outside the steady stretch, beyond what the steps there cost anyway. */
typedef struct {
    const mt_place *place;
    double memory_ns; /* a part of its cost */
    double loading_ns;
} mt_one_time_cost;

typedef struct {
    double cost_ns[MT_COST_COUNT];
    MT_ARRAY(mt_one_time_cost) one_time; /* the caller frees them */
    MT_ARRAY(mt_place_cost) places; /* by place; they sum to the above. The caller frees them. */
    double tracer_ns;               /* what tracing added to the run */
} mt_costs;

/* Who has changes for a call. */
typedef struct {
    void *context;
    /* Adds the call's subjects to the list, in the order in which their changes build on each
     * other. */
    void (*find)(void *context, const mt_step *call, mt_subject_list *subjects);
    unsigned hidden_kinds; /* a bit for each hidden_kind among the subjects */
} mt_subject_source;

/* Fills the estimates, and `costs` unless that is NULL. Many estimates take several passes. */
bool mt_model_estimate(mt_process *process, const mt_subject_source *source,
                       mt_estimate *const *estimates, size_t estimate_count, mt_costs *costs,
                       mt_error *error);

#endif
