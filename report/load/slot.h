/* The memory that holds one step: the step itself, and around it the joiner's own state, which no
 * file outside report/load/ sees. A slot that holds no call ends with its event's fields. */
#ifndef MEMTRACE_REPORT_LOAD_SLOT_H
#define MEMTRACE_REPORT_LOAD_SLOT_H

#include "report/load/step.h"

/* How far the joiner has come with a call. */
typedef struct {
    bool resolved;            /* no more operations can follow */
    bool finished;            /* it takes no more relatives */
    mt_phase_kind phase_kind; /* of the phase that ends last so far, at phase_until_ns */
    uint64_t phase_until_ns;
    uint64_t covered_bytes; /* that its copy operations have moved so far */
    mt_step *last_op;
    mt_step *last_part;
} mt_joining;

typedef struct {
    mt_step *queued_next; /* the step that starts after it */
    mt_step step;
    mt_joining joining;
    _Alignas(double) unsigned char measured[MT_MEASURED_BYTES];
} mt_slot;

static inline mt_slot *mt_slot_of(const mt_step *step)
{
    return (mt_slot *)((char *)step - offsetof(mt_slot, step));
}

static inline mt_joining *mt_joining_of(const mt_step *call)
{
    return &mt_slot_of(call)->joining;
}

#endif
