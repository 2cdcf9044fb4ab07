/* memtrace's one thread. It flushes CUPTI, marks the trace alive, keeps the user's delay and
 * duration, opens and closes light mode's windows, and runs the sampler. Any thread may call. */
#ifndef MEMTRACE_INTERPOSE_PROCESS_MONITOR_H
#define MEMTRACE_INTERPOSE_PROCESS_MONITOR_H

#include <stdbool.h>
#include <stdint.h>

/* Applies the holds that the settings start with. */
void mt_monitor_start(void);

/* What light mode places its windows by; see mt_activity. */
void mt_monitor_count_timed_call(bool is_launch);
void mt_monitor_count_new_kernel(void);
void mt_monitor_add_other_call(uint64_t duration_ns);
void mt_monitor_note_uncounted_work(void);

#endif
