/* Takes a run's processes, several at once where it can: what each needs before it can be walked,
 * and its turn to be merged. */
#include "report/analysis/walk.h"

#include "report/reference/store.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A job holds one process until it is merged, so this bounds the memory. */
    MAX_JOBS = 8
};

typedef struct run_walk run_walk;

typedef struct {
    run_walk *walk;
    mt_process *process;
    double trace_share; /* of the run's bytes */
    double last_share;  /* of the trace that the current pass has read */
} task;

struct run_walk {
    const mt_walk_options *options;
    const mt_walk_job *job;
    MT_ARRAY(task) tasks;
    bool has_own_sites; /* each process has, until it is merged */

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t turn;
    size_t begun_count;
    size_t merged_count;
    double passes;
    bool has_failed;
    mt_error *error; /* of the first process that failed */
};

static void advance_progress(void *context, double share)
{
    task *current = context;
    run_walk *walk = current->walk;
    if (share < current->last_share)
        current->last_share -= 1; /* another pass over the trace has begun */
    pthread_mutex_lock(&walk->lock);
    walk->passes += (share - current->last_share) * current->trace_share;
    walk->options->progress(walk->passes);
    pthread_mutex_unlock(&walk->lock);
    current->last_share = share;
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

static void describe_machine(mt_process *process, const mt_reference *reference)
{
    mt_reference_machine machine = {0};
    int device = mt_reference_machine_of(process->trace, &machine);
    process->reference = reference;
    process->machine = mt_machine_of(reference);
    process->shared_memory =
        device >= 0 && mt_trace_fact_number(process->trace, device, MT_FACT_SHARED_MEMORY, 0) == 1;
}

static void await_turn(run_walk *walk, size_t index)
{
    pthread_mutex_lock(&walk->lock);
    while (walk->merged_count != index)
        pthread_cond_wait(&walk->turn, &walk->lock);
    pthread_mutex_unlock(&walk->lock);
}

/* `failure` is NULL if all went well. */
static void end_turn(run_walk *walk, const mt_error *failure)
{
    pthread_mutex_lock(&walk->lock);
    if (failure && !walk->has_failed)
        *walk->error = *failure;
    walk->has_failed |= failure != NULL;
    walk->merged_count++;
    pthread_cond_broadcast(&walk->turn);
    pthread_mutex_unlock(&walk->lock);
}

static void run_task(run_walk *walk, size_t index)
{
    const mt_walk_options *options = walk->options;
    const mt_walk_job *job = walk->job;
    mt_process *process = walk->tasks.items[index].process;
    process->index = index;
    mt_error error = {""};
    mt_reference *reference = mt_reference_for_trace(process->trace, options->reference_path,
                                                     &process->reference_origin, &error);
    if (!reference && error.text[0]) {
        await_turn(walk, index);
        end_turn(walk, &error);
        return;
    }
    describe_machine(process, reference);
    mt_sites *own_sites = walk->has_own_sites ? mt_sites_for_process(options->sites) : NULL;
    process->sites = own_sites ? own_sites : options->sites;
    process->lacks = mt_evidence_lacking(process->trace);
    process->filter = options->filter;
    process->progress = options->progress ? advance_progress : NULL;
    process->progress_context = &walk->tasks.items[index];
    bool ok = true;
    void *gathered = job->gather(job->context, process, &ok, &error);

    await_turn(walk, index);
    if (own_sites)
        mt_process_join_run(process, options->sites);
    job->merge(job->context, process, gathered);
    end_turn(walk, ok ? NULL : &error);
    mt_process_release(process);
    mt_sites_free(own_sites);
    mt_reference_free(reference);
}

static void *run_tasks(void *context)
{
    run_walk *walk = context;
    for (;;) {
        pthread_mutex_lock(&walk->lock);
        size_t index = walk->has_failed ? walk->tasks.count : walk->begun_count;
        walk->begun_count += index < walk->tasks.count;
        pthread_mutex_unlock(&walk->lock);
        if (index == walk->tasks.count)
            return NULL;
        run_task(walk, index);
    }
}

static size_t job_count_of(const run_walk *walk)
{
    size_t count = walk->options->jobs;
    cpu_set_t cpus;
    /* That fails only with more CPUs than the set has room for. */
    if (count == 0)
        count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : MAX_JOBS;
    return walk->has_own_sites ? MT_MIN(MT_MIN(count, walk->tasks.count), MAX_JOBS) : 1;
}

/* The caller's thread is one of the jobs, and does all if no other can be started. */
static void run_jobs(run_walk *walk)
{
    pthread_t others[MAX_JOBS];
    size_t count = 0;
    pthread_mutex_init(&walk->lock, NULL);
    pthread_cond_init(&walk->turn, NULL);
    for (size_t left = job_count_of(walk); left > 1; left--)
        count += pthread_create(&others[count], NULL, run_tasks, walk) == 0;
    run_tasks(walk);
    while (count > 0)
        pthread_join(others[--count], NULL);
    pthread_cond_destroy(&walk->turn);
    pthread_mutex_destroy(&walk->lock);
}

bool mt_walk(const mt_walk_options *options, const mt_walk_job *job, mt_error *error)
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
    run_walk walk = {.options = options, .job = job, .error = error};
    for (size_t i = 0; i < run->traces.count; i++) {
        mt_trace *trace = processes[i].trace = run->traces.items[i];
        if (is_wanted(&options->filter, trace))
            *MT_PUSH(&walk.tasks) =
                (task){&walk, &processes[i], (double)trace->event_bytes / run_bytes, 0};
    }
    /* However many jobs there are, so that their number changes no result. */
    walk.has_own_sites = job->is_parallel && walk.tasks.count > 1;
    for (size_t i = 0; walk.tasks.count > 1 && i < walk.tasks.count; i++)
        mt_sites_expect(options->sites, walk.tasks.items[i].process->trace);
    run_jobs(&walk);
    free(walk.tasks.items);
    free(processes);
    return !walk.has_failed;
}
