/* Where `memtrace run` has the traces written, and how it finds them again. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_DESTINATION_H
#define MEMTRACE_TOOLS_MEMTRACE_DESTINATION_H

#include "trace/error.h"

/* Makes MEMTRACE_OUTPUT absolute, so that it means the same to a child in another folder, and makes
 * the folder if it ends in a slash. Returns a pattern for glob(3) that covers every name it can
 * give, which the caller frees; NULL if no trace could be written there. */
char *mt_fix_destination(mt_error *error);

/* Makes a path mean itself as a value of MEMTRACE_OUTPUT. The caller frees it. */
char *mt_escape_percents(const char *path);

/* TMPDIR, or its default. */
const char *mt_temporary_folder(void);

#endif
