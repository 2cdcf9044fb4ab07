/* The figures of a machine that the analysis needs in order to read a trace at all: what is a usual
 * latency, and what is too slow to be anything but a wait. They come from the reference. Where that
 * is missing or lacks a curve, a bundled reference stands in; no saving is ever priced with it.
 * Plain values that borrow the reference. Any thread. */
#ifndef MEMTRACE_REPORT_REFERENCE_MACHINE_H
#define MEMTRACE_REPORT_REFERENCE_MACHINE_H

#include "report/reference/reference.h"

typedef struct {
    const mt_reference *reference; /* NULL if there is none */
    double latency_ns;             /* from a call to the start of its operation on an idle GPU */
    double turnaround_ns;          /* from one queued operation's end to the next one's start */
    double staging_ns;             /* until a large pageable upload has its first piece staged */
    double sync_ns;                /* from the end of the GPU's work to a synchronise's return */
    double pool_miss_ns;           /* a slower call to a memory pool has gone to the driver */
} mt_machine;

mt_machine mt_machine_of(const mt_reference *reference);

/* As mt_reference_ns, but from the stand-in where the machine's own reference cannot tell. */
double mt_machine_ns(const mt_machine *machine, mt_curve curve, uint64_t bytes);

#endif
