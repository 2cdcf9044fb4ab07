/* The runner of a real contest: it runs the program, holds each run's results against those of the
 * plain runs, and shows progress on stderr. Main thread only. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_TRY_REFEREE_H
#define MEMTRACE_TOOLS_MEMTRACE_TRY_REFEREE_H

#include "report/containers.h"
#include "tools/memtrace/try/contest.h"
#include "tools/memtrace/try/printed.h"
#include "tools/memtrace/try/trial.h"
#include "tools/memtrace/try/written.h"

/* The caller owns the members. */
typedef struct {
    mt_trial *trial;
    mt_printed *printed; /* NULL if standard output is not compared */
    MT_ARRAY(mt_written) files;
    size_t max_turns;
    bool last_was_plain;
    size_t turn_shown;
    mt_error *error; /* says why a contest was ended */
} mt_referee;

/* A plain run outside any contest. The first sets the results that the others must have. If the
 * program fails, its last words are shown. */
bool mt_referee_run_plainly(mt_referee *referee);

bool mt_referee_hold(mt_referee *referee, mt_contest *contest);

#endif
