/* Measures the gap before each transfer and splits it by cause. A gap is a transfer's start minus
 * the latest end of the earlier transfers on its device, and its shares sum to it exactly.
 *
 * This is a sweep over time: give it every step of a process, in order. */
#ifndef MEMTRACE_REPORT_ANALYSIS_GAPS_H
#define MEMTRACE_REPORT_ANALYSIS_GAPS_H

#include "report/analysis/line_times.h"
#include "report/load/step.h"

#define MT_GAP_CAUSES(X)                                                                           \
    X(PAGE_FAULTS, "page-faults", "the GPU was waiting for managed pages")                         \
    X(KERNEL, "kernel", "the GPU was computing: no waste")                                         \
    X(STAGING, "staging", "the driver was copying pageable memory through its own buffer")         \
    X(MODULE_LOAD, "module-load", "the driver was loading code on first use")                      \
    X(CONTEXT_INIT, "context-init", "the driver was creating a context")                           \
    X(ALLOCATION, "allocation", "the thread was allocating, pinning or freeing")                   \
    X(BLOCKING_CALL, "blocking-call", "one blocking copy returned and the next was issued")        \
    X(DRIVER, "driver", "the thread was in other CUDA calls")                                      \
    X(HOST, "host", "the thread was in the program's own code")                                    \
    X(ENGINE, "engine", "the copy was already queued: the hardware's turnaround")                  \
    X(PROFILER, "profiler", "memtrace's own cost")                                                 \
    X(UNKNOWN, "unknown", "the trace does not show why")

#define MT_DECLARE_CAUSE(NAME, name, meaning) MT_CAUSE_##NAME,
typedef enum {
    MT_GAP_CAUSES(MT_DECLARE_CAUSE) MT_CAUSE_COUNT
} mt_gap_cause;

extern const char *const mt_gap_cause_names[MT_CAUSE_COUNT];
extern const char *const mt_gap_cause_meanings[MT_CAUSE_COUNT];

typedef struct {
    bool exists; /* not for a device's first transfer, nor across a stretch that was not timed */
    uint64_t total_ns;
    uint64_t shares_ns[MT_CAUSE_COUNT];
    const mt_place *after; /* of the transfer before it; NULL if that had no call */
    /* The lines at which samples found Python's main thread while the device was idle, the longest
     * first. Together they are at most the `host` share. */
    const mt_line_time *host_lines;
    size_t host_line_count;
} mt_gap;

typedef struct mt_gaps mt_gaps;

mt_gaps *mt_gaps_new(void);
void mt_gaps_free(mt_gaps *gaps);

/* Takes note of a step. If the step begins a transfer, call mt_gaps_transfer next. */
void mt_gaps_step(mt_gaps *gaps, const mt_step *step);

/* `call` is NULL for a transfer whose call is not in the trace. The gap is valid until the next. */
const mt_gap *mt_gaps_transfer(mt_gaps *gaps, const mt_step *call, uint64_t device,
                               uint64_t start_ns, uint64_t end_ns);

/* The cause with the largest share of a gap that is longer than 0. */
mt_gap_cause mt_gap_main_cause(const mt_gap *gap);

#endif
