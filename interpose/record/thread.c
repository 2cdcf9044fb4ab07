#include "interpose/record/thread.h"

#include "interpose/attributes.h"
#include "interpose/trace_state.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Only these few bytes are thread-local: when the driver loads the library late, they come out of
 * the loader's small reserve. */
_Thread_local bool mt_thread_is_busy;
_Thread_local mt_thread *mt_this_thread;

static mt_threads_part *const self = &mt_this_trace.threads;
static pthread_key_t exit_key;
static bool has_exit_key;

static void retire(void *state)
{
    mt_thread *thread = state;
    mt_this_thread = NULL;
    if (thread->lane)
        mt_lane_release(thread->lane);
    pthread_mutex_lock(&self->lock);
    thread->next_free = self->free_list;
    self->free_list = thread;
    pthread_mutex_unlock(&self->lock);
}

MT_RARE static mt_thread *adopt(void)
{
    pthread_mutex_lock(&self->lock);
    has_exit_key = has_exit_key || pthread_key_create(&exit_key, retire) == 0;
    mt_thread *thread = self->free_list;
    if (thread) {
        self->free_list = thread->next_free;
        memset(thread, 0, offsetof(mt_thread, copy_count));
    } else if ((thread = calloc(1, sizeof *thread)) != NULL) {
        thread->next = self->all;
        self->all = thread;
    }
    if (thread) {
        thread->id = (uint64_t)syscall(SYS_gettid);
        thread->is_first = thread->id == (uint64_t)getpid();
        if (has_exit_key)
            pthread_setspecific(exit_key, thread);
    }
    pthread_mutex_unlock(&self->lock);
    return thread;
}

mt_thread *mt_thread_current(void)
{
    if (!mt_this_thread)
        mt_this_thread = adopt();
    return mt_this_thread;
}

void mt_thread_count_copies(mt_thread *thread, uint64_t count, uint64_t size_bytes)
{
    __atomic_store_n(&thread->copy_count, thread->copy_count + count, __ATOMIC_RELAXED);
    __atomic_store_n(&thread->copy_bytes, thread->copy_bytes + size_bytes, __ATOMIC_RELAXED);
}

void mt_threads_sum_copies(uint64_t *count, uint64_t *size_bytes)
{
    *count = 0;
    *size_bytes = 0;
    pthread_mutex_lock(&self->lock);
    for (const mt_thread *thread = self->all; thread; thread = thread->next) {
        *count += __atomic_load_n(&thread->copy_count, __ATOMIC_RELAXED);
        *size_bytes += __atomic_load_n(&thread->copy_bytes, __ATOMIC_RELAXED);
    }
    pthread_mutex_unlock(&self->lock);
}

void mt_thread_disown(void)
{
    if (has_exit_key)
        pthread_setspecific(exit_key, NULL);
    mt_this_thread = NULL;
}
