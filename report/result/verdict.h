/* The sentences that a report opens with. */
#ifndef MEMTRACE_REPORT_RESULT_VERDICT_H
#define MEMTRACE_REPORT_RESULT_VERDICT_H

#include <jansson.h>

/* From a result that has all its other parts. The caller frees the text. */
char *mt_verdict(const json_t *result);

#endif
