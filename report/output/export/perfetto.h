/* Writes a run as Trace Event JSON while it is walked. docs/export.md describes the tracks. */
#ifndef MEMTRACE_REPORT_OUTPUT_EXPORT_PERFETTO_H
#define MEMTRACE_REPORT_OUTPUT_EXPORT_PERFETTO_H

#include "report/analysis/walk.h"

#include <stdio.h>

/* The filter is that of the walk, which the document states. Write errors are left in `out`. */
mt_visitor mt_perfetto_begin(FILE *out, const mt_filter *filter);

/* Ends the document, and frees the visitor's context. */
void mt_perfetto_end(const mt_visitor *visitor);

#endif
