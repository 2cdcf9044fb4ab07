/* How a process ended, as both the tracer and the report need to know it. Any thread. */
#ifndef MEMTRACE_TRACE_EXIT_H
#define MEMTRACE_TRACE_EXIT_H

#include <stdbool.h>
#include <stdint.h>

/* Facts of the process: when, on the trace's clock, the tracer began and ended its wait for the
 * GPU at exit. Untraced, the program would not have waited. Older traces lack them. */
#define MT_FACT_EXIT_WAIT_FROM "exit_wait_from_ns"
#define MT_FACT_EXIT_WAIT_TO "exit_wait_to_ns"

/* Whether a call's result is a sticky error: the GPU has dropped the process's work, and every
 * later call returns the same error. The runtime and the driver share these codes. */
static inline bool mt_is_sticky_error(uint64_t result)
{
    switch (result) {
    case 226: /* contained */
    case 700: /* illegal address */
    case 702: /* launch timeout */
    case 710: /* device-side assert */
    case 714: /* hardware stack error */
    case 715: /* illegal instruction */
    case 716: /* misaligned address */
    case 717: /* invalid address space */
    case 718: /* invalid program counter */
    case 719: /* launch failure */
    case 721: /* tensor memory leak */
    case 810: /* MPS client terminated */
    case 911: /* external device */
        return true;
    default:
        return false;
    }
}

#endif
