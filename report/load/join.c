#include "report/load/join.h"

#include "report/load/arena.h"
#include "report/load/line_times.h"
#include "report/load/window.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Decoding and joining take about as long as the analysis, so they run on a thread of their own. */
enum {
    BATCH_COUNT = 4,
    MAX_POLLS = 16,
    PREFETCH_STEPS = 16,
    MAX_USES_OF_ADDRESS = 4,
};

typedef struct {
    const mt_place *place;
    uint64_t bytes;
    uint64_t kind;
    uint64_t returned_ns;
} allocation;

/* Steps come in order of start. So allocations that waited for other threads' frees, and then got
 * the same address in turn, come before those frees. */
typedef struct {
    allocation unfreed[MAX_USES_OF_ADDRESS];
    size_t count;
} address_use;

struct mt_join {
    mt_process *process;
    mt_window *window;
    uint32_t skips;
    pthread_t reader;
    sem_t empty;
    sem_t filled;
    /* The samples of the latest pause that had any, and which pause that was. */
    mt_line_times pause_lines;
    size_t paused_thread;
    uint64_t paused_since_ns;
    mt_batch batches[BATCH_COUNT];
    const mt_batch *current;
    size_t taken_batches;
    size_t taken_steps;
    size_t step_count;  /* of the current batch */
    mt_map allocations; /* address -> address_use */
};

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR) {
    }
}

/* The analysis sets the pace, and waking a thread would cost it a twentieth of its time in a
 * virtual machine. So the reader looks for itself, about twice in the time that a batch lasts. */
static void poll_for(sem_t *semaphore)
{
    const struct timespec pause = {.tv_nsec = 200000};
    for (int tries = 0; tries < MAX_POLLS; tries++) {
        if (sem_trywait(semaphore) == 0)
            return;
        nanosleep(&pause, NULL);
    }
    wait_for(semaphore);
}

static void *read_batches(void *context)
{
    mt_join *join = context;
    for (size_t number = 0;; number++) {
        mt_batch *batch = &join->batches[number % BATCH_COUNT];
        poll_for(&join->empty);
        mt_window_fill(join->window, join->skips & ~MT_EVENTS(SAMPLE), batch);
        bool is_last = batch->is_last;
        sem_post(&join->filled);
        if (is_last)
            return NULL;
    }
}

/* Of those that had returned by then, the last; NULL if none had. */
static allocation *owner_at(address_use *use, uint64_t at_ns)
{
    allocation *owner = NULL;
    for (allocation *each = use->unfreed; each < use->unfreed + use->count; each++) {
        if (each->returned_ns <= at_ns && (!owner || each->returned_ns >= owner->returned_ns))
            owner = each;
    }
    return owner;
}

static void forget_returned(address_use *use, uint64_t by_ns)
{
    for (allocation *old = NULL; (old = owner_at(use, by_ns));)
        *old = use->unfreed[--use->count];
}

static void follow_allocation(mt_join *join, mt_step *step)
{
    mt_call *call = &step->event.call;
    if (call->result != 0)
        return;
    if (call->call_class == MT_CALL_ALLOC) {
        address_use *use = mt_map_obtain(&join->allocations, call->dst, sizeof *use);
        /* There are that many only where frees are missing. */
        use->count -= use->count == MAX_USES_OF_ADDRESS;
        use->unfreed[use->count++] =
            (allocation){step->place, call->bytes, call->dst_kind, MT_END_NS(call)};
    } else if (call->call_class == MT_CALL_FREE) {
        address_use *use = mt_map_get(&join->allocations, call->dst);
        if (!use)
            return;
        const allocation *freed = owner_at(use, call->start_ns);
        freed = freed ? freed : use->unfreed;
        step->owner = freed->place;
        call->bytes = freed->bytes;
        call->dst_kind = freed->kind;
        forget_returned(use, freed->returned_ns);
        if (use->count == 0)
            free(mt_map_remove(&join->allocations, call->dst));
    }
}

/* False after the last. */
static MT_RARE bool take_batch(mt_join *join)
{
    if (join->current && join->current->is_last)
        return false;
    if (join->current)
        sem_post(&join->empty);
    wait_for(&join->filled);
    join->current = &join->batches[join->taken_batches++ % BATCH_COUNT];
    join->taken_steps = 0;
    join->step_count = join->current->count;
    if (join->process->progress)
        join->process->progress(join->process->progress_context, join->current->progress);
    return true;
}

