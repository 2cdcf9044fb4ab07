/* Joins a trace's events into steps, in order of start time. Its caller is one
 * thread, which must leave the trace's damage counts alone until the last step. */
#ifndef MEMTRACE_REPORT_LOAD_JOIN_H
#define MEMTRACE_REPORT_LOAD_JOIN_H

#include "report/load/step.h"

typedef struct mt_join mt_join;

/* Work on the steps, in order, before they are handed out. The reading thread does it while it has
 * time to spare, and else the caller's. So it may touch nothing that either of them changes. */
typedef struct {
    void *context;
    void (*prepare)(void *context, mt_step *const *steps, size_t count);
} mt_preparer;

/* Steps of the sorts in `skips` are joined to their calls, but not handed out. `preparer` may be
 * NULL. */
mt_join *mt_join_open(mt_process *process, uint32_t skips, const mt_preparer *preparer,
                      mt_error *error);

/* NULL at the end, and on failure. */
mt_step *mt_join_next(mt_join *join);

/* False if the steps stopped early. */
bool mt_join_close(mt_join *join, mt_error *error);

#endif
