/* A file that takes the place of another only once it is whole. A signal or an early exit removes
 * it. There is one draft at a time. Main thread only. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_DRAFT_H
#define MEMTRACE_TOOLS_MEMTRACE_DRAFT_H

#include <stdbool.h>

/* Begins an empty draft of `target`, which is a plain file or is not there yet. Returns a
 * descriptor for writing, which the caller closes; -1 with errno set on failure. */
int mt_draft_begin(const char *target);

/* NULL if there is no draft. */
const char *mt_draft_path(void);

/* Puts the draft in the target's place. False with errno set on failure. */
bool mt_draft_commit(void);

/* Leaves the target as it was. Does nothing if there is no draft. */
void mt_draft_discard(void);

#endif
