/* Finds a program's repeating step from its calls alone. A marker is a thread's calls from one
 * stack, or its launches of one kernel from there. Each marker's longest run at an even pace is a
 * candidate for the steady stretch, and the step on which most markers agree wins.
 *
 * It follows the first pass over a process, in bounded memory. One thread at a time.
 *
 * A call counts when its GPU work ends, so a host that runs ahead has the GPU's step. A step
 * that loads code is warm-up. No step is given if the run:
 *
 * - has fewer than four steps, or under half of its marker's calls, as with a few epochs;
 * - has many steps at another pace around it, as when another thread disturbs the loop;
 * - is followed by more work than it holds, as an even set-up is;
 * - is a short phase among others, by the shares in report/policy.h. */
#ifndef MEMTRACE_REPORT_ANALYSIS_PERIOD_H
#define MEMTRACE_REPORT_ANALYSIS_PERIOD_H

#include "report/load/step.h"

typedef struct mt_period mt_period;

mt_period *mt_period_new(const mt_process *process);
void mt_period_free(mt_period *period);

/* Takes every step in order, once it is measured. */
void mt_period_step(mt_period *period, const mt_step *step);

/* `active_ns` is how long the process used CUDA. Zeroed if no step is beyond doubt. */
mt_steady mt_period_find(const mt_period *period, double active_ns);

#endif
