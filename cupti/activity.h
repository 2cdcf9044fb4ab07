/* Turns CUPTI's activity records into events. This is the only file that knows their layouts. Any
 * thread may call. */
#ifndef MEMTRACE_CUPTI_ACTIVITY_H
#define MEMTRACE_CUPTI_ACTIVITY_H

#include "cupti/library.h"
#include "cupti/timeline.h"

#include "trace/records.h"

/* False for a record that gives no event. */
bool mt_activity_translate(const CUpti_Activity *record, const mt_timeline *timeline,
                           mt_event *event);

#endif
