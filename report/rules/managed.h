/* What the rules about stalls on managed memory share. They observe nothing themselves: they read
 * the process's paging study, and report at the place that allocated. */
#ifndef MEMTRACE_REPORT_RULES_MANAGED_H
#define MEMTRACE_REPORT_RULES_MANAGED_H

#include "report/analysis/paging.h"
#include "report/rules/rule.h"

#define MT_STALLS(NAME) (1U << MT_STALL_##NAME)

/* The site state of such a rule. */
typedef struct {
    mt_tally tally;
    const mt_managed *managed;
    unsigned kinds;         /* MT_STALLS bits: the stalls that the fix changes */
    double prefetch_factor; /* what prefetches would take, over what the stalls say */
} mt_managed_case;

/* What a fix takes off a stall; NAN if the reference does not tell. */
typedef double mt_stall_gain(const mt_managed_case *state, const mt_stall *stall);

/* A finding with the count and cost of these stalls. */
mt_finding *mt_managed_report(mt_check *check, const mt_managed *site, unsigned kinds);

/* Claims the calls that the check's findings held up. */
void mt_managed_claim(mt_check *check);

/* For mt_rule.concerns. */
bool mt_managed_concerns(const mt_finding *finding, const mt_step *call);

/* For an mt_fix_edit: shortens the finding's stalls in this call. */
bool mt_managed_edit(const mt_finding *finding, const mt_step *call, mt_timing *timing,
                     mt_stall_gain *gain_ns);

/* The stalls go altogether, or prefetches take their place. */
mt_fix_edit mt_edit_without_stalls;
mt_fix_edit mt_edit_prefetched;

/* Offers libmemtrace-boost.so's prefetching, if kernels stalled. */
void mt_managed_offer_boost(mt_finding *finding);

/* "solve", "a.cu:3 main and 2 more", from the site's lines or kernels; `fallback` if there is none.
 * With `repeats`, only those that took pages back. The caller frees it. */
char *mt_toucher_phrase(mt_toucher *const *touchers, size_t count, bool repeats,
                        const char *fallback);

#endif
