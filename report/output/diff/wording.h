/* Puts a diff's totals into words. */
#ifndef MEMTRACE_REPORT_OUTPUT_DIFF_WORDING_H
#define MEMTRACE_REPORT_OUTPUT_DIFF_WORDING_H

#include <jansson.h>

/* A smaller change of a total is called none: two runs of one program differ by as much. */
#define MT_SAME_PERCENT 1.0

/* The verdict, of a diff that has all but that. The caller frees it. */
char *mt_diff_verdict(const json_t *diff);

#endif
