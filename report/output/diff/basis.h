/* Which parts of the memory cost two results can be compared on. Version 0.1.0 counted fewer, so
 * against a report that it saved, an upgrade would look like a slower program.
 *
 * Such a report lacks wait_cost_ns, and is compared on copy, allocation and paging. It has no
 * active_ns, so the whole run's time stands in. Copy and allocation are left out too where that
 * version saw less of them, if they grew while their calls and bytes stayed the same. */
#ifndef MEMTRACE_REPORT_OUTPUT_DIFF_BASIS_H
#define MEMTRACE_REPORT_OUTPUT_DIFF_BASIS_H

#include <jansson.h>
#include <stdbool.h>

/* Whether the result is from the version that had only three parts of cost, and whose savings add
 * up to their total. */
bool mt_is_early_result(const json_t *result);

/* Takes the parts that cannot be compared off the `cost_ns` of the diff's "old" and "new", names
 * them in "left_out", and says so in a note. */
void mt_diff_choose_basis(json_t *diff, const json_t *old_result, const json_t *new_result);

#endif
