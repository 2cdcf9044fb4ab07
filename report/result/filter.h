/* The user's filter, as every output states it before anything else. Any thread. */
#ifndef MEMTRACE_REPORT_RESULT_FILTER_H
#define MEMTRACE_REPORT_RESULT_FILTER_H

#include "report/load/process.h"

#include <jansson.h>

/* One sentence, which the caller frees. NULL for a filter that selects everything. */
char *mt_filter_text(const mt_filter *filter);

/* The result's "filter": text, from_ns, to_ns, device, stream and rank. Null if there is none. */
json_t *mt_json_filter(const mt_filter *filter);

#endif
