#include "trace/retention.h"

#include "trace/checkpoint.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* One removal takes a sixteenth of the file, up to 32 MiB: enough to make the checkpoint's own
     * cost small, and little enough for a reader to hold two of them. */
    STEP_SHARE = 16,
    MAX_STEP_CHUNKS = 512,
    MIN_CHECKPOINT_CHUNKS = 2,
};

struct mt_retention {
    mt_extents *file;
    mt_file_header *header;
    size_t slot_count;
    size_t step_chunks;
    bool started;
    bool cancelled; /* atomic */
    pthread_t thread;

    pthread_mutex_t lock; /* guards `file` and what follows */
    pthread_cond_t changed;
    uint32_t *free_slots;
    size_t free_count;
    size_t checkpoint_chunks;
    size_t takes_since_survey;
    bool starving; /* a writer waits */
    bool failed;
    mt_error failure;
};

mt_retention *mt_retention_new(mt_extents *file)
{
    mt_retention *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->file = file;
    self->checkpoint_chunks = MIN_CHECKPOINT_CHUNKS;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    return self;
}

void mt_retention_begin(mt_retention *self, mt_file_header *header)
{
    const mt_extents *file = self->file;
    self->header = header;
    /* Indexes have 32 bits; a limit above those 256 TiB is none. */
    if (file->limit_blocks >= MT_MIN_RETENTION_BYTES / MT_CHUNK_BYTES &&
        file->limit_blocks <= UINT32_MAX) {
        self->slot_count = file->limit_blocks - 1;
        size_t share = file->limit_blocks / STEP_SHARE;
        self->step_chunks = share < MAX_STEP_CHUNKS ? share : MAX_STEP_CHUNKS;
        header->limit_bytes = file->limit_blocks * MT_CHUNK_BYTES;
    }
}

static size_t available(const mt_retention *self)
{
    return self->free_count + (self->file->limit_blocks - self->file->taken_blocks);
}

/* The next checkpoint is written while the last one stands, and may have grown by a step's
 * allocations. */
static size_t reserve(const mt_retention *self)
{
    return self->checkpoint_chunks + self->step_chunks + 1;
}

static mt_chunk_header *extend(mt_retention *self, mt_error *error)
{
    mt_chunk_header *chunk = mt_extents_take(self->file, error);
    if (chunk)
        __atomic_store_n(&self->header->chunk_count, self->file->taken_blocks - 1,
                         __ATOMIC_RELEASE);
    return chunk;
}

static bool take_for_checkpoint(void *context, uint32_t *index)
{
    mt_retention *self = context;
    mt_error ignored;
    pthread_mutex_lock(&self->lock);
    mt_chunk_header *chunk = self->free_count ? NULL : extend(self, &ignored);
    bool ok = chunk || self->free_count;
    if (chunk) {
        *index = (uint32_t)(self->header->chunk_count - 1);
        munmap(chunk, MT_CHUNK_BYTES);
    } else if (ok) {
        *index = self->free_slots[--self->free_count];
    }
    pthread_mutex_unlock(&self->lock);
    return ok;
}

static void give(void *context, uint32_t index)
{
    mt_retention *self = context;
    pthread_mutex_lock(&self->lock);
    self->free_slots[self->free_count++] = index;
    pthread_mutex_unlock(&self->lock);
}

static void fail(mt_retention *self, const char *reason)
{
    mt_fail(&self->failure, "%s reached its size limit, and %s", self->file->path, reason);
    self->failed = true;
}

/* How many chunks to remove now. Half of the recent detail always stays, and a file too crowded
 * for whole steps is left alone until a writer needs it. */
static size_t chunks_to_remove(const mt_retention *self, size_t removable)
{
    if (available(self) > reserve(self) + self->step_chunks)
        return 0;
    if (removable >= 2 * self->step_chunks)
        return self->step_chunks;
    return self->starving ? (removable + 1) / 2 : 0;
}

/* Called with the lock, which it drops while it works. True if there may be more to do. */
static bool work(mt_retention *self, mt_checkpointer *checkpointer)
{
    bool was_starving = self->starving;
    self->takes_since_survey = 0;
    pthread_mutex_unlock(&self->lock);
    size_t removable = mt_checkpointer_survey(checkpointer);
    pthread_mutex_lock(&self->lock);
    size_t count = chunks_to_remove(self, removable);
    if (count == 0) {
        if (was_starving && self->starving && available(self) <= reserve(self))
            fail(self, "what it must keep leaves no room for more");
        return false;
    }
    pthread_mutex_unlock(&self->lock);
    mt_error error;
    bool ok = mt_checkpointer_remove(checkpointer, count, &error);
    pthread_mutex_lock(&self->lock);
    self->checkpoint_chunks = mt_checkpointer_size(checkpointer);
    if (!ok)
        fail(self, error.text);
    return ok;
}

