#include "report/load/join.h"

#include "report/load/window.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

/* Decoding and joining take about as long as the analysis, so they run on a thread of their own. */
enum {
    BATCH_STEPS = 4096,
    BATCH_COUNT = 4,
    PREFETCH_STEPS = 8,
};

typedef struct {
    size_t count; /* the last batch is the first that is not full */
    double progress;
    mt_step *steps[BATCH_STEPS];
} batch;

typedef struct {
    const mt_place *place;
    uint64_t bytes;
    uint64_t kind;
} allocation;

struct mt_join {
    mt_process *process;
    mt_window *window;
    uint32_t skips;
    pthread_t reader;
    sem_t empty;
    sem_t filled;
    batch batches[BATCH_COUNT];
    const batch *current;
    size_t taken_batches;
    size_t taken_steps;
    mt_map allocations; /* address -> allocation */
};

/* The other thread had it last. */
static inline void prefetch(const mt_step *step)
{
    enum {
        CACHE_LINE_BYTES = 64
    };
#pragma GCC unroll 16
    for (size_t at = 0; at < sizeof *step; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)step + at, 1);
}

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR) {
    }
}

static void *read_batches(void *context)
{
    mt_join *join = context;
    mt_window *window = join->window;
    uint32_t skips = join->skips;
    for (size_t number = 0, count = BATCH_STEPS; count == BATCH_STEPS; number++) {
        batch *next = &join->batches[number % BATCH_COUNT];
        wait_for(&join->empty);
        for (size_t i = 0; i < next->count; i++) {
            if (i + PREFETCH_STEPS < next->count)
                prefetch(next->steps[i + PREFETCH_STEPS]);
            mt_window_release(window, next->steps[i]);
        }
        count = 0;
        for (mt_step *step = NULL; count < BATCH_STEPS && (step = mt_window_next(window));) {
            if (skips >> mt_step_sort(step) & 1)
                mt_window_release(window, step);
            else
                next->steps[count++] = step;
        }
        next->count = count;
        next->progress = mt_window_progress(window);
        sem_post(&join->filled);
    }
    return NULL;
}

static void follow_allocation(mt_join *join, mt_step *step)
{
    mt_call *call = &step->event.call;
    if (call->result != 0)
        return;
    if (call->call_class == MT_CALL_ALLOC) {
        allocation *live = mt_map_obtain(&join->allocations, call->dst, sizeof *live);
        *live = (allocation){step->place, call->bytes, call->dst_kind};
    } else if (call->call_class == MT_CALL_FREE) {
        allocation *live = mt_map_remove(&join->allocations, call->dst);
        if (live) {
            step->owner = live->place;
            call->bytes = live->bytes;
            call->dst_kind = live->kind;
        }
        free(live);
    }
}

static void take_batch(mt_join *join)
{
    if (join->current)
        sem_post(&join->empty);
    wait_for(&join->filled);
    join->current = &join->batches[join->taken_batches++ % BATCH_COUNT];
    join->taken_steps = 0;
    if (join->process->progress)
        join->process->progress(join->process->progress_context, join->current->progress);
}

mt_step *mt_join_next(mt_join *join)
{
    if (!join->current || join->taken_steps == BATCH_STEPS)
        take_batch(join);
    if (join->taken_steps == join->current->count)
        return NULL;
    if (join->taken_steps + PREFETCH_STEPS < join->current->count)
        prefetch(join->current->steps[join->taken_steps + PREFETCH_STEPS]);
    mt_step *step = join->current->steps[join->taken_steps++];
    mt_step *call = step->event.type == MT_EVENT_CALL ? step : step->call;
    if (call && !call->place) {
        call->place = call->owner =
            mt_process_place(join->process, call->event.call.stack, call->event.call.api);
        follow_allocation(join, call);
    }
    return step;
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
    free(join);
    return ok;
}
