/* Finds the calls that waited for another thread's. The driver holds a lock while it allocates,
 * frees or stages memory, even if it waits for the GPU meanwhile. The trace does not show the lock,
 * but a call that began during such a call and returned just after it was waiting for it. */
#ifndef MEMTRACE_REPORT_ANALYSIS_LOCKS_H
#define MEMTRACE_REPORT_ANALYSIS_LOCKS_H

#include "report/analysis/timing.h"

enum {
    MT_MAX_LOCK_HOLDERS = 16
};

/* The last slow calls that may hold the lock. Zeroed at first. */
typedef struct {
    struct {
        const mt_place *place;
        size_t thread;
        uint64_t start_ns;
        uint64_t end_ns;
        bool is_free;
    } holders[MT_MAX_LOCK_HOLDERS];
    size_t count;
} mt_locks;

/* Takes each slow call in order, once its own_ns holds all but its set-up. A wait for the lock
 * moves from there to blocked_ns. `awaited_ns` is when the GPU work that the call depends on ended,
 * on the trace's clock. */
void mt_locks_measure(mt_locks *locks, const mt_step *call, double awaited_ns);

/* Takes a call before which its thread slept, once its before_ns is set. Calls that the trace
 * leaves out, such as cudaGetDevice, need the lock too. A sleep that began during another thread's
 * free and ended with it was such a call, and moves from before_ns to blocked_ns. */
void mt_locks_measure_pause(const mt_locks *locks, const mt_step *call);

#endif
