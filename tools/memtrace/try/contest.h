/* Has a program run in turns, plainly and with each entry's remedies, until each entry has its
 * verdict. This module decides what runs next and what the times mean; its caller does the
 * running. Main thread only.
 *
 * A saving is the mean difference from the plain run of the same turn. Student's interval is
 * widened for the number of looks and of entries, so stopping early costs no certainty: noise is
 * recommended in about one contest in 200 at most. With under five turns, that holds only for
 * bell-shaped noise. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_TRY_CONTEST_H
#define MEMTRACE_TOOLS_MEMTRACE_TRY_CONTEST_H

#include "tools/memtrace/remedy.h"
#include "tools/memtrace/try/interval.h"

#include <stdint.h>

/* All the intervals of a contest hold together with this probability, whenever it stops. */
#define MT_CONFIDENCE 0.99
/* A smaller share of the plain time is no gain or loss: the size of the environment alone can move
 * a program's time by about that much. */
#define MT_MARGIN_SHARE 0.01

typedef enum {
    MT_VERDICT_OPEN,
    MT_VERDICT_FASTER,
    MT_VERDICT_SAME,
    MT_VERDICT_SLOWER,
    MT_VERDICT_DIFFERS,
    MT_VERDICT_FAILED,
} mt_verdict;

typedef struct {
    mt_remedy_set remedies;
    mt_verdict verdict;
    mt_series wall_ns;
    mt_series saving_ns; /* each value is against the plain run of the same turn */
    double low_ns;
    double high_ns;
    bool is_unclear; /* the turns ran out with the interval still wide */
    char *reason;    /* why it differs or failed; the entry's owner frees it */
} mt_entry;

typedef struct {
    void *context;
    /* Runs the program once, plainly if `entry` is NULL. It may give the entry the verdict
     * `differs` or `failed`. False ends the contest. */
    bool (*run)(void *context, mt_entry *entry, size_t turn, double *wall_ns);
    /* Comes before an entry's times are judged, and may likewise give it a verdict. */
    void (*inspect)(void *context, mt_entry *entry);
    /* Comes once for each entry, when it has its verdict. */
    void (*announce)(void *context, const mt_entry *entry);
} mt_runner;

typedef struct {
    mt_entry entries[MT_REMEDY_COUNT];
    size_t entry_count;
    size_t max_turns; /* at least 2 */
    uint64_t seed;    /* for the order of the runs */
    mt_series plain_ns;
} mt_contest;

/* False if the runner ended it. */
bool mt_contest_hold(mt_contest *contest, const mt_runner *runner);

/* The remedies of all entries that are faster. */
mt_remedy_set mt_contest_winners(const mt_contest *contest);

/* Of `rival` and the entries, the one that is faster by most; NULL if none is. `rival` may be NULL.
 */
const mt_entry *mt_contest_best(const mt_contest *contest, const mt_entry *rival);

const char *mt_verdict_name(mt_verdict verdict);

#endif
