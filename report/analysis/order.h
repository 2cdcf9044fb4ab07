/* CUDA's ordering rules: which earlier GPU work a call or its operation has to wait for. Give it a
 * process's calls in order, each to mt_order_awaited and then to mt_order_advance. */
#ifndef MEMTRACE_REPORT_ANALYSIS_ORDER_H
#define MEMTRACE_REPORT_ANALYSIS_ORDER_H

#include "report/load/step.h"

/* How many versions of a run the estimator can replay side by side; an even number. */
enum {
    MT_MAX_LANES = 20
};

/* A moment, as it was observed and as it falls in each replay. Times count from the process's
 * start, so a zeroed mark lies before everything. */
typedef struct {
    double observed_ns;
    uint64_t kernel;  /* string: the kernel that most delayed it, if any */
    double kernel_ns; /* that kernel's duration */
    _Alignas(2 * sizeof(double)) double lanes_ns[MT_MAX_LANES];
} mt_moment;

typedef struct mt_order mt_order;

mt_order *mt_order_new(uint64_t start_ns, size_t lane_count);
void mt_order_free(mt_order *order);

/* Moves `mark` on to `other`, wherever that is later. */
static inline void mt_moment_merge(mt_moment *restrict mark, const mt_moment *restrict other,
                                   size_t lane_count)
{
    if (other->observed_ns > mark->observed_ns) {
        mark->observed_ns = other->observed_ns;
        mark->kernel = other->kernel;
        mark->kernel_ns = other->kernel_ns;
    }
    /* Two at a time, which is one instruction; a spare lane at the end does no harm. */
    for (size_t i = 0; i < lane_count; i += 2) {
        mark->lanes_ns[i] = MT_MAX(mark->lanes_ns[i], other->lanes_ns[i]);
        mark->lanes_ns[i + 1] = MT_MAX(mark->lanes_ns[i + 1], other->lanes_ns[i + 1]);
    }
}

/* False if the call depends on no GPU work at all, as an allocation does. */
bool mt_order_awaited(mt_order *order, const mt_step *step, mt_moment *awaited);

/* `op_end` is the end of the call's operation, or NULL if it has none. */
void mt_order_advance(mt_order *order, const mt_step *step, const mt_moment *op_end);

/* Moves `mark` on to the end of all GPU work so far. */
void mt_order_merge_all(const mt_order *order, mt_moment *mark);

#endif
