/* The report as one self-contained page. Its source files are in page/. Main thread only. */
#ifndef MEMTRACE_REPORT_OUTPUT_HTML_HTML_H
#define MEMTRACE_REPORT_OUTPUT_HTML_HTML_H

#include "report/result/result.h"

#include <stdio.h>

/* mt_report_result, with the "waits", and the "charts" that page/types.js describes. Memory and the
 * size of the charts are bounded, however long the run. */
json_t *mt_charted_result(const mt_walk_options *options, mt_error *error);

/* The room that a value takes in the page. */
size_t mt_page_bytes(const json_t *value);

/* Cuts the result's longest lists and texts, if the page would be too large. */
void mt_render_html(FILE *out, json_t *result);

#endif
