/* Reads the lines around a line of a source file. It remembers where lines start, so that quoting
 * every line of a file takes linear time. One thread at a time. */
#ifndef MEMTRACE_REPORT_SYMBOLS_EXCERPTS_H
#define MEMTRACE_REPORT_SYMBOLS_EXCERPTS_H

#include "report/containers.h"

#include <stdio.h>

typedef struct {
    char *text; /* "" if the file is gone, or was changed after the run began */
    uint64_t first_line;
} mt_excerpt;

/* Where some of one file's lines start. Zeroed at first; the caller frees `items`. */
typedef MT_ARRAY(long) mt_line_starts;

/* Zeroed if the file lacks the line. The caller frees the text. */
mt_excerpt mt_excerpt_read(FILE *file, mt_line_starts *starts, uint64_t line);

#endif
