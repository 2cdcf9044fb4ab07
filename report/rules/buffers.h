/* Works out which pageable buffers are worth pinning. Host ranges that overlap or touch are one
 * buffer, and sites that share a buffer share the cost of pinning it. */
#ifndef MEMTRACE_REPORT_RULES_BUFFERS_H
#define MEMTRACE_REPORT_RULES_BUFFERS_H

#include "report/rules/rule.h"

/* Zeroed at first. */
typedef struct {
    mt_map uses;
} mt_buffers;

/* One site's part; zeroed at first, and filled by mt_buffers_plan. */
typedef struct {
    uint64_t buffers;
    double all_gain_ns;
    double all_cost_ns;
    /* Of the buffers that gain more than they cost. */
    uint64_t pinned_buffers;
    uint64_t pinned_uses;
    double pinned_cost_ns;
    double pinned_whole_cost_ns; /* with the shares of other sites */
    bool pins_all;               /* the caller's to set, if it knows a cheaper way */
    uint64_t last_buffer;
} mt_buffer_plan;

/* `gain_ns` is what this copy would gain from pinned memory, and `usual_gain_ns` what the
 * reference's copy of its size does; NAN if not known. */
void mt_buffers_add(mt_buffers *buffers, mt_buffer_plan *plan, const mt_call *copy, double gain_ns,
                    double usual_gain_ns);
void mt_buffers_plan(mt_buffers *buffers, const mt_reference *reference);
bool mt_buffers_pinned(const mt_buffers *buffers, const mt_buffer_plan *plan, const mt_call *copy);
void mt_buffers_release(mt_buffers *buffers);

#endif
