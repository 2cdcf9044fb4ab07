/* Takes the tracer's cost per call out of a timing. One thread at a time.
 *
 * Stretches that memtrace or CUPTI mark as their own are taken out as measured. The small cost
 * of each call comes from the reference, which times the same loops with and without the tracer.
 * That cost varies, so a copy that is still slower than the reference is relieved of a few times
 * as much, by the factors in report/policy.h. */
#ifndef MEMTRACE_REPORT_ANALYSIS_OVERHEAD_H
#define MEMTRACE_REPORT_ANALYSIS_OVERHEAD_H

#include "report/analysis/timing.h"

typedef struct {
    mt_copy_time cost; /* what the tracer adds */
    /* The untraced time at the last size asked for, since loops repeat a size. */
    uint64_t bytes;
    mt_copy_time untraced;
} mt_call_overhead;

typedef struct {
    const mt_reference *reference;
    mt_call_overhead copies[2][2]; /* by download, pinned */
    mt_call_overhead launches;
} mt_overhead;

/* `reference` may be NULL, and then nothing is taken out. */
void mt_overhead_begin(mt_overhead *overhead, const mt_reference *reference);

/* For a call whose timing has an operation. `profiler_ns` is how long the tracer had its thread
 * since the call before. */
void mt_overhead_remove(mt_overhead *overhead, const mt_step *step, uint64_t profiler_ns);

#endif
