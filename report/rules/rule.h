/* What a rule is. In a first pass over a process, a rule observes steps and claims the calls that
 * its fix would change. It then judges each site. In a second pass it proposes a new timing for
 * each claimed call, and the estimator turns those into wall time. A rule prints nothing, and never
 * works out a saving itself.
 *
 * A new rule is a file here and a row in rules.c. */
#ifndef MEMTRACE_REPORT_RULES_RULE_H
#define MEMTRACE_REPORT_RULES_RULE_H

#include "report/analysis/timing.h"
#include "report/text.h"

typedef struct mt_rule mt_rule;
typedef struct mt_finding mt_finding;
typedef struct mt_tally mt_tally;

/* The calls that a rule has counted at one place. A rule's state for a site begins with one. */
struct mt_tally {
    const mt_place *place;
    uint64_t count;
    uint64_t bytes;
    uint64_t directions; /* a bit for each mt_direction */
    double busy_ns;
    /* Those of them whose GPU times were not skipped by sampling. */
    uint64_t measured_bytes;
    double measured_ns;
    uint64_t range; /* string: the NVTX range of most of them, by majority vote */
    uint64_t range_votes;
    mt_finding *finding; /* whose fix changes the claimed calls of this place */
    double held_up_ns;   /* the estimator's: what the copies of its lines cost the run */

    /* See mt_tally_follow. */
    mt_tally *previous;
    uint64_t chances;
    uint64_t followed;
    mt_tally *leader; /* that it has joined; it is then not judged */
    uint64_t joined_lines;
};

struct mt_finding {
    const mt_rule *rule;
    const mt_site *site;
    const char *range;
    uint64_t count;
    double cost_ns;     /* the time that these calls took */
    double fix_cost_ns; /* what the fix costs once, outside the proposals */
    /* The whole run over what the trace holds, if the rule has scaled cost_ns by it; else 0. */
    double scale;
    /* The share of its saving that is a cost of moving memory outside every call and fault. */
    double unseen_cost_share;
    double hidden_release_ns; /* spent releasing memory inside calls that are not frees */
    MT_ARRAY(const mt_site *) other_sites; /* whose calls the fix changes too */
    bool is_bound;                         /* the saving is the most that the fix could give */
    bool needs_no_rebuild;
    bool is_a_hazard;    /* reported however little time it costs */
    char *evidence;      /* from mt_format */
    const char *fix;     /* constant text */
    const char *caution; /* what the fix must keep safe; may be NULL */
    void *site_state;    /* the tally that it was reported from */
    /* Set by the estimator; NAN if the rule had no reference to propose from. */
    double saving_ns;
    size_t fix_index; /* the estimator's own */
};

/* Something that was looked at and is not worth changing, with its arithmetic. */
typedef struct {
    const mt_rule *rule;
    const mt_site *site;
    double cost_ns;
    char *text;
} mt_dismissal;

/* One rule at work on one process. */
typedef struct {
    const mt_rule *rule;
    mt_process *process;
    const mt_reference *reference; /* NULL if there is none */
    void *state;                   /* rule->state_bytes, zeroed at first */
    /* Takes the claimed calls of places that have no finding of their own. */
    mt_finding *everywhere;

    MT_ARRAY(mt_tally *) sites; /* by place */
    MT_ARRAY(uint64_t) claims;  /* a bit for each call */
    MT_ARRAY(mt_finding *) findings;
    MT_ARRAY(mt_dismissal) dismissals;
} mt_check;

/* What sets a copy apart from the mass of small ones, which few rules need to see. */
typedef enum {
    MT_COPY_LARGE = 1 << 0, /* above MT_SMALL_COPY_BYTES */
    MT_COPY_HASHED = 1 << 1,
    MT_COPY_FAULTED = 1 << 2,
    MT_COPY_IN_ROWS = 1 << 3,
    MT_COPY_TO_PEER = 1 << 4,
    MT_COPY_TRAIT_SETS = 1 << 5
} mt_copy_trait;

