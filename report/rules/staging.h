/* The fix that libmemtrace-boost.so's staging gives to the findings about pageable copies.
 *
 * It is priced as the library works: large copies take the reference's staged time, or that of
 * fresh pages if they faulted. Staging starts once they add up to enough, and its set-up is paid
 * once. Without the reference's boost curves, no saving is claimed. */
#ifndef MEMTRACE_REPORT_RULES_STAGING_H
#define MEMTRACE_REPORT_RULES_STAGING_H

#include "report/rules/rule.h"

/* Whether the library would stage this plain copy of pageable memory. */
bool mt_staging_applies(const mt_call *copy);

/* One rule passes every such copy, in order, so that it is known where staging would start. */
void mt_staging_count(mt_process *process, const mt_step *copy);

/* Whether staging would start and has been measured, and the run did not have it already. */
bool mt_staging_can_gain(const mt_check *check);

/* The fix claims no saving unless the reference has measured staging. */
void mt_staging_offer(mt_finding *finding);

#endif
