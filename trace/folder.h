/* The folder that traces are written to. Any thread. */
#ifndef MEMTRACE_TRACE_FOLDER_H
#define MEMTRACE_TRACE_FOLDER_H

#include <stdbool.h>

/* If `path` ends in a slash, makes that folder and its parents. False with errno set if it is still
 * missing. */
bool mt_make_named_folder(const char *path);

#endif
