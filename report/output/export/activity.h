/* What the steps of a process look like on a time axis. The exports and the HTML page share this,
 * so that they show the same things under the same names. */
#ifndef MEMTRACE_REPORT_OUTPUT_EXPORT_ACTIVITY_H
#define MEMTRACE_REPORT_OUTPUT_EXPORT_ACTIVITY_H

#include "report/load/step.h"

/* A selected call that took place at its time, unlike one that the size limit carried over. */
bool mt_is_shown_call(const mt_step *step);

/* A selected kernel or memset with GPU times. Copies come as transfers instead. */
bool mt_is_shown_work(const mt_step *step);

/* The kernel's name, or "memset". Lives as long as the process's sites. */
const char *mt_work_name(const mt_process *process, const mt_op *op);

/* NULL for an operation whose call is not in the trace. */
const mt_site *mt_site_of_step(const mt_step *step);

const char *mt_phase_name(uint64_t kind);
const char *mt_paging_name(uint64_t kind);

/* What a trace lacks from a change of coverage on, up to the next; NULL if nothing. */
const char *mt_blind_spot_name(const mt_coverage *change);

/* "app, rank 3" or "app, pid 4211". The caller frees it. */
char *mt_process_title(const mt_process *process);

#endif
