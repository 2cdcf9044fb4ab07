/* The bytes of each kind of memory that a process holds, as its steps go by. */
#ifndef MEMTRACE_REPORT_OUTPUT_EXPORT_IN_USE_H
#define MEMTRACE_REPORT_OUTPUT_EXPORT_IN_USE_H

#include "report/analysis/heap.h"

typedef struct {
    uint64_t bytes[MT_KIND_COUNT];
    unsigned changed; /* a bit for each kind, when mt_in_use_step returns true */
    unsigned pending;
    const mt_process *process;
    mt_heap *heap;
} mt_in_use;

/* It must not move until mt_in_use_end. */
void mt_in_use_begin(mt_in_use *in_use, const mt_process *process);

/* Takes every step. True if there is a change to show. What was allocated before the filter's
 * window is still in use, and shows as the window opens. */
bool mt_in_use_step(mt_in_use *in_use, const mt_step *step);

void mt_in_use_end(mt_in_use *in_use);

#endif
