/* Runs another program with our libraries preloaded. Main thread only. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_LAUNCH_H
#define MEMTRACE_TOOLS_MEMTRACE_LAUNCH_H

#include "trace/error.h"

#include <signal.h>
#include <stdint.h>

/* A copy of the environment, which mt_restore_environment puts back and frees. */
char **mt_save_environment(void);
void mt_restore_environment(char **saved);

/* Adds an item to the end of a variable that holds a list with colons. */
void mt_append_to_list(const char *variable, const char *item);

/* Whether LD_PRELOAD names a file of this name, in any folder. */
bool mt_is_preloaded(const char *name);

/* Adds a library of this installation, such as "libmemtrace.so", to the end of LD_PRELOAD. */
bool mt_preload(const char *name, mt_error *error);

/* Sets this process's environment so that children load the tracer, after whatever LD_PRELOAD
 * already names, and share a new run id. */
bool mt_launch_prepare(uint64_t *run_id, mt_error *error);

/* Runs the program to its end and passes it the signals that were meant for it. If it cannot be
 * started, the wait status is that of a shell: exit 127 or 126. */
bool mt_launch(char *const *words, int *wait_status, mt_error *error);

/* The same with other standard input, output and error, unless `streams` is NULL. `received` gets
 * the signals that came to this process meanwhile. */
bool mt_launch_with(char *const *words, const int *streams, sigset_t *received, int *wait_status,
                    mt_error *error);

/* Replaces this process with the program. If that fails, returns a shell's status: 127 or 126. */
int mt_become(char *const *words, mt_error *error);

/* The exit status to return; or, if a signal ended the program, ends this process by it too. */
int mt_exit_like(int wait_status);

#endif
