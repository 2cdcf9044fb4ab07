#include "interpose/boost/workers.h"

#include "interpose/boost/clock.h"
#include "interpose/boost/cpus.h"
#include "interpose/boost/stream_copy.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

static boost_queue queues[BOOST_RINGS];
static unsigned thread_count;
static unsigned worker_count;

typedef struct {
    atomic_bool awake;
    sem_t bell;
} worker;

static worker workers[BOOST_MAX_THREADS - 1];

boost_queue *boost_queue_of(size_t ring)
{
    return &queues[ring];
}

void boost_pause(void)
{
#ifdef __x86_64__
    for (int i = 0; i < 8; i++)
        __builtin_ia32_pause();
#endif
}

static void move(const boost_queue *queue, uint64_t chunk)
{
    const boost_copy *copy = &queue->copy;
    char *slot = queue->slots + chunk % BOOST_SLOTS * BOOST_CHUNK_BYTES;
    size_t at = (chunk - queue->first) * BOOST_CHUNK_BYTES;
    size_t end = MIN(at + BOOST_CHUNK_BYTES, copy->bytes);
    size_t slot_bytes = end - at;
    while (at < end) {
        size_t column = at % copy->width, bytes = MIN(copy->width - column, end - at);
        char *host = copy->host + at / copy->width * copy->host_pitch + column;
        if (copy->upload)
            boost_stream_copy(slot, host, bytes);
        else if (copy->route == BOOST_BY_CACHED_RING)
            memcpy(host, slot, bytes);
        else
            boost_stream_copy(host, slot, bytes);
        slot += bytes;
        at += bytes;
    }
    if (copy->route == BOOST_BY_FLUSHED_RING)
        boost_flush(slot - slot_bytes, slot_bytes);
    boost_stream_fence();
}

/* While there is plenty for everyone, a thread takes two chunks, and so reads longer runs. */
bool boost_move_chunk(boost_queue *queue)
{
    uint64_t chunk = queue->taken, end;
    do {
        uint64_t offered = queue->offered;
        if (chunk >= offered)
            return false;
        end = chunk + (offered - chunk > (uint64_t)2 * BOOST_LINK_THREADS ? 2 : 1);
    } while (!atomic_compare_exchange_weak(&queue->taken, &chunk, end));
    for (; chunk < end; chunk++) {
        move(queue, chunk);
        atomic_store_explicit(&queue->done[chunk % BOOST_SLOTS], chunk + 1, memory_order_release);
    }
    return true;
}

uint64_t boost_done_until(const boost_queue *queue, uint64_t chunk)
{
    while (queue->done[chunk % BOOST_SLOTS] == chunk + 1)
        chunk++;
    return chunk;
}

/* Returns when it last had work. */
static uint64_t work_until_idle(uint64_t spin_ns)
{
    uint64_t busy_ns = boost_now_ns();
    while (boost_now_ns() - busy_ns < spin_ns) {
        bool moved = false;
        for (size_t i = 0; i < BOOST_RINGS; i++)
            moved |= boost_move_chunk(&queues[i]);
        if (moved) {
            busy_ns = boost_now_ns();
        } else {
            boost_pause();
            sched_yield();
        }
    }
    return busy_ns;
}

static void *work(void *argument)
{
    worker *self = argument;
    pthread_setname_np(pthread_self(), "memtrace-boost");
    for (uint64_t busy_ns = 0;;) {
        if (sem_wait(&self->bell) != 0)
            continue;
        bool is_burst = boost_now_ns() - busy_ns < BOOST_BURST_SPIN_NS;
        busy_ns = work_until_idle(is_burst ? BOOST_BURST_SPIN_NS : BOOST_SPIN_NS);
        self->awake = false;
    }
    return NULL;
}

/* Signals for the process go to the program's threads. Faults stay open, because a program may
 * handle those on its own memory, as some garbage collectors do. */
static void start_workers(void)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    for (; worker_count + 1 < boost_thread_count(); worker_count++) {
        pthread_t thread;
        sem_init(&workers[worker_count].bell, 0, 0);
        if (pthread_create(&thread, NULL, work, &workers[worker_count]) != 0)
            break;
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void count_threads(void)
{
    int saved_errno = errno;
    unsigned cpus = boost_usable_cpus();
    errno = saved_errno;
    thread_count = MIN(cpus, BOOST_MAX_THREADS);
}

unsigned boost_thread_count(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, count_threads);
    return thread_count;
}

void boost_wake_workers(const boost_queue *queue)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_workers);
    size_t worth = queue->copy.bytes / BOOST_CHUNK_BYTES / BOOST_CHUNKS_PER_WORKER;
    size_t most = queue->copy.untouched ? worker_count : MIN(worker_count, BOOST_LINK_THREADS - 1);
    for (worker *each = workers; each < workers + MIN(worth, most); each++)
        if (!each->awake && !atomic_exchange(&each->awake, true))
            sem_post(&each->bell);
}
