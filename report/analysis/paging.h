/* What happened to a process's managed memory, by the place that allocated it. It follows the first
 * pass over the process; rules, the estimator and the result read it after mt_paging_conclude. It
 * does next to nothing until it sees managed memory. One thread at a time.
 *
 * An event goes to the allocation that held its address at that time. Small allocations can
 * share a page, and then share its bytes. A CPU fault comes with its instruction but no stack,
 * so one inside memset names memset. Where detail was skipped, figures are scaled: the opening
 * window counts once, and skipped time goes at the rate of the later samples. */
#ifndef MEMTRACE_REPORT_ANALYSIS_PAGING_H
#define MEMTRACE_REPORT_ANALYSIS_PAGING_H

#include "report/analysis/sampling.h"
#include "report/analysis/stalls.h"

/* A source line or a kernel that faulted. */
typedef struct {
    const mt_site *line; /* NULL for a kernel */
    const char *name;
    uint64_t faults;
    uint64_t repeats; /* those that took pages back from another processor */
    uint64_t unsure;  /* those while other kernels ran too */
} mt_toucher;

typedef enum {
    MT_TO_GPU,
    MT_TO_HOST,
    MT_BETWEEN_GPUS,
    MT_WAY_COUNT
} mt_way;

/* The managed allocations of one place. Counts and times are as seen, before `scale`. */
struct mt_managed {
    const mt_place *place;
    bool is_stray; /* stands for events that lie in no allocation of the trace */
    bool is_variable;
    uint64_t allocations;
    uint64_t bytes;

    uint64_t counts[MT_PAGING_COUNT]; /* GPU faults count in groups */
    uint64_t moved_bytes[MT_WAY_COUNT][MT_MOVED_COUNT];
    uint64_t refetched_bytes; /* after an eviction */
    uint64_t most_moves;      /* of any one page */
    uint64_t most_turns;
    MT_ARRAY(mt_toucher *) lines; /* most faults first, once concluded */
    MT_ARRAY(mt_toucher *) kernels;

    /* Untraced, if there is a reference to tell. */
    struct {
        uint64_t faults;
        double gpu_ns, cpu_ns;
        double prefetch_ns; /* what prefetches would take instead */
    } stalls[MT_STALL_KIND_COUNT];

    /* Set by mt_paging_conclude. */
    bool is_known;       /* its events were collected for some of its life */
    bool is_sampled;     /* some of its life was skipped */
    bool is_partial;     /* much of its life was neither collected nor sampled */
    bool is_ping_pong;   /* pages keep going back and forth on demand */
    double scale;        /* the whole run over what was seen */
    double replay_scale; /* the whole run over the stalls that are listed */

    /* The module's own. */
    mt_sampled sampled;
    mt_map touchers;
    uint64_t removed_bytes;
    bool allocates_unseen;
    double listed_ns, unlisted_ns;
};

mt_paging_study *mt_paging_new(mt_process *process);
void mt_paging_free(mt_paging_study *study);

void mt_paging_step(mt_paging_study *study, const mt_step *step);

/* Until it is, copies, launches and operations mean nothing to it. */
bool mt_paging_is_active(const mt_paging_study *study);

/* Ends the first pass; further calls do nothing. It and all below take NULL for no study. */
void mt_paging_conclude(mt_paging_study *study);

/* By index from 0; NULL past the last. */
const mt_managed *mt_paging_site(const mt_paging_study *study, size_t index);

/* The place that allocated the managed memory now at an address; NULL if it is not known. */
const mt_place *mt_paging_place_at(mt_paging_study *study, uint64_t address);

/* Why events are missing, as the tracer put it; "" if it did not say. */
const char *mt_paging_reason(const mt_paging_study *study);

/* All stalls in order of call, or those of one call. */
const mt_stall *mt_paging_all_stalls(const mt_paging_study *study, size_t *count);
const mt_stall *mt_paging_stalls(const mt_paging_study *study, const mt_step *call, size_t *count);

uint64_t mt_managed_moved_bytes(const mt_managed *site, mt_way way);

static inline double mt_managed_stall_ns(const mt_managed *site, mt_stall_kind kind)
{
    return site->stalls[kind].gpu_ns + site->stalls[kind].cpu_ns;
}

/* A count as it would be over the whole run. */
static inline uint64_t mt_managed_scaled(const mt_managed *site, uint64_t count)
{
    double scaled = site->scale * (double)count;
    return site->scale == 1 ? count : (uint64_t)MT_MIN(scaled + 0.5, 0x1p62);
}

#endif
