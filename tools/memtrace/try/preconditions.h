/* What `try` refuses before the first run rather than after the last. Main thread only. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_TRY_PRECONDITIONS_H
#define MEMTRACE_TOOLS_MEMTRACE_TRY_PRECONDITIONS_H

#include "tools/memtrace/command.h"

bool mt_try_can_start(const mt_arguments *arguments, mt_error *error);

#endif
