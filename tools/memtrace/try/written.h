/* A file of --same, which every run must leave with the same content. It is only ever read. Main
 * thread only. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_TRY_WRITTEN_H
#define MEMTRACE_TOOLS_MEMTRACE_TRY_WRITTEN_H

#include "trace/error.h"

#include <stdint.h>
#include <time.h>

/* Zeroed but for the path at first. */
typedef struct {
    const char *path;
    struct timespec changed; /* before the current run */
    bool is_known;
    uint64_t digest; /* as the first run left it */
} mt_written;

/* Before each run. */
void mt_written_prepare(mt_written *file);

/* After it. False if the run did not write the file, or wrote something else than the first run;
 * the message is then a phrase that starts with the path. */
bool mt_written_check(mt_written *file, mt_error *error);

#endif
