/* Follows a process's threads and streams. It measures each call, and can replay the run in several
 * lanes at once, each with its own timings for the calls, to see when it would have ended.
 *
 * Give every step to mt_timeline_measure in order, and each call then to mt_timeline_replay. */
#ifndef MEMTRACE_REPORT_ANALYSIS_TIMELINE_H
#define MEMTRACE_REPORT_ANALYSIS_TIMELINE_H

#include "report/analysis/timing.h"

typedef struct mt_timeline mt_timeline;

/* Only a timeline without lanes gives calls their wait_kernel, which no replay needs. */
mt_timeline *mt_timeline_new(const mt_process *process, size_t lane_count);
void mt_timeline_free(mt_timeline *timeline);

void mt_timeline_measure(mt_timeline *timeline, mt_step *step);

/* `timings` has one entry a lane. */
void mt_timeline_replay(mt_timeline *timeline, const mt_step *step,
                        const mt_timing *const *timings);

/* When each lane reaches what the trace did at `trace_ns`, with all GPU work so far done. */
void mt_timeline_reach(const mt_timeline *timeline, uint64_t trace_ns, mt_moment *mark);

#endif