static bool is_of_sampled_pause(const mt_join *join, const mt_step *step)
{
    return step->paused_since_ns == join->paused_since_ns && step->thread == join->paused_thread;
}

static MT_RARE void take_sample(mt_join *join, mt_step *step)
{
    const mt_process *process = join->process;
    const mt_sample *sample = &step->event.sample;
    if (!is_of_sampled_pause(join, step))
        join->pause_lines.lines.count = 0;
    join->paused_thread = step->thread;
    join->paused_since_ns = step->paused_since_ns;
    step->sampled_origin = mt_sites_origin(process->sites, process->trace, sample->stack, 0);
    mt_line_times_add(&join->pause_lines, step->sampled_origin, sample->period_ns);
}

/* The first sample's period may reach back before the pause, so the sum is cut to its length. */
static MT_RARE void end_sampled_pause(const mt_join *join, mt_step *step)
{
    const mt_process *process = join->process;
    const mt_call *call = &step->event.call;
    if (mt_call_is_a_note(call) || call->start_ns < step->paused_since_ns)
        return;
    size_t origin = mt_sites_origin(process->sites, process->trace, call->stack, call->api);
    uint64_t sampled_ns = mt_line_times_get(&join->pause_lines, origin);
    step->own_line_ns = MT_MIN(sampled_ns, call->start_ns - step->paused_since_ns);
}

static mt_step *take_step(mt_join *join)
{
    while (join->taken_steps == join->step_count) {
        if (!take_batch(join))
            return NULL;
    }
    const mt_batch *batch = join->current;
    size_t ahead = join->taken_steps + PREFETCH_STEPS;
    if (ahead < join->step_count && batch->is_call[ahead])
        mt_prefetch_step(mt_slot_of(batch->steps[ahead]), MT_CALL_STEP_BYTES);
    else if (ahead < join->step_count)
        mt_prefetch_step(mt_slot_of(batch->steps[ahead]), MT_OTHER_STEP_BYTES);
    /* A queued call's operation comes much later in the batch, but is read with the call. */
    size_t nearer = join->taken_steps + PREFETCH_STEPS / 2;
    if (nearer < join->step_count && batch->is_call[nearer] && batch->steps[nearer]->ops)
        mt_prefetch_step(mt_slot_of(batch->steps[nearer]->ops), MT_OTHER_STEP_BYTES);

    mt_step *step = batch->steps[join->taken_steps++];
    mt_step *call = step->event.type == MT_EVENT_CALL ? step : step->call;
    if (call && !call->place) {
        call->place = call->owner =
            mt_process_place(join->process, call->event.call.stack, call->event.call.api);
        follow_allocation(join, call);
    }
    if (step == call && join->pause_lines.lines.count && is_of_sampled_pause(join, step))
        end_sampled_pause(join, step);
    return step;
}

mt_step *mt_join_next(mt_join *join)
{
    for (;;) {
        mt_step *step = take_step(join);
        if (!step || step->event.type != MT_EVENT_SAMPLE)
            return step;
        take_sample(join, step);
        if (!(join->skips & MT_EVENTS(SAMPLE)))
            return step;
    }
}

mt_join *mt_join_open(mt_process *process, uint32_t skips, mt_error *error)
{
    mt_window *window = mt_window_open(process, error);
    if (!window)
        return NULL;
    mt_join *join = mt_allocate(sizeof *join);
    join->process = process;
    join->window = window;
    join->skips = skips;
    sem_init(&join->empty, 0, BATCH_COUNT);
    sem_init(&join->filled, 0, 0);
    int failure = pthread_create(&join->reader, NULL, read_batches, join);
    if (!failure)
        return join;
    mt_window_close(window, error);
    free(join);
    mt_fail(error, "cannot start a thread: %s", strerror(failure));
    return NULL;
}

bool mt_join_close(mt_join *join, mt_error *error)
{
    while (mt_join_next(join)) {
    }
    pthread_join(join->reader, NULL);
    sem_destroy(&join->empty);
    sem_destroy(&join->filled);
    bool ok = mt_window_close(join->window, error);
    mt_map_clear(&join->allocations, free);
    mt_line_times_release(&join->pause_lines);
    free(join);
    return ok;
}
