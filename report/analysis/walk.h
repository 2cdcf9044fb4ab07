/* One pass over a run: each process, its steps in order of time with the calls measured,
 * and a row for each copy with the gap before it. Tables, exports and the report are visitors. */
#ifndef MEMTRACE_REPORT_ANALYSIS_WALK_H
#define MEMTRACE_REPORT_ANALYSIS_WALK_H

#include "report/analysis/gaps.h"
#include "report/analysis/timing.h"
#include "report/load/run.h"

typedef enum {
    MT_TIMED_ON_GPU,
    MT_TIMED_ON_HOST, /* the times are the call's */
    MT_NOT_TIMED,     /* start_ns is the call's, and there is no duration */
} mt_transfer_timing;

/* One copy. Valid during the visit only. */
typedef struct {
    const mt_step *call; /* the copy or graph launch; NULL if it is not in the trace */
    /* In place of the call's own. Zeroed if there is no call, or if that seems to start later. */
    const mt_measured *measured;
    const mt_place *place;
    mt_transfer_timing timing;
    /* Items of a batch may share one operation. Each has its times; count them only once. */
    bool repeats_op;
    bool has_stream;
    uint64_t start_ns; /* on the trace's clock */
    uint64_t duration_ns;
    uint64_t bytes;
    uint64_t direction;
    uint64_t src_kind;
    uint64_t dst_kind;
    uint64_t src; /* 0 if not known */
    uint64_t dst;
    uint64_t device;
    uint64_t stream; /* CUPTI's id */
    const mt_gap *gap;
} mt_transfer;

/* Any function may be NULL. `step` gets every step, and has to heed `selected` itself; `transfer`
 * gets the selected copies, each after the step that it starts with. */
typedef struct {
    void *context;
    void (*begin)(void *context, mt_process *process);
    void (*step)(void *context, const mt_step *step);
    void (*transfer)(void *context, const mt_transfer *transfer);
    void (*end)(void *context, mt_process *process);
    uint32_t skips; /* sorts of step that `step` has no use for, to save time */
    /* False while it has no use for MT_BULK either. It is asked after every step of another sort,
     * and now and then in between. */
    bool (*needs_bulk)(const void *context);
} mt_visitor;

/* Nearly all steps of a large trace. */
#define MT_BULK (MT_CLASS(COPY) | MT_CLASS(LAUNCH) | MT_EVENTS(OP))

typedef struct {
    const mt_run *run;
    mt_sites *sites;
    mt_filter filter;
    const char *reference_path; /* NULL: the one that goes with each trace */
    /* Called now and then with how often the run has been read: 0.5 halfway through one pass, and
     * 2 at the end if visitors read each trace a second time. May be NULL. */
    void (*progress)(double passes);
    size_t jobs; /* how many processes may be walked at once; 0 for one to each CPU */
} mt_walk_options;

/* What to do with each process of a run. */
typedef struct {
    void *context;
    /* Calls mt_walk_process. Returns what it has gathered, also after setting `*ok` to false. */
    void *(*gather)(void *context, mt_process *process, bool *ok, mt_error *error);
    /* Takes that, for one process at a time and in their order. By now the process and its places
     * have the run's sites; see mt_process_join_run. */
    void (*merge)(void *context, mt_process *process, void *gathered);
    /* `gather` touches nothing of the run's, so several threads may call it at once. */
    bool is_parallel;
} mt_walk_job;

bool mt_walk(const mt_walk_options *options, const mt_walk_job *job, mt_error *error);

/* One pass over a process that mt_walk has made ready. */
bool mt_walk_process(mt_process *process, const mt_visitor *visitors, size_t visitor_count,
                     mt_error *error);

#endif
