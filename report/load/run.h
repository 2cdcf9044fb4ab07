/* The traces that a command works on. The run owns them and its notes. One thread at a time. */
#ifndef MEMTRACE_REPORT_LOAD_RUN_H
#define MEMTRACE_REPORT_LOAD_RUN_H

#include "report/containers.h"
#include "trace/reader.h"

typedef struct {
    MT_ARRAY(mt_trace *) traces; /* at least one; by rank, then pid */
    size_t run_count;            /* distinct run ids among them */
    size_t unreadable_count;     /* files left out, so that the picture is not complete */
    MT_ARRAY(char *) notes;      /* what was left out or mixed; the user must be told each */
} mt_run;

/* A path is a trace, which must be readable, or a folder, which stands for every readable trace
 * directly in it. A trace may be gzipped, or another tool's profile. A file named twice counts
 * once, and so does a copy. No path at all stands for the newest run in the current folder. */
mt_run *mt_run_open(const char *const *paths, size_t path_count, mt_error *error);

/* The traces of one run, among the files that match a pattern for glob(3). NULL with an empty
 * message if there are none. */
mt_run *mt_run_open_by_id(const char *pattern, uint64_t run_id, mt_error *error);

void mt_run_close(mt_run *run);

#endif
