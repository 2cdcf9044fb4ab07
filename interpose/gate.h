/* Gates keep a rare action apart from a frequent one, at almost no cost to the frequent one. Any
 * thread may enter, and again while inside. Every wait is bounded, since either side may hold a
 * lock that the other needs. */
#ifndef MEMTRACE_INTERPOSE_GATE_H
#define MEMTRACE_INTERPOSE_GATE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    /* Around the loader's lock and libunwind's, and closed for fork. The child would inherit them
     * locked, and hang in its first dlopen, as a DataLoader worker soon makes. */
    MT_GATE_LOADER,
    /* Around launches, and closed to switch GPU timing. If that happens during a launch, CUPTI
     * silently drops the thread's later kernels. */
    MT_GATE_LAUNCH,
    /* Around the writing of a sample, and closed to finish the trace, which would count a late one
     * as lost. */
    MT_GATE_SAMPLE,
    MT_GATE_COUNT
} mt_gate;

void mt_gate_enter(mt_gate gate);
/* Does nothing for a thread that is not inside. */
void mt_gate_leave(mt_gate gate);

/* Keeps threads out until mt_gate_open. False if some are still inside after `patience_ns`. */
bool mt_gate_close(mt_gate gate, uint64_t patience_ns);
void mt_gate_open(mt_gate gate);

void mt_gates_after_fork(void);

#endif
