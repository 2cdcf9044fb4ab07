/* Runs another program under the tracer. Main thread only. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_LAUNCH_H
#define MEMTRACE_TOOLS_MEMTRACE_LAUNCH_H

#include "trace/error.h"

#include <stdint.h>

/* A copy of the environment, which mt_restore_environment puts back and frees. */
char **mt_save_environment(void);
void mt_restore_environment(char **saved);

/* Sets this process's environment so that children load the tracer, after whatever LD_PRELOAD
 * already names, and share a new run id. */
bool mt_launch_prepare(uint64_t *run_id, mt_error *error);

/* Runs the program to its end and passes it the signals that were meant for it. If it cannot be
 * started, the wait status is that of a shell: exit 127 or 126. */
bool mt_launch(char *const *words, int *wait_status, mt_error *error);

/* The exit status to return; or, if a signal ended the program, ends this process by it too. */
int mt_exit_like(int wait_status);

#endif
