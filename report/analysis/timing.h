/* Reads a call's mt_timing off the trace, and offers the changes that fixes make to one. */
#ifndef MEMTRACE_REPORT_ANALYSIS_TIMING_H
#define MEMTRACE_REPORT_ANALYSIS_TIMING_H

#include "report/analysis/order.h"

/* How a call takes time, in terms that a fix can change and the estimator can replay. The thread
 * spends before_ns and load_ns, then makes the call:
 *
 *   with an operation:  it starts latency_ns later, or turnaround_ns after the GPU work it depends
 *                       on, whichever is later, and runs for gpu_ns. The call returns return_ns
 *                       after its end if it blocks, and otherwise after own_ns.
 *   without:            the call waits for earlier GPU work if `waits`, then takes own_ns.
 *
 * Either way, that earlier work lasts held_ns longer than the trace can show. */
typedef struct {
    double before_ns; /* the program's own code since the thread's last call */
    double load_ns;   /* module loading and context creation inside the call */
    double held_ns;   /* behind a host callback, another process, or a kernel that was not seen */
    double own_ns;
    double latency_ns;
    double turnaround_ns;
    double gpu_ns;
    double return_ns; /* negative for a pageable upload, which returns once it is staged */
    bool has_op;
    bool blocks;
    bool waits;
} mt_timing;

struct mt_measured {
    mt_timing timing;     /* as it would be untraced */
    double wait_ns;       /* how long the call waited for earlier GPU work */
    uint64_t wait_kernel; /* string: the kernel that it waited for; 0 if it was none */
};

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
void mt_meter_measure(mt_meter *meter, mt_step *step, const mt_moment *awaited);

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
