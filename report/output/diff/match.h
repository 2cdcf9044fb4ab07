/* Finds which site of a new run is which site of an old one, after edits and rebuilds.
 *
 * Folders and white space are ignored. Each test takes the sites that those before it left:
 *
 *   source      the same text on their line, and file name or function
 *   neighbours  the same lines around them, in one function: the line itself was edited
 *   traffic     the same bytes in one function; as a last resort, copies and bytes anywhere
 *   order       the same place among a function's remaining sites, if both runs have as many
 *   position    the same line number or, without line data, offset
 *
 * Within a site, findings of one rule match by the library's file name, function and line, and
 * then without the line, so the library may have been upgraded. Totals do not depend on
 * matching. */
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
