/* One timed run of the user's program. Every run gets the same input, and its output is kept from
 * the terminal. A process has one trial at a time. Main thread only. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_TRY_TRIAL_H
#define MEMTRACE_TOOLS_MEMTRACE_TRY_TRIAL_H

#include "tools/memtrace/remedy.h"

#include <stdio.h>
#include <sys/types.h>

typedef struct {
    mt_program program;
    int streams[3];      /* the program's input, output and errors */
    off_t input_start;   /* negative if the input is /dev/null */
    bool withholds_pipe; /* our own input is a pipe on which something may yet come */
    /* Of the last run. */
    int wait_status;
    double wall_ns;
} mt_trial;

/* From here on, signals that would end this process are only noted. Close it even if this fails. */
bool mt_trial_open(mt_trial *trial, const char *const *words, mt_error *error);
void mt_trial_close(mt_trial *trial);

/* False if the program could not be started, or a signal told us to stop. */
bool mt_trial_run(mt_trial *trial, mt_remedy_set remedies, mt_error *error);

/* The signal that told us to stop, or 0. */
int mt_trial_stop_signal(void);

/* "exited with status 3" or "was killed by signal 11 (...)". The caller frees it. */
char *mt_trial_ending(const mt_trial *trial);

/* Writes the last lines of the last run's standard error, or else of its output. */
void mt_trial_show_last_words(const mt_trial *trial, FILE *out);

#endif
