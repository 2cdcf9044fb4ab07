/* Turns unified-memory events into the time that they held up each call: a launch, whose kernel
 * stalled, or the call that the CPU made next after it faulted. The events come after their launch,
 * so the first pass over a process lists the stalls and the second looks them up. One thread at a
 * time.
 *
 * A kernel's stall is the time in which the driver served its faults, with the short pauses
 * between. Warps that did not fault may compute meanwhile, so it can be too high for a kernel
 * that computes much. A CPU fault has no recorded end: its stall is what the reference took for
 * as many faults and bytes, plus any throttling, and at most the time until the next call. The
 * first touch of fresh pages is no stall. Stalls are reduced by the reference's ratio of
 * untraced to traced faults. */
#ifndef MEMTRACE_REPORT_ANALYSIS_STALLS_H
#define MEMTRACE_REPORT_ANALYSIS_STALLS_H

#include "report/analysis/pages.h"
#include "report/analysis/timing.h"

/* Why the pages were not there. Each has its own fix. */
typedef enum {
    MT_STALL_ARRIVAL, /* the GPU's first use of them */
    MT_STALL_RETURN,  /* another processor had taken them */
    MT_STALL_EVICTED, /* the card had no room for them */
    MT_STALL_KIND_COUNT
} mt_stall_kind;

/* One owner's part in what held up one call. */
typedef struct {
    uint64_t ordinal; /* of the call; the number of calls, for a stall after the last */
    mt_managed *owner;
    float untraced_ns;
    float tracer_ns;   /* what tracing the faults added */
    float prefetch_ns; /* what a prefetch would take instead; NAN if not known */
    uint8_t kind;
    bool on_gpu;
} mt_stall;

typedef enum {
    MT_STALL_LISTED,
    MT_STALL_OVERFLOWED, /* the list is full */
    MT_STALL_UNPLACED,   /* the trace lacks the kernel or its launch */
} mt_stall_fate;

/* An operation that is running. */
typedef struct {
    uint64_t kernel; /* string; 0 for a copy or memset */
    uint64_t device;
} mt_suspect;

typedef struct mt_stalls mt_stalls;

/* `settled` hears of each stall once its length is known. */
mt_stalls *mt_stalls_new(const mt_process *process, void *context,
                         void (*settled)(void *context, const mt_stall *stall, mt_stall_fate fate));
void mt_stalls_free(mt_stalls *stalls);

/* Takes every step from the first managed allocation on, before any use of the next two. */
void mt_stalls_step(mt_stalls *stalls, const mt_step *step);

/* The operations running now, by index from 0; NULL past the last. */
const mt_suspect *mt_stalls_running(const mt_stalls *stalls, size_t index);

/* A processor waited for the event, or for its piece in this region; `bytes` is 0 for a fault. */
void mt_stalls_add(mt_stalls *stalls, const mt_paging *event, mt_region *region, mt_stall_kind kind,
                   uint64_t address, uint64_t bytes);

/* The driver has made a processor wait, so that the other can use the pages for a while. */
void mt_stalls_throttle(mt_stalls *stalls, const mt_paging *event);

/* Ends the first pass, over a trace that lasts until `last_ns`. */
void mt_stalls_conclude(mt_stalls *stalls, uint64_t last_ns);

/* All stalls in order of call, or those of one call. */
const mt_stall *mt_stalls_all(const mt_stalls *stalls, size_t *count);
const mt_stall *mt_stalls_of(const mt_stalls *stalls, uint64_t ordinal, size_t *count);

/* Takes up to `ns` off the part of a timing in which the stall lies. */
void mt_stall_shorten(const mt_stall *stall, mt_timing *timing, double ns);

/* What a fault weighs beside migrated bytes: serving one takes about as long as moving these. */
enum {
    MT_FAULT_WEIGHT_BYTES = 64 << 10
};

#endif
