/* Takes a run's processes in turn: what each needs before it can be walked. */
#include "report/analysis/walk.h"

#include "report/reference/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    void (*report)(double passes);
    double trace_share; /* of the run's bytes */
    double last_share;
    double passes;
} progress;

static void advance_progress(void *context, double share)
{
    progress *meter = context;
    if (share < meter->last_share)
        meter->last_share -= 1; /* another pass over the trace has begun */
    meter->passes += (share - meter->last_share) * meter->trace_share;
    meter->last_share = share;
    meter->report(meter->passes);
}

/* Hosts share no clock but the wall clock, so that is what lines the processes up. */
typedef struct {
    size_t trace;
    uint64_t from_ns;
    uint64_t to_ns;
} life;

static int compare_lives(const void *left, const void *right)
{
    const life *a = left;
    const life *b = right;
    return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

static void place_in_time(const mt_run *run, mt_process *processes)
{
    size_t count = run->traces.count;
    life *lives = mt_allocate(count * sizeof *lives);
    for (size_t i = 0; i < count; i++) {
        const mt_trace *trace = run->traces.items[i];
        uint64_t wall_ns = trace->header.wall_ns;
        lives[i] = (life){i, wall_ns, wall_ns + (trace->last_ns - trace->header.start_ns)};
    }
    qsort(lives, count, sizeof *lives, compare_lives);
    size_t group = 0;
    uint64_t group_to_ns = lives[0].to_ns;
    for (size_t i = 0; i < count; i++) {
        mt_process *process = &processes[lives[i].trace];
        group += lives[i].from_ns > group_to_ns;
        group_to_ns = MT_MAX(group_to_ns, lives[i].to_ns);
        process->group = group;
        process->origin_ns = (int64_t)run->traces.items[lives[i].trace]->header.start_ns -
                             (int64_t)MT_MIN(lives[i].from_ns - lives[0].from_ns, MT_MAX_NS);
    }
    free(lives);
}

static bool is_wanted(const mt_filter *filter, const mt_trace *trace)
{
    return !filter->by_rank ||
           mt_trace_fact_number(trace, MT_PROCESS, MT_FACT_RANK, -1) == (int64_t)filter->rank;
}

static bool walk_trace(const mt_walk_options *options, mt_process *process,
                       const mt_visitor *visitors, size_t visitor_count, mt_error *error)
{
    error->text[0] = '\0';
    mt_reference *reference = mt_reference_for_trace(process->trace, options->reference_path,
                                                     &process->reference_origin, error);
    if (!reference && error->text[0])
        return false;
    mt_reference_machine machine = {0};
    int device = mt_reference_machine_of(process->trace, &machine);
    process->reference = reference;
    process->machine = mt_machine_of(reference);
    process->sites = options->sites;
    process->lacks = mt_evidence_lacking(process->trace);
    process->filter = options->filter;
    process->shared_memory =
        device >= 0 && mt_trace_fact_number(process->trace, device, MT_FACT_SHARED_MEMORY, 0) == 1;
    bool ok = mt_walk_process(process, visitors, visitor_count, error);
    mt_process_release(process);
    mt_reference_free(reference);
    return ok;
}

bool mt_walk(const mt_walk_options *options, const mt_visitor *visitors, size_t visitor_count,
             mt_error *error)
{
    const mt_run *run = options->run;
    double run_bytes = 0;
    for (size_t i = 0; i < run->traces.count; i++) {
        if (is_wanted(&options->filter, run->traces.items[i]))
            run_bytes += (double)run->traces.items[i]->event_bytes + 1;
    }
    if (run_bytes == 0)
        return mt_fail(error, "no process of these traces has rank %" PRIu64, options->filter.rank);

    mt_process *processes = mt_allocate(run->traces.count * sizeof *processes);
    place_in_time(run, processes);
    progress meter = {.report = options->progress};
    bool ok = true;
    for (size_t i = 0; ok && i < run->traces.count; i++) {
        mt_process *process = &processes[i];
        process->trace = run->traces.items[i];
        if (!is_wanted(&options->filter, process->trace))
            continue;
        meter.trace_share = (double)process->trace->event_bytes / run_bytes;
        meter.last_share = 0;
        process->progress = options->progress ? advance_progress : NULL;
        process->progress_context = &meter;
        ok = walk_trace(options, process, visitors, visitor_count, error);
    }
    free(processes);
    return ok;
}
