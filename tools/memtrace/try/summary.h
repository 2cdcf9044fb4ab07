/* The result of `try`: a JSON document with the fields below, and its text. Main thread only.
 *
 *   schema       1
 *   baseline_ns  The mean time of the timed plain runs; with nothing to try, of the one plain run.
 *   command      The line for a POSIX shell, or null.
 *   remedies     A row for each remedy that was tried.
 *   combination  The row of the faster remedies together, or null.
 *   best         The row that `command` applies, or null.
 *   notes        What could not be seen, tried or compared.
 *
 * A row has name, verdict, runs, wall_ns, saving_ns, and the interval from low_ns to high_ns.
 * For "differs" and "failed" the figures are null, and `reason` says what happened. A saving
 * counts only the remedy's own turns, so it need not be exactly baseline_ns less wall_ns. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_TRY_SUMMARY_H
#define MEMTRACE_TOOLS_MEMTRACE_TRY_SUMMARY_H

#include "report/output/text/terminal.h"
#include "tools/memtrace/try/contest.h"

/* The caller owns it. mt_result_note adds to its notes. */
json_t *mt_try_summary_new(void);

/* `combination` is NULL if none was measured. */
bool mt_summary_fill(json_t *summary, const mt_contest *singles, const mt_entry *combination,
                     const mt_program *program, mt_error *error);

void mt_render_summary(const mt_terminal *terminal, const json_t *summary);

#endif
