/* Gives steps their lines: a call its place, a free the allocation that it ends, and a sample its
 * origin. Give it a process's steps in order. One thread at a time.
 *
 * The process's places and sites belong to whoever reads the steps. So it remembers the stacks that
 * it has seen, and calls `claim_sites` before it looks up another. */
#ifndef MEMTRACE_REPORT_LOAD_ATTRIBUTION_H
#define MEMTRACE_REPORT_LOAD_ATTRIBUTION_H

#include "report/load/step.h"

typedef struct mt_attribution mt_attribution;

mt_attribution *mt_attribution_new(mt_process *process, void (*claim_sites)(void *context),
                                   void *context);
void mt_attribution_free(mt_attribution *attribution);

void mt_attribution_step(mt_attribution *attribution, mt_step *step);

#endif