struct mt_rule {
    const char *name;
    const char *counts; /* what a finding's count is of; NULL for "call" */
    /* What `observe` gets: MT_CLASS bits for calls that ran, and MT_EVENTS bits for other steps. */
    uint32_t observes;
    unsigned copy_traits;   /* of the copies, it gets only those that have all of these */
    bool is_about_the_link; /* says nothing where the GPU shares the CPU's memory */
    double min_share;       /* of the run that a finding must be worth, if more than usual */
    size_t state_bytes;
    size_t site_bytes;
    void (*observe)(mt_check *check, const mt_step *step);
    /* Either may be NULL. `conclude` runs once, and then `judge` for each site that has a state. */
    void (*conclude)(mt_check *check);
    void (*judge)(mt_check *check, void *site_state);
    /* For a rule whose findings lie at other places than the calls that they change: whether this
     * one changes a claimed call. NULL for the others. */
    bool (*concerns)(const mt_check *check, const mt_finding *finding, const mt_step *call);
    /* Changes the timing, which earlier rules may have changed already. Only called with a
     * reference. False, with nothing changed, if that lacks what the rule needs. */
    bool (*propose)(mt_check *check, const mt_finding *finding, const mt_step *call,
                    mt_timing *timing);
    /* Frees what the states point to. May be NULL. */
    void (*release)(mt_check *check);
};

/* The rules in the order that their fixes are applied: one that removes a cause comes before one
 * that would only make it cheaper. */
extern const mt_rule *const mt_rules[];
extern const size_t mt_rule_count;

/* The rule's state for a place, zeroed at first but for tally.place. */
void *mt_check_site(mt_check *check, const mt_place *place);

/* Asks to propose for a call, to the finding at the call's `owner`. */
void mt_check_claim(mt_check *check, uint64_t ordinal);

/* A finding for the tally's place, with its count and cost. The check owns it. */
mt_finding *mt_check_report(mt_check *check, mt_tally *tally);

void mt_check_dismiss(mt_check *check, const mt_tally *tally, char *text);

void mt_tally_add(mt_tally *tally, const mt_step *step);

/* Calls that are written out one after another need one fix, and so make one finding. Say for each
 * call whose call came just before it, or NULL. Then offer the tallies to mt_tally_join in order of
 * place: one that mostly followed the same line is added to the first of those lines, which is
 * returned. Otherwise NULL. */
void mt_tally_follow(mt_tally *tally, mt_tally *previous);
mt_tally *mt_tally_join(mt_tally *tally);

/* The time of all the calls, scaled up from those that were measured. */
double mt_tally_ns(const mt_tally *tally);

/* "120 x 24 MiB host to device", and "on 3 lines from here" if others have joined it */
typedef struct {
    char text[160];
} mt_phrase;
mt_phrase mt_tally_phrase(const mt_tally *tally);

/* The wording for the site's framework, or else the one for plain CUDA. */
const char *mt_wording(const mt_site *site, const char *const wordings[MT_VIA_COUNT]);

/* A single copy between host and device whose host memory is pageable or pinned. */
static inline bool mt_is_plain_copy(const mt_call *call)
{
    uint64_t kind = mt_host_kind(call);
    return call->call_class == MT_CALL_COPY && !(call->flags & MT_FLAG_BATCH) && call->bytes > 0 &&
           mt_crosses_link(call->direction) && (kind == MT_KIND_PAGEABLE || kind == MT_KIND_PINNED);
}

/* The host buffer was not in memory yet, so the copy took a page fault for each of its pages. */
bool mt_is_cold_copy(const mt_step *step);

/* For those who run rules. */
void mt_check_begin(mt_check *check, const mt_rule *rule, mt_process *process);
unsigned mt_copy_traits(const mt_step *copy);
void mt_check_conclude(mt_check *check);
bool mt_check_claimed(const mt_check *check, const mt_step *call);
/* The finding whose fix changes this call, or NULL. */
mt_finding *mt_check_claimant(const mt_check *check, const mt_step *call);
void mt_check_end(mt_check *check);

#endif
