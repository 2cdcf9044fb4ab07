/* One traced process while it is analysed: its trace, what the user asked to see, and the places
 * that its stacks resolve to. One thread at a time. It borrows everything but its places. */
#ifndef MEMTRACE_REPORT_LOAD_PROCESS_H
#define MEMTRACE_REPORT_LOAD_PROCESS_H

#include "report/containers.h"
#include "report/import/evidence.h"
#include "report/reference/machine.h"
#include "report/symbols/sites.h"

/* A zeroed filter selects everything. Times count from the start of the run. */
typedef struct {
    bool by_device, by_stream, by_rank;
    uint64_t device, stream, rank;
    uint64_t from_ns;
    uint64_t to_ns; /* 0: to the end */
} mt_filter;

/* An origin within one process: a site, with the library line that it called if there is one.
 * Analyses keep their state for it in arrays, at `index`. */
typedef struct {
    const mt_site *site;
    size_t origin;
    size_t index;
} mt_place;

typedef struct mt_paging_study mt_paging_study;
typedef struct mt_waits mt_waits;
typedef struct mt_graphs mt_graphs;
typedef struct mt_heap mt_heap;

/* The stretch in which a program repeats one step; see report/analysis/period.h. */
typedef struct {
    uint64_t steps;       /* 0 if there is no such stretch */
    uint64_t other_steps; /* made before or after it */
    uint64_t start_ns;    /* on the trace's clock */
    uint64_t end_ns;
    uint64_t after_ordinal; /* its calls are those after this one, up to the last */
    uint64_t last_ordinal;
    double gpu_busy;       /* the share of it in which a kernel ran; NAN if not known */
    const mt_place *place; /* of the call that ends each step; NULL if that has no stack */
    bool has_removed;      /* the size limit took calls out of the trace */
} mt_steady;

/* What the first pass over a process has found that later ones need from the start. */
typedef struct {
    uint32_t sorts;   /* a bit for each sort of step that it has */
    bool has_skipped; /* light mode or the size limit left some of its detail out */
    bool has_untimed; /* some copy has no GPU times, or may have waited for work without them */
    bool has_hashes;
    uint64_t copies;          /* selected ones */
    uint64_t launches;        /* of kernels and graphs, selected or not */
    uint64_t work_end_ns;     /* the latest end of a selected call or its GPU work */
    uint64_t stageable_bytes; /* these two are kept by report/rules/staging.h */
    uint64_t first_staged_ordinal;
    mt_steady steady; /* zeroed unless a visitor looks for it */
} mt_outline;

typedef struct {
    mt_trace *trace;
    mt_sites *sites;
    const mt_reference *reference; /* NULL if there is none */
    const char *reference_origin;
    mt_machine machine;
    mt_filter filter;
    size_t index;            /* among those that are walked, and so in the result's processes */
    size_t group;            /* processes whose lives overlap share one, counting up from 0 */
    int64_t origin_ns;       /* the start of the run, on this trace's clock */
    bool shared_memory;      /* the GPU uses the CPU's memory, so no link lies between them */
    unsigned lacks;          /* MT_NEEDS bits: what an imported trace does not have */
    mt_paging_study *paging; /* report/analysis/paging.h; NULL unless a visitor makes one */
    mt_heap *heap;           /* report/analysis/heap.h; likewise */
    mt_waits *waits;         /* report/analysis/waits.h */
    mt_graphs *graphs;       /* report/analysis/graphs.h */

    /* Called now and then with the share of the trace that a pass has read. May be NULL. */
    void (*progress)(void *context, double share);
    void *progress_context;

    mt_map places_by_stack;
    mt_map places_by_origin;
    bool was_walked;     /* its trace could be opened, so visitors have seen it */
    size_t *run_origins; /* see mt_process_join_run */

    /* It changes with each step, so it shares no cache line with what the reading thread uses. */
    mt_outline outline;
} mt_process;

const mt_place *mt_process_place(mt_process *process, uint64_t stack, uint64_t api);

/* The site's label, and the library's line after it. */
const char *mt_place_label(const mt_process *process, const mt_place *place);

/* Whether it ran under libmemtrace-boost.so with this remedy. */
bool mt_process_has_remedy(const mt_process *process, const char *name);

/* For a process with sites of its own: has the run's adopt them, and moves the process and its
 * places over to those. The caller still owns the former table. */
void mt_process_join_run(mt_process *process, mt_sites *run_sites);

/* The run's origin for one that was noted before that. */
static inline size_t mt_process_run_origin(const mt_process *process, size_t origin)
{
    return process->run_origins ? process->run_origins[origin] : origin;
}

/* Frees the places. */
void mt_process_release(mt_process *process);

/* How much of a stretch of the run, in the times that reports give, the tracer spent waiting for
 * the GPU at exit. That is no time of the program's. */
int64_t mt_process_exit_wait_ns(const mt_process *process, int64_t from_ns, int64_t to_ns);

/* A time of the trace as reports give it: since the start of the run. */
static inline int64_t mt_process_time_ns(const mt_process *process, uint64_t trace_ns)
{
    return (int64_t)trace_ns - process->origin_ns;
}

#endif
