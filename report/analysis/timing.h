/* Reads a call's mt_timing off the trace, and offers the changes that fixes make to one. */
#ifndef MEMTRACE_REPORT_ANALYSIS_TIMING_H
#define MEMTRACE_REPORT_ANALYSIS_TIMING_H

#include "report/analysis/order.h"

/* Up to this size a copy's time is nearly all fixed cost, and the driver takes a pageable upload
 * into its command buffer instead of staging it. */
enum {
    MT_SMALL_COPY_BYTES = 64 << 10
};

/* For scaling from some calls to more. A call's time is a fixed cost plus its bytes, and the two
 * are about equal at the size above. */
static inline double mt_weight_of(uint64_t count, uint64_t bytes)
{
    return (double)count * MT_SMALL_COPY_BYTES + (double)bytes;
}

/* What the reference says that a copy takes; NAN where it has no curve. */
typedef struct {
    double blocking_ns;
    double async_ns;
    double issue_ns;
} mt_copy_time;

/* Its ASYNC and ISSUE curves follow it. */
mt_curve mt_blocking_curve(bool download, bool pinned);

mt_copy_time mt_copy_time_of(const mt_reference *reference, uint64_t direction, uint64_t host_kind,
                             uint64_t bytes);

/* What a copy with rows takes row by row, from or to this kind of memory. NAN if not known. */
double mt_rows_ns(const mt_reference *reference, const mt_call *copy, uint64_t host_kind);

typedef struct mt_meter mt_meter;

mt_meter *mt_meter_new(const mt_process *process);
void mt_meter_free(mt_meter *meter);

/* Takes every step but calls. */
void mt_meter_note(mt_meter *meter, const mt_step *step);

/* Fills the call's timing, wait_ns and wait_kernel. `awaited` is NULL if it depends on nothing. */
void mt_meter_measure(mt_meter *meter, mt_step *step, const mt_mark *awaited);

/* How long the call keeps its thread or its stream busy, waiting and set-up aside. */
double mt_timing_busy_ns(const mt_timing *timing);

/* The call is no longer made. Its thread still waits for earlier GPU work, if it did. */
void mt_timing_drop(mt_timing *timing);

/* The call becomes a copy that takes this time. */
void mt_timing_set_copy(mt_timing *timing, mt_copy_time time, bool blocks);

/* The thread has more to do before the call, or less if `host_ns` is negative. */
void mt_timing_add_host(mt_timing *timing, double host_ns);

/* The call and its operation take this share of their time. */
void mt_timing_scale(mt_timing *timing, double factor);

#endif