static bool is_cancelled(const mt_retention *self)
{
    return __atomic_load_n(&self->cancelled, __ATOMIC_RELAXED);
}

static bool is_wanted(const mt_retention *self)
{
    return self->takes_since_survey >= self->step_chunks ||
           (self->takes_since_survey && available(self) <= reserve(self) + self->step_chunks) ||
           (self->starving && available(self) <= reserve(self));
}

static void *run(void *context)
{
    mt_retention *self = context;
    pthread_setname_np(pthread_self(), "memtrace-limit");
    mt_chunk_pool pool = {self, take_for_checkpoint, give, &self->cancelled};
    pthread_mutex_lock(&self->lock);
    int fd = mt_extents_open(self->file);
    mt_checkpointer *checkpointer =
        fd < 0 ? NULL : mt_checkpointer_new(fd, self->header, self->slot_count, &pool);
    mt_extents_release(self->file, fd);
    if (!checkpointer)
        fail(self, "it could not be mapped to remove old records");
    for (bool more = true; !self->failed && !is_cancelled(self);) {
        if (more || is_wanted(self)) {
            more = work(self, checkpointer);
            pthread_cond_broadcast(&self->changed);
        } else {
            pthread_cond_wait(&self->changed, &self->lock);
        }
    }
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    mt_checkpointer_free(checkpointer);
    return NULL;
}

/* The program's signals must not be delivered to a thread it does not know. */
static void start(mt_retention *self)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    self->free_slots = calloc(self->slot_count, sizeof *self->free_slots);
    self->started = self->free_slots && pthread_create(&self->thread, NULL, run, self) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!self->started)
        fail(self, "no thread could be started to remove old records");
}

static mt_chunk_header *reuse(mt_retention *self, mt_error *error)
{
    off_t offset = ((off_t)self->free_slots[self->free_count - 1] + 1) * MT_CHUNK_BYTES;
    int fd = mt_extents_open(self->file);
    void *chunk = fd < 0
                      ? MAP_FAILED
                      : mmap(NULL, MT_CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
    if (chunk == MAP_FAILED)
        mt_fail(error, "cannot reuse space in %s: %s", self->file->path, strerror(errno));
    mt_extents_release(self->file, fd);
    if (chunk == MAP_FAILED)
        return NULL;
    madvise(chunk, MT_CHUNK_BYTES, MADV_DONTFORK);
    self->free_count--;
    return chunk;
}

static mt_chunk_header *take_locked(mt_retention *self, mt_error *error)
{
    if (!self->started && !self->failed && self->file->taken_blocks > self->slot_count / 2)
        start(self);
    while (self->started && !self->failed && available(self) <= reserve(self)) {
        self->starving = true;
        pthread_cond_broadcast(&self->changed);
        pthread_cond_wait(&self->changed, &self->lock);
    }
    self->starving = false;
    if (self->failed && available(self) == 0) {
        *error = self->failure;
        errno = EFBIG;
        return NULL;
    }
    mt_chunk_header *chunk = self->free_count ? reuse(self, error) : extend(self, error);
    self->takes_since_survey++;
    if (is_wanted(self))
        pthread_cond_broadcast(&self->changed);
    return chunk;
}

mt_chunk_header *mt_retention_take(mt_retention *self, mt_error *error)
{
    if (!self->slot_count)
        return extend(self, error);
    /* A thread cancelled here would keep the locks. */
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&self->lock);
    mt_chunk_header *chunk = take_locked(self, error);
    pthread_mutex_unlock(&self->lock);
    pthread_setcancelstate(cancel_state, NULL);
    return chunk;
}

void mt_retention_stop(mt_retention *self)
{
    if (!self->started)
        return;
    pthread_mutex_lock(&self->lock);
    __atomic_store_n(&self->cancelled, true, __ATOMIC_RELAXED);
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    self->started = false;
}

void mt_retention_free(mt_retention *self)
{
    if (!self)
        return;
    mt_retention_stop(self);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self->free_slots);
    free(self);
}
