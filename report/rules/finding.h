/* A finding is a cause at a line, with its evidence. Each of its fixes is an edit that a user can
 * make: the advice that words it, and the change that it makes to the run. What a fix saves is for
 * the model to say. The check that reported a finding owns it. One thread at a time. */
#ifndef MEMTRACE_REPORT_RULES_FINDING_H
#define MEMTRACE_REPORT_RULES_FINDING_H

#include "report/advice/advice.h"
#include "report/model/change.h"
#include "report/rules/tally.h"

typedef struct mt_check mt_check;

/* An mt_edit, for a call that the finding has claimed. */
typedef bool mt_fix_edit(const mt_finding *finding, const mt_step *call, mt_timing *timing);

/* How a rule describes a fix. */
typedef struct {
    const char *advice; /* an id in report/advice/ */
    /* The safe form of the fix, with whatever its guard costs. NULL if it cannot be priced. */
    mt_fix_edit *edit;
    /* For the synchronise that completes a claimed async copy. NULL leaves it as it is. */
    mt_fix_edit *edit_sync;
    double once_ns; /* what it costs once, beside the calls */
    bool is_bound;  /* the program may not allow it, so its saving is the most that it could give */
    double setup_ns; /* see mt_change */
} mt_offer;

typedef struct {
    const mt_finding *finding;
    const mt_advice *advice;
    mt_offer offer;
    mt_change *change;
} mt_fix;

struct mt_finding {
    const mt_check *check;
    mt_tally *tally; /* the rule's state for the place that it was reported at */
    uint64_t count;
    double busy_ns;                          /* the time that these calls took */
    double waited_ns;                        /* and that they, or their victims, waited */
    MT_ARRAY(const mt_place *) other_places; /* whose calls its fixes change too */
    const mt_place *victim;                  /* whose calls were held up; may be NULL */
    bool is_a_hazard;                        /* reported however little time it costs */
    bool is_one_time;                        /* its cost does not recur with the program's steps */
    char *evidence;                          /* from mt_format */
    mt_fix fixes[MT_MAX_CHANGES];            /* the most advisable first */
    size_t fix_count;
    mt_fix_edit *hidden_edit;
    mt_subject subject; /* what the model is told of it */
};

/* Adds a fix, unless its advice has no wording for the framework of the finding's line. */
void mt_finding_offer(mt_finding *finding, mt_offer offer);

/* Declares the memory work that the fixes take out of a kernel, a synchronise or the pause before a
 * call; see mt_subject. The edit must need no reference. */
void mt_finding_hide(mt_finding *finding, mt_cost_kind kind, mt_fix_edit *edit);

/* Edits that many fixes share. The call is no longer made, but its thread still waits; or it does
 * not wait either. */
mt_fix_edit mt_edit_drop;
mt_fix_edit mt_edit_drop_with_wait;

#endif
