/* What must outlive the events that the size limit removes: totals by site, what is still
 * allocated, and what was being collected. Its memory grows with those, not with the events.
 * One thread at a time. */
#ifndef MEMTRACE_TRACE_SUMMARY_H
#define MEMTRACE_TRACE_SUMMARY_H

#include "trace/records.h"

#include <stdbool.h>

typedef struct mt_summary mt_summary;

/* Events before `from_ns` stay in the trace: they are not counted, but the summary must see them
 * to know what later frees and graph copies refer to. NULL if out of memory. */
mt_summary *mt_summary_new(uint64_t from_ns);
void mt_summary_free(mt_summary *summary);

/* True if the event must be added in order of time with the others for which this is true. */
bool mt_summary_needs_order(const mt_event *event);

/* False if out of memory, which leaves the summary incomplete. */
bool mt_summary_add(mt_summary *summary, const mt_event *event);

typedef struct {
    void *context;
    void (*event)(void *context, const mt_event *event);
    void (*note)(void *context, const mt_definition *note);
} mt_summary_sink;

/* Gives the events and the notes (trace/removal.h) that stand for the span up to `to_ns`. */
void mt_summary_write(const mt_summary *summary, uint64_t to_ns, const mt_summary_sink *sink);

#endif
