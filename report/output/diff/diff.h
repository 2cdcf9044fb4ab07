/* Compares the results of two runs. The outcome is the JSON document that docs/diff.md describes.
 */
#ifndef MEMTRACE_REPORT_OUTPUT_DIFF_DIFF_H
#define MEMTRACE_REPORT_OUTPUT_DIFF_DIFF_H

#include <jansson.h>
#include <stdbool.h>

/* Whether a document, such as one read from a file, has what mt_diff needs. */
bool mt_is_result(const json_t *document);

/* `limit_percent` is how much the memory cost may grow; NAN for no limit. The caller owns the
 * outcome, and the results stay as they are. */
json_t *mt_diff(const json_t *old_result, const json_t *new_result, double limit_percent);

typedef struct {
    const char *obstacle; /* why the runs cannot be compared, and the remedy; NULL if they can */
    bool growth_is_sure;  /* a higher cost in the new run is real, even with an obstacle */
} mt_caveats;

/* For mt_diff. Adds the alerts and notes on how far the runs can be compared. */
mt_caveats mt_diff_caveats(json_t *diff, const json_t *old_result, const json_t *new_result);

#endif
