/* Writes a run into an SQLite database, as schema.sql lays it out, while the report is made. */
#ifndef MEMTRACE_REPORT_OUTPUT_EXPORT_DATABASE_H
#define MEMTRACE_REPORT_OUTPUT_EXPORT_DATABASE_H

#include "report/result/result.h"

/* `path` is an empty file, and `name` what messages call it. Returns the report, which the caller
 * owns; NULL on failure. */
json_t *mt_export_database(const mt_walk_options *options, const char *path, const char *name,
                           mt_error *error);

#endif
