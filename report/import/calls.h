/* Makes a trace's calls of a profile's. A profile has no arguments, so sizes, streams and devices
 * come from the records that share a call's correlation id, or else from what the thread did last.
 *
 * One thread at a time. Give it one process's calls and phases in order of time. */
#ifndef MEMTRACE_REPORT_IMPORT_CALLS_H
#define MEMTRACE_REPORT_IMPORT_CALLS_H

#include "report/import/stacks.h"

typedef struct mt_calls mt_calls;

/* `shift_ns` takes the profile's times to the trace's, modulo 2^64. */
mt_calls *mt_calls_new(mt_definitions *definitions, mt_stacks *stacks, const mt_profiled *process,
                       uint64_t shift_ns);

/* Adds what the user should know to the profile's notes. */
void mt_calls_close(mt_calls *calls);

void mt_calls_write(mt_calls *calls, const mt_span *span);

/* The thread whose call is under way at this time of the profile; 0 if there is none. */
uint64_t mt_calls_busy_thread(const mt_calls *calls, int64_t at_ns);

#endif
