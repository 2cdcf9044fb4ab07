/* What a thread does between its calls: whether it slept, and whether it is polling. Each thread
 * has its own mt_pauses, all zero at first. */
#ifndef MEMTRACE_INTERPOSE_RECORD_PAUSES_H
#define MEMTRACE_INTERPOSE_RECORD_PAUSES_H

#include "trace/records.h"

#include <stdbool.h>

enum {
    MT_MAX_READY_TARGETS = 8
};

typedef struct {
    uint64_t last_end_ns;
    uint64_t sampled_ns; /* when the thread's CPU clock was last read, and what it said */
    uint64_t sampled_cpu_ns;
    uint64_t doubt_ns;      /* how long it may have slept since then */
    bool polling;           /* the last call was a query */
    uint64_t poll_start_ns; /* of the first query that was not ready; 0 if there was none */
    uint64_t poll_idle_ns;
    size_t ready_count; /* streams and events already found ready in this run of queries */
    uint64_t ready[MT_MAX_READY_TARGETS];
} mt_pauses;

/* At the start of a call: how long the thread has been off the CPU since its last one. */
uint64_t mt_pauses_idle_ns(mt_pauses *pauses, uint64_t now_ns);

/* At the end of a call. False for a query that brings no news and so gets no record; a query that
 * does is stretched back over the run that it ends. */
bool mt_pauses_end_call(mt_pauses *pauses, mt_call *call);

#endif
