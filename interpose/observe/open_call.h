/* Builds and writes the record of a thread's outermost call. Each thread calls for itself.
 *
 * Every call gets a stack, except launches, memsets, event records, stream waits, stream memory
 * operations and queries. Those get one if they fail or are slow. So do the first few launches
 * of each kernel, the first few memsets of each size, and launches with a pinned argument. A
 * loop of queries is one wait, from its first query to the ready one; work between two queries
 * starts it afresh. */
#ifndef MEMTRACE_INTERPOSE_OBSERVE_OPEN_CALL_H
#define MEMTRACE_INTERPOSE_OBSERVE_OPEN_CALL_H

#include "interpose/observe/observe.h"
#include "interpose/record/thread.h"

void mt_call_open(mt_thread *thread, const mt_interception *interception, uint64_t coverage);

/* CUPTI has named the thread's context, which saves asking the driver for its device. */
void mt_call_note_context(mt_thread *thread, uint64_t context);

void mt_call_close(mt_thread *thread, int result, uint64_t end_ns);

/* Whether the call is recorded, with MT_FLAG_CARRIED, while the user has recording on hold: what
 * comes later cannot be understood without it. */
bool mt_call_is_carried(const mt_api *api);

#endif
