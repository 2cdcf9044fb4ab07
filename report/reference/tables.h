/* A reference as tables for people, and the two decisions that they end with. Any thread. */
#ifndef MEMTRACE_REPORT_REFERENCE_TABLES_H
#define MEMTRACE_REPORT_REFERENCE_TABLES_H

#include "report/reference/reference.h"

#include <stdio.h>

/* The number of blocking copies from or to one buffer at which registering it has paid for itself.
 * INFINITY if pinned copies of the size are not clearly faster; NAN if it was not measured. */
double mt_uses_to_repay_pinning(const mt_reference *reference, bool upload, uint64_t bytes);

void mt_reference_print_tables(FILE *out, const mt_reference *reference, bool every_point);

#endif
