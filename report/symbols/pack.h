/* Stores in a trace what it needs to read the same on another machine: the lines of its frames, the
 * source around them, and the reference. One thread at a time. */
#ifndef MEMTRACE_REPORT_SYMBOLS_PACK_H
#define MEMTRACE_REPORT_SYMBOLS_PACK_H

#include "report/reference/reference.h"
#include "report/symbols/resolver.h"

typedef struct {
    size_t added_records;
    const char *problem; /* of a binary of the user's that was not found; the resolver's, or NULL */
} mt_pack_result;

/* Adds only what the trace lacks. `reference` may be NULL. */
bool mt_pack(mt_resolver *resolver, const mt_trace *trace, const mt_reference *reference,
             mt_pack_result *result, mt_error *error);

#endif
