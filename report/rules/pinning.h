/* What the fixes that move a copy to pinned memory share: their price, and their edit. */
#ifndef MEMTRACE_REPORT_RULES_PINNING_H
#define MEMTRACE_REPORT_RULES_PINNING_H

#include "report/rules/rule.h"

enum {
    MT_PAGE_BYTES = 4096
};

mt_copy_time mt_pinned_time(const mt_check *check, const mt_call *copy);

/* What a pinned copy takes beyond that when its buffer is in use; see cpu_cache.h. 0 if the
 * reference does not say. */
double mt_in_use_ns(const mt_check *check, uint64_t direction, uint64_t bytes);

/* What allocating a pinned buffer costs at this place; NAN without a reference. */
double mt_pinned_allocation_ns(const mt_check *check, const mt_place *place, uint64_t bytes);

/* Gives a copy the time that it takes with pinned memory, unless another fix has left it less. A
 * copy that blocked goes on blocking unless `may_run_on`, since the host may touch its buffer next.
 */
bool mt_pin_copy(const mt_check *check, const mt_step *copy, mt_timing *timing, bool may_run_on,
                 double in_use_ns);

/* Whether these faults are enough to have brought all the bytes in, one small page at a time. */
static inline bool mt_faults_cover(uint64_t faults, uint64_t bytes)
{
    return (double)faults >= MT_FRESH_PAGE_SHARE * (double)bytes / MT_PAGE_BYTES;
}

#endif
