/* Which remedies a report gives reason to try. Any thread. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_TRY_CANDIDATES_H
#define MEMTRACE_TOOLS_MEMTRACE_TRY_CANDIDATES_H

#include "tools/memtrace/remedy.h"

#include <jansson.h>

/* Also sets the program's `may_use_torch`. */
mt_remedy_set mt_candidates_of(const json_t *report, mt_program *program);

#endif
