/* Gives a profile's calls the stacks that their sites come from: a backtrace, or the Python
 * functions and operators around the call. A call that has neither gets one frame that names its
 * function, direction and range, so that unlike calls stay apart.
 *
 * One thread at a time. Give it one process's spans in order of time. */
#ifndef MEMTRACE_REPORT_IMPORT_STACKS_H
#define MEMTRACE_REPORT_IMPORT_STACKS_H

#include "report/import/definitions.h"

typedef struct mt_stacks mt_stacks;

mt_stacks *mt_stacks_new(mt_definitions *definitions, const mt_profiled *process);
void mt_stacks_free(mt_stacks *stacks);

/* A span that is no call. */
void mt_stacks_enter(mt_stacks *stacks, const mt_span *scope);

/* Sets the `stack` and `range` of a call that is otherwise described. */
void mt_stacks_place(mt_stacks *stacks, const mt_span *span, const char *api, mt_call *call);

#endif
