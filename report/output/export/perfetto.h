/* Writes a run as Trace Event JSON while it is walked.
 *
 * Each process has these tracks, with these categories of slices:
 *
 *   thread TID                      call: with site, bytes, wait_ns, error and range
 *   thread TID phases               phase: loading, a context, a full queue, the tracer's work
 *   GPU N stream S                  copy, kernel, memset: each with a flow from its call
 *   GPU N copies without GPU times  copy: at the call's times if the trace has only those, and
 *                                   else as an instant
 *   GPU N gaps                      gap: named by the largest cause, with all shares and host_line
 *   GPU N managed KIND              paging: faults and migrations
 *   not seen                        coverage: stretches without GPU times or records; removed:
 *                                   each site's copies and bytes that the size limit removed
 *   KIND memory                     memory: a counter of the bytes in use
 *
 * A slice that overlaps another goes to a further track, "NAME (2)". Of batched copies that
 * share an operation, the first is a slice and the others are instants. A filter is stated in
 * otherData.filter and in each process's name. */
#ifndef MEMTRACE_REPORT_OUTPUT_EXPORT_PERFETTO_H
#define MEMTRACE_REPORT_OUTPUT_EXPORT_PERFETTO_H

#include "report/analysis/walk.h"

#include <stdio.h>

/* The filter is that of the walk, which the document states. Write errors are left in `out`. */
mt_visitor mt_perfetto_begin(FILE *out, const mt_filter *filter);

/* Ends the document, and frees the visitor's context. */
void mt_perfetto_end(const mt_visitor *visitor);

#endif
