/* What a rule is. In the first pass over a process, a rule observes steps and claims the calls that
 * a fix would change. It then judges each place, and reports findings with their fixes. A rule
 * prints nothing, and never works out a saving itself.
 *
 * A new rule is a file here, a row in rules.c and its wordings in report/advice/. */
#ifndef MEMTRACE_REPORT_RULES_RULE_H
#define MEMTRACE_REPORT_RULES_RULE_H

#include "report/policy.h"
#include "report/rules/finding.h"
#include "report/text.h"

typedef struct mt_rule mt_rule;

/* Something that was looked at and is not worth changing, with its arithmetic. */
typedef struct {
    const mt_rule *rule;
    const mt_place *place;
    double busy_ns;
    char *text;
} mt_dismissal;

/* A set of calls, by ordinal. */
typedef MT_ARRAY(uint64_t) mt_call_set;

/* One rule at work on one process. */
struct mt_check {
    const mt_rule *rule;
    mt_process *process;
    const mt_reference *reference; /* NULL if there is none */
    void *state;                   /* rule->state_bytes, zeroed at first */
    /* Takes the claimed calls of places that have no finding of their own. */
    mt_finding *everywhere;

    MT_ARRAY(mt_tally *) sites; /* by place */
    mt_call_set claims;
    bool claims_all; /* the rule's `concerns` alone decides */
    mt_call_set marks;
    mt_call_set cached; /* see block_cache.h */
    MT_ARRAY(mt_finding *) findings;
    MT_ARRAY(mt_dismissal) dismissals;
};

/* What sets a copy apart from the mass of small ones, which few rules need to see. */
typedef enum {
    MT_COPY_LARGE = 1 << 0, /* above MT_SMALL_COPY_BYTES */
    MT_COPY_HASHED = 1 << 1,
    MT_COPY_FAULTED = 1 << 2,
    MT_COPY_IN_ROWS = 1 << 3,
    MT_COPY_TO_PEER = 1 << 4,
    MT_COPY_HELD_UP = 1 << 5,
    MT_COPY_AFTER_LAUNCH = 1 << 6, /* some kernel may have run before it */
    MT_COPY_AFTER_HASH = 1 << 7,   /* it or an earlier one has a hash */
    MT_COPY_STAGED = 1 << 8,
    MT_COPY_LOADING = 1 << 9, /* code was loaded inside it */
    MT_COPY_TRAIT_SETS = 1 << 10
} mt_copy_trait;

struct mt_rule {
    const char *name;
    const char *only_in; /* "graphs", for a rule that shares its name with a wider one; else NULL */
    const char *counts;  /* what a finding's count is of; NULL for "call" */
    /* What `observe` gets: MT_CLASS bits for calls that ran, and MT_EVENTS bits for other steps. */
    uint32_t observes;
    unsigned copy_traits;   /* of the copies, it gets only those that have all of these */
    unsigned needs;         /* MT_NEEDS bits: without one of these, it does not run */
    bool is_about_the_link; /* says nothing where the GPU shares the CPU's memory */
    double min_share;       /* of the run that a finding must be worth, if more than usual */
    size_t state_bytes;
    size_t site_bytes;
    void (*observe)(mt_check *check, const mt_step *step);
    /* Either may be NULL. `conclude` runs once, and then `judge` for each place that has a state.
     */
    void (*conclude)(mt_check *check);
    void (*judge)(mt_check *check, void *site_state);
    /* For a rule whose findings lie at other places than the calls that they change: whether this
     * one changes a claimed call. NULL for the others. */
    bool (*concerns)(const mt_finding *finding, const mt_step *call);
    /* Frees what the states point to. May be NULL. */
    void (*release)(mt_check *check);
};

/* The rules in the order in which their fixes build on each other: one that removes a cause comes
 * before one that would only make it cheaper. */
extern const mt_rule *const mt_rules[];
extern const size_t mt_rule_count;

/* The rule's state for a place, zeroed at first but for tally.place. */
void *mt_check_site(mt_check *check, const mt_place *place);

/* Has the fixes of the finding at the call's `owner` edit this call. */
void mt_check_claim(mt_check *check, uint64_t ordinal);

/* Sets a claimed call apart for the rule's edits, which see the calls out of context. */
void mt_check_mark(mt_check *check, uint64_t ordinal);

static inline bool mt_call_set_has(const mt_call_set *set, uint64_t ordinal)
{
    return ordinal / 64 < set->count && (set->items[ordinal / 64] >> (ordinal % 64) & 1);
}

static inline bool mt_check_claimed(const mt_check *check, uint64_t ordinal)
{
    return check->claims_all || mt_call_set_has(&check->claims, ordinal);
}

/* A synchronise that completes a copy shares that copy's mark. */
static inline bool mt_is_marked(const mt_finding *finding, const mt_step *call)
{
    return mt_call_set_has(&finding->check->marks, call->measured->copy_ordinal);
}

/* A finding at the tally's place, with its count and time. */
mt_finding *mt_check_report(mt_check *check, mt_tally *tally);

void mt_check_dismiss(mt_check *check, const mt_tally *tally, char *text);

/* False where an imported trace lacks evidence that the rule can do without. */
#define MT_CHECK_HAS(check, NAME) (!((check)->process->lacks & MT_NEEDS(NAME)))

/* As mt_reference_ns; NAN without a reference. */
double mt_check_ns(const mt_check *check, mt_curve curve, uint64_t bytes);

/* A single copy between host and device whose host memory is pageable or pinned. */
static inline bool mt_is_plain_copy(const mt_call *call)
{
    uint64_t kind = mt_host_kind(call);
    return call->call_class == MT_CALL_COPY && !(call->flags & MT_FLAG_BATCH) && call->bytes > 0 &&
           mt_crosses_link(call->direction) && (kind == MT_KIND_PAGEABLE || kind == MT_KIND_PINNED);
}

static inline bool mt_ranges_overlap(uint64_t first, uint64_t first_bytes, uint64_t second,
                                     uint64_t second_bytes)
{
    return first - second < second_bytes || second - first < first_bytes;
}

static inline bool mt_is_python(const mt_place *place)
{
    return place->site->framework > MT_VIA_THRUST;
}

/* The Python library's line that made the place's calls, which its user cannot simply edit; NULL if
 * the user's own line did. */
static inline const mt_frame *mt_library_line(const mt_check *check, const mt_place *place)
{
    return mt_sites_origin_library(check->process->sites, place->origin);
}

/* The host buffer was not in memory yet, so the copy took a page fault for each of its pages. */
bool mt_is_cold_copy(const mt_step *step);

/* For those who run rules. */
void mt_check_begin(mt_check *check, const mt_rule *rule, mt_process *process);
unsigned mt_copy_traits(const mt_process *process, const mt_step *copy);
void mt_check_conclude(mt_check *check);
/* Adds the findings whose fixes change this call. */
void mt_check_find_subjects(const mt_check *check, const mt_step *call, mt_subject_list *subjects);
void mt_check_end(mt_check *check);

#endif
