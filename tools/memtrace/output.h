/* Where a command's result goes: the file of -o, or standard output. A plain file changes only when
 * the result is whole; a pipe or a device gets it as it is written. Main thread only. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_OUTPUT_H
#define MEMTRACE_TOOLS_MEMTRACE_OUTPUT_H

#include "tools/memtrace/command.h"

/* False if -o cannot be written, or names a trace or one of the command's inputs: an operand, the
 * reference, or a file of `run`, which may be NULL. Call it before long work. */
bool mt_output_allowed(const mt_arguments *arguments, const mt_run *run, mt_error *error);

/* Checks the same, and opens the output. NULL on failure. */
FILE *mt_output_open(const mt_arguments *arguments, const mt_run *run, mt_error *error);

/* Ends the output, and closes it unless it is stdout. Unless the result `is_whole` and every write
 * succeeded, it returns false and an earlier file stays as it was. */
bool mt_output_close(const mt_arguments *arguments, FILE *out, bool is_whole, mt_error *error);

/* Keeps the number of a closed standard stream from going to the next file that is opened, which
 * would then get the messages. Programs that we start still find the stream closed. */
void mt_reserve_standard_streams(void);

#endif
