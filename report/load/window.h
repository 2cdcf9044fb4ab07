/* Reads a bounded distance ahead in a trace, so that each call is handed out with operations that
 * started long after it. It leaves the steps' places to its caller. One thread at a time. */
#ifndef MEMTRACE_REPORT_LOAD_WINDOW_H
#define MEMTRACE_REPORT_LOAD_WINDOW_H

#include "report/load/step.h"

typedef struct mt_window mt_window;

mt_window *mt_window_open(const mt_process *process, mt_error *error);

/* In order of start time. NULL at the end, and on failure. From here on the window changes only the
 * joiner's own fields of the step and its relatives, and their `selected`. */
mt_step *mt_window_next(mt_window *window);

/* A family's memory is reused once all its members are released. */
void mt_window_release(mt_window *window, mt_step *step);

/* The share of the trace that has been read. */
double mt_window_progress(const mt_window *window);

/* False if the steps stopped early. */
bool mt_window_close(mt_window *window, mt_error *error);

#endif
