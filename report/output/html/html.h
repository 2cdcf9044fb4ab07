/* The report as one self-contained page. Its source files are in page/. Main thread only.
 *
 * The page has no third-party code; package.json holds only checkers and test tools.
 * page/types.js describes its data. tools/screenshot.js makes docs/report.png.
 *
 * The page stays under 10 MB. Beyond the budgets in html.c, charts.c and lanes.c, lists are cut,
 * short events are merged, further threads and streams share a lane, and only the processes that
 * spent longest in copies and allocations get detail. */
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
