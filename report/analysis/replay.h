/* Reads a process a second time and replays it without the tracer's cost, in lanes: first as it
 * was, then with each kind of memory work made free, and with one fix after another. It says how
 * long each lane took and what each change did; report/analysis/estimate.h draws the conclusions.
 */
#ifndef MEMTRACE_REPORT_ANALYSIS_REPLAY_H
#define MEMTRACE_REPORT_ANALYSIS_REPLAY_H

#include "report/rules/rule.h"

typedef enum {
    MT_COST_COPIES,
    MT_COST_ALLOCATION,
    MT_COST_PAGING,
    MT_COST_COUNT
} mt_cost_kind;

/* Lane 0 is the untraced run. The cost lanes follow from it, and so do the fixes' lanes. */
enum {
    MT_FIRST_COST_LANE = 1,
    MT_FIRST_FIX_LANE = MT_FIRST_COST_LANE + MT_COST_COUNT,
};

/* What a change did to some calls. In light mode only calls inside the sampling windows can be
 * replayed, and the result is scaled by weight, as it is for calls that the size limit removed. */
typedef struct {
    double host_ns;    /* taken off the thread, in the windows */
    double busy_ns;    /* taken off thread or stream, in the windows */
    double outside_ns; /* taken off the thread, outside them */
    double window_weight;
    double weight;
} mt_effect;

typedef struct {
    mt_finding *finding;
    size_t check;
    size_t lane;
    bool lacks_reference;
    bool saw_host_times;
    mt_effect change;
} mt_fix;

typedef struct {
    const mt_place *place;
    mt_effect costs[MT_COST_COUNT];
    double kept_weight;
    double removed_weight;
    double paging_scale; /* 0 unless it allocated managed memory that stalled */
} mt_place_effects;

/* The caller zeroes it, and frees the arrays. */
typedef struct {
    MT_ARRAY(mt_fix) fixes;
    MT_ARRAY(mt_place_effects) places; /* by place */
    double window_ns[MT_MAX_LANES];    /* how long the windows last in each lane */
    double observed_ns;                /* and in the trace */
} mt_replay;

bool mt_replay_run(mt_process *process, mt_check *checks, size_t check_count, mt_replay *replay,
                   mt_error *error);

mt_place_effects *mt_replay_place(mt_replay *replay, const mt_place *place);

#endif
