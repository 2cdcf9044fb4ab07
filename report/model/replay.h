/* Replays a process's threads and streams in several variants at once, each with its own timings
 * for the calls, to see when each would have ended. No call ever starts later for another being
 * shorter, which is what keeps savings and costs in order. One thread at a time.
 *
 * Give every step to mt_replay_measure in order, and each call then to one of the two after it.
 *
 * The replay keeps what the trace shows and what CUDA guarantees:
 *
 * - A thread takes as long between two calls as it did.
 * - An operation starts when its call has issued it, and its stream, the default stream's rules,
 *   its events and its engine allow. Kernels take turns, except those that were seen to run at
 *   once.
 * - A copy that started much later than that was held up by something unseen: a host callback,
 *   another process, or a kernel from before a window opened. That wait stays.
 * - A host function, or a wait for a value or a semaphore, takes its turn in the stream. Its
 *   length is not recorded, so the delay of the next copy or synchronise counts as a wait, which
 *   stays.
 * - A blocking copy, a synchronise and a free return when the work that they wait for ends. So
 *   do an async copy between host buffers and a memset of pinned memory.
 * - A call that waited for the driver's lock waits for as long as the other call still holds it. */
#ifndef MEMTRACE_REPORT_MODEL_REPLAY_H
#define MEMTRACE_REPORT_MODEL_REPLAY_H

#include "report/analysis/meter.h"

typedef struct mt_replay mt_replay;

mt_replay *mt_replay_new(const mt_process *process, size_t variant_count);
void mt_replay_free(mt_replay *replay);

void mt_replay_measure(mt_replay *replay, mt_step *step);

/* In variant `i` the call has the timing timings[choices[i]]. */
void mt_replay_call(mt_replay *replay, const mt_step *call, const mt_timing *timings,
                    const uint32_t *choices);

/* For a call in a stretch that cannot be replayed. mt_replay_restart must follow that stretch. */
void mt_replay_pass_over(mt_replay *replay, const mt_step *call);

/* Puts every variant back in step with the trace. */
void mt_replay_restart(mt_replay *replay);

/* When each variant ends the call that was just replayed, and its operation. */
void mt_replay_reach_call(const mt_replay *replay, const mt_step *call, mt_moment *moment);

/* When each variant reaches what the trace did at `trace_ns`, with all GPU work so far done. */
void mt_replay_reach(const mt_replay *replay, uint64_t trace_ns, mt_moment *moment);

#endif
