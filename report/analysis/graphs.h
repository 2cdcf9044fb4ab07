/* The copies inside graphs: the line that captured or added each, and its part in a launch's time.
 * The trace does not link a graph's operations to those calls, so they are matched by direction,
 * size and kind of memory. One thread at a time. */
#ifndef MEMTRACE_REPORT_ANALYSIS_GRAPHS_H
#define MEMTRACE_REPORT_ANALYSIS_GRAPHS_H

#include "report/analysis/timing.h"

/* Time to take off a launch. */
typedef struct {
    double latency_ns;
    double gpu_ns;
    double return_ns;
} mt_graph_part;

typedef struct {
    const mt_place *place;   /* of its largest copy, a staged one if there is any */
    mt_graph_part transfers; /* in which nothing but its copies ran */
    mt_graph_part staging;   /* in which the driver staged its pageable copies */
} mt_graph_copying;

mt_graphs *mt_graphs_new(void);
void mt_graphs_free(mt_graphs *graphs);

/* Takes the calls that did not run, in the first pass. */
void mt_graphs_note(mt_graphs *graphs, const mt_step *call);

/* The launch's own place if no line, or more than one, added such a copy. */
const mt_place *mt_graphs_place(const mt_graphs *graphs, const mt_step *launch, const mt_op *copy);

/* A copy between the device and pageable memory. */
bool mt_op_is_staged(const mt_op *op);
bool mt_graph_is_staged(const mt_step *launch);

mt_graph_copying mt_graph_copying_of(const mt_process *process, const mt_step *launch);

void mt_graph_shorten(mt_timing *timing, mt_graph_part part);

#endif
