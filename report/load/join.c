#include "report/load/join.h"

#include "report/load/arena.h"
#include "report/load/attribution.h"
#include "report/load/window.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Decoding and joining take about as long as the analysis, so they run on a thread of their own. */
enum {
    BATCH_COUNT = 16,
    MAX_POLLS = 16,
    PREFETCH_STEPS = 16,
};

struct mt_join {
    /* The reader's. */
    mt_window *window;
    mt_attribution *attribution;
    uint32_t skips;
    bool has_sites; /* the caller is waiting for the batch that is being filled */

    mt_batch batches[BATCH_COUNT];
    sem_t empty;
    sem_t filled;
    mt_preparer preparer;
    pthread_mutex_t preparing;
    atomic_size_t prepared_batches;

    /* The caller's, a cache line away. */
    char gap[MT_CACHE_LINE_BYTES];
    const mt_process *process;
    pthread_t reader;
    const mt_batch *current;
    size_t taken_batches;
    size_t taken_steps;
    size_t step_count; /* of the current batch */
};

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR) {
    }
}

/* Waking a thread would cost the other a twentieth of its time in a virtual machine. So each looks
 * for itself, several times in the time that all the batches last. */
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

static void post(sem_t *semaphore, int count)
{
    for (int i = 0; i < count; i++)
        sem_post(semaphore);
}

/* Once the caller has given back every other batch, it can only be waiting for this one. So the two
 * threads take turns with the sites, in the same order in every run. */
static void claim_sites(void *context)
{
    mt_join *join = context;
    if (join->has_sites)
        return;
    for (int i = 1; i < BATCH_COUNT; i++)
        wait_for(&join->empty);
    post(&join->empty, BATCH_COUNT - 1);
    join->has_sites = true;
}

/* Samples count toward their calls even if they are not handed out. */
static MT_HOT_LOOP void attribute(mt_join *join, mt_batch *batch)
{
    size_t count = 0;
    join->has_sites = false;
    for (size_t i = 0; i < batch->count; i++) {
        mt_step *step = batch->steps[i];
        mt_attribution_step(join->attribution, step);
        batch->is_call[count] = step->event.type == MT_EVENT_CALL;
        batch->steps[count] = step;
        count += !(join->skips >> step->sort & 1);
    }
    batch->count = count;
}

/* Sees to it that the batches up to this one are prepared. */
static void prepare_through(mt_join *join, size_t number)
{
    while (join->preparer.prepare && join->prepared_batches <= number) {
        pthread_mutex_lock(&join->preparing);
        size_t next = join->prepared_batches;
        if (next <= number) {
            const mt_batch *batch = &join->batches[next % BATCH_COUNT];
            join->preparer.prepare(join->preparer.context, batch->steps, batch->count);
            join->prepared_batches++;
        }
        pthread_mutex_unlock(&join->preparing);
    }
}

static bool is_reader_ahead(mt_join *join)
{
    int waiting_batches = 0;
    sem_getvalue(&join->filled, &waiting_batches);
    return waiting_batches >= BATCH_COUNT / 4;
}

static void *read_batches(void *context)
{
    mt_join *join = context;
    for (size_t number = 0;; number++) {
        mt_batch *batch = &join->batches[number % BATCH_COUNT];
        poll_for(&join->empty);
        mt_window_fill(join->window, join->skips & ~MT_EVENTS(SAMPLE), batch);
        attribute(join, batch);
        if (is_reader_ahead(join))
            prepare_through(join, number);
        bool is_last = batch->is_last;
        sem_post(&join->filled);
        if (is_last)
            return NULL;
    }
}

/* False after the last. The reader gets its batches only when the first step is asked for. */
static MT_RARE bool take_batch(mt_join *join)
{
    if (join->current && join->current->is_last)
        return false;
    post(&join->empty, join->current ? 1 : BATCH_COUNT);
    poll_for(&join->filled);
    prepare_through(join, join->taken_batches);
    join->current = &join->batches[join->taken_batches++ % BATCH_COUNT];
    join->taken_steps = 0;
    join->step_count = join->current->count;
    if (join->process->progress)
        join->process->progress(join->process->progress_context, join->current->progress);
    return true;
}

mt_step *mt_join_next(mt_join *join)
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
    return batch->steps[join->taken_steps++];
}

mt_join *mt_join_open(mt_process *process, uint32_t skips, const mt_preparer *preparer,
                      mt_error *error)
{
    mt_window *window = mt_window_open(process, error);
    if (!window)
        return NULL;
    mt_join *join = mt_allocate(sizeof *join);
    join->process = process;
    join->window = window;
    join->attribution = mt_attribution_new(process, claim_sites, join);
    join->preparer = preparer ? *preparer : (mt_preparer){0};
    join->skips = skips;
    pthread_mutex_init(&join->preparing, NULL);
    sem_init(&join->empty, 0, 0);
    sem_init(&join->filled, 0, 0);
    int failure = pthread_create(&join->reader, NULL, read_batches, join);
    if (!failure)
        return join;
    mt_attribution_free(join->attribution);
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
    pthread_mutex_destroy(&join->preparing);
    sem_destroy(&join->empty);
    sem_destroy(&join->filled);
    bool ok = mt_window_close(join->window, error);
    mt_attribution_free(join->attribution);
    free(join);
    return ok;
}
