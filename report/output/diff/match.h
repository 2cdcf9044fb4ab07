/* Finds which site of a new run is which site of an old one, after edits and rebuilds. */
#ifndef MEMTRACE_REPORT_OUTPUT_DIFF_MATCH_H
#define MEMTRACE_REPORT_OUTPUT_DIFF_MATCH_H

#include <jansson.h>

typedef struct {
    json_t *old_row; /* borrowed; NULL for a site that is new */
    json_t *new_row; /* NULL for one that is gone */
    const char *matched_by;
} mt_site_pair;

/* The rows are those of a result's "sites". Each is in exactly one pair. The caller frees the
 * pairs. */
mt_site_pair *mt_match_sites(const json_t *old_rows, const json_t *new_rows, size_t *pair_count);

#endif
