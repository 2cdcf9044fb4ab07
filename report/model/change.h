/* What the model is told: how some calls would take their time in another version of the program.
 * It knows nothing of why. The caller owns every change. */
#ifndef MEMTRACE_REPORT_MODEL_CHANGE_H
#define MEMTRACE_REPORT_MODEL_CHANGE_H

#include "report/analysis/timing.h"

/* The parts of what moving memory costs. They are made free one after another, in this order, and
 * each part is what that step gains. */
#define MT_COST_KINDS(X)                                                                           \
    X(COPY, "copy")                                                                                \
    X(ALLOCATION, "allocation")                                                                    \
    X(PAGING, "paging") /* faults on managed memory, and prefetches */                             \
    X(GRAPH, "graph")   /* what a graph's copies cost beyond their time on the GPU */              \
    X(MAPPED, "mapped") /* kernels' accesses to host memory */                                     \
    X(HOST, "host")     /* the CPU's work for a copy, before CUDA sees it */                       \
    X(WAIT, "wait")     /* the GPU's idle time that a memory call's wait causes */

#define MT_DECLARE_COST_KIND(NAME, name) MT_COST_##NAME,
typedef enum {
    MT_COST_KINDS(MT_DECLARE_COST_KIND) MT_COST_COUNT
} mt_cost_kind;

typedef struct mt_change mt_change;

/* Changes a call's timing, which other changes may have changed already. It must keep no state that
 * alters its result. False, with nothing changed, if the reference lacks what it needs. */
typedef bool mt_edit(const mt_change *change, const mt_step *call, mt_timing *timing);

struct mt_change {
    mt_edit *edit;
    void *context;   /* the edit's */
    double once_ns;  /* what it costs once, beside the calls */
    double setup_ns; /* likewise, but only one of a set of changes has to pay it */
    /* It may shorten the loading of code, which is no memory cost. */
    bool is_about_loading;

    /* The model's own. */
    uint64_t variants;
    bool lacks_reference;
    bool was_replayed;
    bool saw_host_times;
};

enum {
    MT_MAX_CHANGES = 5
};

/* Some calls, and the changes that could be made to them.
 *
 * A change may shorten a memory call, or end its wait, at will. Any other time that it takes off
 * must be memory work too, and `hidden` has to take off at least as much. That is why no saving
 * exceeds the cost: the variant in which all memory work is free is nowhere slower than another. */
typedef struct {
    const mt_place *place; /* that hidden work is charged to */
    /* Its edit, if it has one, takes out memory work that lies in a kernel, in a synchronise or
     * between calls. An estimate that names it has the subject's calls made free altogether. */
    mt_change hidden;
    mt_cost_kind hidden_kind; /* MT_COST_COUNT if the model counts that work anyway, or must not */
    /* The whole run's hidden work over that which was seen, where launches were sampled; or 0. */
    double scale;
    mt_change changes[MT_MAX_CHANGES];
    size_t change_count;

    /* The model counts its calls, and those in the steady stretch, if the process has one. */
    uint64_t calls;
    uint64_t steady_calls;
} mt_subject;

typedef MT_ARRAY(mt_subject *) mt_subject_list;

#endif
