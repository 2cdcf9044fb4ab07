/* The calls that a rule has counted at one place. A rule's state for a place begins with a tally,
 * which is zeroed at first. One thread at a time. */
#ifndef MEMTRACE_REPORT_RULES_TALLY_H
#define MEMTRACE_REPORT_RULES_TALLY_H

#include "report/analysis/timing.h"

typedef struct mt_finding mt_finding;
typedef struct mt_tally mt_tally;

/* Finds the value that has most of the weight, if one has, without keeping the others. */
typedef struct {
    uint64_t value;
    double lead;
} mt_vote;

struct mt_tally {
    const mt_place *place;
    uint64_t count;
    uint64_t bytes;
    uint64_t directions; /* a bit for each mt_direction */
    double busy_ns;
    /* Those of them whose GPU times were not skipped by sampling. */
    uint64_t measured_bytes;
    double measured_ns;
    mt_vote range;       /* string: the NVTX range */
    mt_vote stack;       /* the costliest */
    uint64_t api;        /* string: of that stack */
    mt_finding *finding; /* whose fixes change the claimed calls of this place */

    /* See mt_tally_follow. */
    mt_tally *previous;
    uint64_t chances;
    uint64_t followed;
    mt_tally *leader; /* that it has joined; it is then not judged */
    uint64_t joined_lines;
};

void mt_tally_add(mt_tally *tally, const mt_step *step);

/* Adds a tally to another, whose finding then stands for both. */
void mt_tally_absorb(mt_tally *leader, mt_tally *tally);

/* Calls that are written out one after another need one fix, and so make one finding. Say for each
 * call whose call came just before it, or NULL. Then offer the tallies to mt_tally_join in order of
 * place: one that mostly followed the same line is absorbed by the first of those lines, which is
 * returned. Otherwise NULL. */
void mt_tally_follow(mt_tally *tally, mt_tally *previous);
mt_tally *mt_tally_join(mt_tally *tally);

/* The line that it mostly followed, or NULL. */
mt_tally *mt_tally_followed(const mt_tally *tally);

/* The time of all the calls, scaled up from those that were measured. */
double mt_tally_ns(const mt_tally *tally);

/* A set of mt_clue, from the costliest stack. */
unsigned mt_tally_clues(const mt_tally *tally, const mt_process *process);

static inline bool mt_tally_goes(const mt_tally *tally, mt_direction direction)
{
    return tally->directions == 1U << direction;
}

/* Whether this many are more than half of its calls. */
static inline bool mt_tally_mostly(const mt_tally *tally, uint64_t count)
{
    return 2 * count > tally->count;
}

/* "120 x 24 MiB host to device", and "on 3 lines from here" if others have joined it */
typedef struct {
    char text[160];
} mt_phrase;
mt_phrase mt_tally_phrase(const mt_tally *tally);

#endif
