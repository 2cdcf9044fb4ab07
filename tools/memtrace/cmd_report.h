/* The report, for `run` to print too. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_CMD_REPORT_H
#define MEMTRACE_TOOLS_MEMTRACE_CMD_REPORT_H

#include "tools/memtrace/command.h"

/* Heeds whichever of the report's options the command has. */
bool mt_report_run(const mt_arguments *arguments, mt_run *run, FILE *out, mt_error *error);

#endif
