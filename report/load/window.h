/* Reads a bounded distance ahead in a trace, so that each call is handed out with operations that
 * started long after it. It leaves the steps' places to its caller. One thread at a time. */
#ifndef MEMTRACE_REPORT_LOAD_WINDOW_H
#define MEMTRACE_REPORT_LOAD_WINDOW_H

#include "report/load/step.h"

typedef struct mt_window mt_window;

mt_window *mt_window_open(const mt_process *process, mt_error *error);

enum {
    MT_BATCH_STEPS = 512
};

/* Zeroed at first. */
typedef struct {
    size_t count;
    bool is_last;        /* the trace has ended, or reading it failed */
    double progress;     /* the share of the trace that has been read */
    uint64_t end_number; /* the window's own */
    mt_step *steps[MT_BATCH_STEPS];
    bool is_call[MT_BATCH_STEPS]; /* to know the size of a step without touching it */
} mt_batch;

/* Replaces the batch's steps with the next ones in order of start time, leaving out the sorts in
 * `skips`. The caller must be done with those that it held, and with all before them. From here on
 * the window changes only the joiner's own fields of the new steps and their relatives, and the
 * `selected` and launch counts of relatives that are not yet handed out. */
void mt_window_fill(mt_window *window, uint32_t skips, mt_batch *batch);

/* False if the steps stopped early. */
bool mt_window_close(mt_window *window, mt_error *error);

#endif
