/* Turns CUPTI's activity records into events. This is the only file that knows their layouts. Any
 * thread may call. */
#ifndef MEMTRACE_CUPTI_ACTIVITY_H
#define MEMTRACE_CUPTI_ACTIVITY_H

#include "cupti/clock_map.h"
#include "cupti/library.h"

#include "trace/records.h"

/* False for a record that gives no event. */
bool mt_activity_translate(const CUpti_Activity *record, const mt_clock_map *clock_map,
                           mt_event *event);

#endif
