/* memtrace's one thread. It flushes CUPTI, marks the trace alive, keeps the user's delay and
 * duration, opens and closes light mode's windows, and runs the sampler. Any thread may call. */
#ifndef MEMTRACE_INTERPOSE_PROCESS_MONITOR_H
#define MEMTRACE_INTERPOSE_PROCESS_MONITOR_H

/* Applies the holds that the settings start with. */
void mt_monitor_start(void);

/* Light mode: a call has put timed work on the GPU. */
void mt_monitor_count_timed_call(void);

#endif
