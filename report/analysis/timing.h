/* How a call takes time, in terms that a fix can change and the model can replay. Plain values. */
#ifndef MEMTRACE_REPORT_ANALYSIS_TIMING_H
#define MEMTRACE_REPORT_ANALYSIS_TIMING_H

#include "report/load/step.h"

/* The thread spends before_ns and load_ns, and then makes the call:
 *
 *   with an operation:  it starts latency_ns later, or turnaround_ns after the GPU work it depends
 *                       on, whichever is later, and runs for gpu_ns. The call returns return_ns
 *                       after its end if it blocks, and otherwise after own_ns.
 *   without:            the call takes own_ns.
 *
 * If it `waits`, the call first waits for the earlier GPU work. That work lasts held_ns longer than
 * the trace can show. */
typedef struct {
    double before_ns; /* the program's own code since the thread's last call */
    double fixed_ns;  /* the part of before_ns that no change can shorten */
    double load_ns;   /* module loading and context creation inside the call */
    double held_ns;   /* behind a host callback, another process, or a kernel that was not seen */
    double unseen_ns; /* of the call, spent waiting for work that has no times */
    double own_ns;
    double latency_ns;
    double turnaround_ns;
    double gpu_ns;
    double return_ns; /* negative for a pageable upload, which returns once it is staged */
    bool has_op;
    bool blocks;
    bool waits;
    bool needs_engine; /* its operation takes turns with those of other streams */
    bool locks;        /* other threads' calls may have to wait for it to return */
} mt_timing;

/* What report/analysis/meter.h reads off the trace for one call. */
struct mt_measured {
    mt_timing timing;     /* as it would be untraced */
    double wait_ns;       /* how long the call waited for earlier GPU work */
    uint64_t wait_kernel; /* string: the kernel that it waited for; 0 if it was none */
    /* The same wait, but for a synchronise that completes a copy without that copy's own time. */
    double drain_ns;
    /* How long it was held up by a call or a copy of another thread or stream, and by whose. */
    double blocked_ns;
    const mt_place *blocked_by;
    uint64_t blocker; /* the thread that held the lock, or the bytes of the copy in the way */
    /* The ordinal of the copy that this synchronise completes; otherwise the call's own. */
    uint64_t copy_ordinal;
    bool completes_copy; /* an async copy with its synchronise is a blocking copy in two calls */
    bool waits_for_lock; /* blocked_ns passed on the host, and not in the copy engine's queue */
    bool lock_is_unsure; /* the thread that held the lock is known, but not when it let go */
    bool slept_on_lock;  /* that wait was the sleep before the call, and not part of the call */
    /* Earlier work of the thread may still have been using host memory, so the program may rely on
     * this call's wait. */
    bool guards_host;
    bool waits_for_others; /* the work that it waited for was another thread's */
    bool beside_kernel;    /* a kernel ran until after it had ended */
};

_Static_assert(sizeof(mt_measured) <= MT_MEASURED_BYTES, "the joiner leaves too little room");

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

bool mt_copy_time_is_known(mt_copy_time time);

/* What a copy with rows takes row by row, from or to this kind of memory. NAN if not known. */
double mt_rows_ns(const mt_reference *reference, const mt_call *copy, uint64_t host_kind);

/* How long the call keeps its thread or its stream busy, waiting and set-up aside. */
double mt_timing_busy_ns(const mt_timing *timing);

/* The same of the call as it was traced. */
static inline double mt_busy_ns(const mt_step *call)
{
    return mt_timing_busy_ns(&call->measured->timing);
}

/* The call is no longer made. Its thread still waits for earlier GPU work, if it did. */
void mt_timing_drop(mt_timing *timing);

/* The call becomes a copy that takes this time. */
void mt_timing_set_copy(mt_timing *timing, mt_copy_time time, bool blocks);

/* The thread has more to do before the call, or less if `host_ns` is negative. */
void mt_timing_add_host(mt_timing *timing, double host_ns);

/* The call and its operation take this share of their time. */
void mt_timing_scale(mt_timing *timing, double factor);

#endif
