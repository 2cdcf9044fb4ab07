/* The result of `try`: the JSON document that docs/try.md describes, and its text. Main thread
 * only. */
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
