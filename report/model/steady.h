/* What one pass of the model shows of a process's steady stretch: what each variant gains within
 * it, which subjects' calls lie in it, and what the places' calls take outside it. It does nothing
 * if the process has no such stretch. One thread at a time. */
#ifndef MEMTRACE_REPORT_MODEL_STEADY_H
#define MEMTRACE_REPORT_MODEL_STEADY_H

#include "report/model/replay.h"
#include "report/model/variants.h"

typedef struct {
    const mt_place *place;
    double memory_ns[2]; /* in copies and allocations, outside the stretch and inside */
    double loading_ns;   /* outside */
} mt_steady_place;

/* Zeroed at first, but for the first two. */
typedef struct {
    const mt_steady *steady;
    bool counts_calls; /* into the subjects and `places`, which only one pass may do */
    bool is_replayed;  /* from the start of the stretch to here, without a break */
    /* How much sooner each variant gets through the stretch: with all work, and with the calls that
     * end the steps. */
    double all_gains_ns[MT_MAX_VARIANTS];
    double own_gains_ns[MT_MAX_VARIANTS];
    MT_ARRAY(mt_steady_place) places;
} mt_steady_pass;

/* Takes each call, after the variants and the replay have. */
void mt_steady_pass_call(mt_steady_pass *pass, const mt_step *call, const mt_variants *variants,
                         const mt_replay *replay, bool is_replayed);

/* NAN unless the whole stretch was replayed. */
double mt_steady_pass_gain_ns(const mt_steady_pass *pass, size_t variant);

/* Adds the places' one-time costs to `costs`, unless that is NULL, and frees what the pass holds.
 */
void mt_steady_pass_end(mt_steady_pass *pass, mt_costs *costs);

#endif
