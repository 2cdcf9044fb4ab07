/* What alloc-churn and pin-churn share: a line that allocates and frees far more often than it
 * holds anything. The fix keeps as many allocations as were ever live at once. */
#ifndef MEMTRACE_REPORT_RULES_CHURN_H
#define MEMTRACE_REPORT_RULES_CHURN_H

#include "report/rules/rule.h"

typedef struct {
    mt_tally tally; /* the allocations, with the time of their frees added */
    uint64_t live;
    uint64_t peak_live;
    uint64_t frees;
    uint64_t waiting_frees;   /* that waited for the GPU */
    uint64_t frees_on_others; /* of those, for another thread's work */
    uint64_t flags;           /* of any of the allocations */
    uint64_t kinds;           /* a bit for the kind of memory of each */
    /* Frees that no allocation has followed yet, oldest first, from `next_free` on. */
    MT_ARRAY(uint64_t) last_frees;
    size_t next_free;
} mt_churn;

/* Counts an allocation or a free. */
void mt_churn_count(mt_churn *churn, const mt_step *step);

/* Also claims it, and marks the calls that go if the memory is kept: each allocation that follows a
 * free, and that free. True for such an allocation. */
bool mt_churn_observe(mt_check *check, mt_churn *churn, const mt_step *step);

bool mt_churns(const mt_churn *churn);

/* `noun` is what the line makes, in the plural. */
mt_finding *mt_churn_report(mt_check *check, mt_churn *churn, const char *noun);

/* For mt_rule.release, where each place's state begins with an mt_churn. */
void mt_churn_release(mt_check *check);

#endif
