/* Input that may be gzipped, and temporary files that have no name, so that nothing is left behind
 * however the command ends. Any thread. */
#ifndef MEMTRACE_REPORT_IMPORT_FILES_H
#define MEMTRACE_REPORT_IMPORT_FILES_H

#include "trace/reader.h"

#include <zlib.h>

/* Reads plain files too. The caller closes it with gzclose. */
gzFile mt_input_open(const char *path, mt_error *error);

/* The bytes read; 0 at the end, and -1 if the file is cut, damaged or unreadable. */
int mt_input_read(gzFile input, const char *path, void *buffer, unsigned size_bytes,
                  mt_error *error);

/* Writes all of the file, unzipped, to `fd`. */
bool mt_input_unzip(const char *path, int fd, mt_error *error);

/* An empty file in $TMPDIR, or -1. With `name`, it keeps one for the caller to unlink and free. */
int mt_temporary_file(char **name, mt_error *error);

/* Opens a temporary file as the trace that stands for `path`. Takes the descriptor. */
mt_trace *mt_temporary_trace(int fd, const char *path, mt_error *error);

#endif
