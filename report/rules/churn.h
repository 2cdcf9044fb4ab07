/* What alloc-churn and pin-churn share: a site that allocates and frees far more often than it
 * holds anything. The fix keeps as many allocations as were ever live at once. */
#ifndef MEMTRACE_REPORT_RULES_CHURN_H
#define MEMTRACE_REPORT_RULES_CHURN_H

#include "report/rules/rule.h"

typedef struct {
    mt_tally tally; /* the allocations, with the time of their frees added */
    uint64_t live;
    uint64_t peak_live;
    uint64_t frees;
    uint64_t waiting_frees; /* that waited for the GPU */
    uint64_t proposed_frees;
    uint64_t flags; /* of any of the allocations */
} mt_churn;

/* Takes an allocation or a free. True for an allocation that the fix would do away with. */
bool mt_churn_observe(mt_check *check, const mt_step *step);

/* NULL unless the site churns. `noun` is what it makes, in the plural. */
mt_finding *mt_churn_report(mt_check *check, mt_churn *churn, const char *noun);

void mt_churn_propose(mt_churn *churn, const mt_step *step, mt_timing *timing);

#endif
