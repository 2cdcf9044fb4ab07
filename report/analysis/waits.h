/* Where a process's threads waited, by place: how long, how long the GPU then stood idle, and whom
 * the place's own calls held up. It follows the first pass over the process. One thread at a time.
 */
#ifndef MEMTRACE_REPORT_ANALYSIS_WAITS_H
#define MEMTRACE_REPORT_ANALYSIS_WAITS_H

#include "report/analysis/timing.h"

typedef struct {
    const mt_place *place; /* NULL if it has neither waited nor held anything up */
    uint64_t count;
    double wait_ns;
    double hidden_ns;     /* the part of it that was in memory calls */
    double idle_ns;       /* from the end of the kernels waited for to the start of the next one */
    uint64_t timed_count; /* waits with GPU times; no idle time is known for the others */
    double on_others_ns;  /* the part of wait_ns that was for other threads' work */
    /* Of the longest wait: */
    double longest_ns;
    uint64_t kernel; /* string */
    uint64_t api;    /* string */
    bool is_hidden;  /* it was in a memory call, and not in a synchronise of the program's own */

    /* Other threads' calls that waited for the driver's lock while a call from here held it. */
    uint64_t blocked_count;
    double blocked_ns;
    const mt_place *victim; /* of the longest such wait that has a stack */
    double victim_ns;

    /* Other places' copies that stood in line for an engine behind a copy from here. */
    uint64_t queued_count;
    double queued_ns;
    const mt_place *queue_victim; /* of the longest */
    double queue_victim_ns;
} mt_place_waits;

mt_waits *mt_waits_new(void);
void mt_waits_free(mt_waits *waits);

/* Takes every call, once it is measured. */
void mt_waits_call(mt_waits *waits, const mt_step *call);

/* By the index of a place; NULL past the last. */
const mt_place_waits *mt_waits_at(const mt_waits *waits, size_t index);

/* Never NULL. */
const mt_place_waits *mt_waits_of(const mt_waits *waits, const mt_place *place);

#endif
