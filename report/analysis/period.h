/* Finds a program's repeating step from its calls alone. A marker is a thread's calls from one
 * stack, or its launches of one kernel from there. Each marker's longest run at an even pace is a
 * candidate for the steady stretch, and the step on which most markers agree wins.
 *
 * It follows the first pass over a process, in bounded memory. One thread at a time. */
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
