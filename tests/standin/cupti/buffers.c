/* Activity buffers: asked of the client on the thread that needs one, and handed back by a worker
 * thread when full, or by whichever thread flushes. */
#include "tests/standin/cupti/internal.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>

enum {
    MAX_FULL = 256,
    /* A GPU cannot outrun the worker, and neither may the stand-in, which is far faster. */
    BACKLOG_BUFFERS = 2,
};

typedef struct {
    uint8_t *records;
    size_t size_bytes;
    size_t used_bytes;
    uint64_t done_ns; /* when the last of its work ends */
} lent_buffer;

static _Atomic CUpti_BuffersCallbackRequestFunc request;
static _Atomic CUpti_BuffersCallbackCompleteFunc complete;
static atomic_size_t dropped_count;
static sem_t filled;

static pthread_mutex_t delivery_lock = PTHREAD_MUTEX_INITIALIZER; /* taken before `lock` */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static lent_buffer filling;
static lent_buffer full[MAX_FULL];
static size_t full_count;

typedef enum {
    FULL_ONLY,
    FINISHED,
    FORCED
} delivery;

static bool take(delivery how, lent_buffer *taken)
{
    pthread_mutex_lock(&lock);
    lent_buffer *next = full_count ? full : &filling;
    bool ready = next->records && (full_count || how != FULL_ONLY) &&
                 (how == FORCED || next->done_ns <= standin_now_ns());
    *taken = *next;
    if (ready && full_count)
        memmove(full, full + 1, --full_count * sizeof *full);
    else if (ready)
        filling = (lent_buffer){0};
    pthread_mutex_unlock(&lock);
    return ready;
}

static void deliver(delivery how)
{
    pthread_mutex_lock(&delivery_lock);
    /* Bounded, since other threads go on filling buffers. */
    lent_buffer taken;
    for (size_t i = 0; i <= MAX_FULL && take(how, &taken); i++) {
        uint64_t now_ns = standin_cupti_time_ns(standin_now_ns());
        CUpti_Activity *record = NULL;
        while (how == FORCED && cuptiActivityGetNextRecord(taken.records, taken.used_bytes,
                                                           &record) == CUPTI_SUCCESS)
            standin_record_cut_short(record, now_ns);
        complete(NULL, 0, taken.records, taken.size_bytes, taken.used_bytes);
        if (taken.used_bytes + STANDIN_MAX_RECORD_BYTES <= taken.size_bytes)
            break;
    }
    pthread_mutex_unlock(&delivery_lock);
}

static void *work(void *unused)
{
    while (sem_wait(&filled) == 0)
        deliver(FULL_ONLY);
    return unused;
}

static void start_worker(void)
{
    sigset_t all;
    sigset_t before;
    pthread_t worker;
    sem_init(&filled, 0, 0);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&worker, NULL, work, NULL) != 0)
        standin_abort("cannot start CUPTI's worker");
    pthread_detach(worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void standin_buffer_drop(void)
{
    dropped_count++;
}

void standin_buffer_append(const standin_activity *activity)
{
    size_t bytes = standin_record_bytes(activity->kind);
    standin_activity asking = {CUPTI_ACTIVITY_KIND_OVERHEAD,
                               .detail = CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST};
    pthread_mutex_lock(&lock);
    if (filling.records && filling.used_bytes + STANDIN_MAX_RECORD_BYTES > filling.size_bytes &&
        full_count < MAX_FULL) {
        full[full_count++] = filling;
        filling = (lent_buffer){0};
        sem_post(&filled);
    }
    if (!filling.records && request) {
        size_t max_records = 0;
        asking.start_ns = standin_now_ns();
        request(&filling.records, &filling.size_bytes, &max_records);
        asking.end_ns = standin_now_ns();
        if ((uintptr_t)filling.records % 8)
            standin_abort("an activity buffer must be aligned to 8 bytes");
    }
    bool stored = filling.records && filling.used_bytes + bytes <= filling.size_bytes;
    if (stored) {
        standin_record_write(activity, filling.records + filling.used_bytes);
        filling.used_bytes += bytes;
        if (activity->end_ns > filling.done_ns)
            filling.done_ns = activity->end_ns;
    }
    bool behind = full_count >= BACKLOG_BUFFERS;
    pthread_mutex_unlock(&lock);
    if (!stored)
        standin_buffer_drop();
    else if (asking.start_ns && activity->kind != CUPTI_ACTIVITY_KIND_OVERHEAD)
        standin_cupti_record(&asking);
    if (behind) {
        pthread_mutex_lock(&delivery_lock);
        pthread_mutex_unlock(&delivery_lock);
        sched_yield();
    }
}

STANDIN_EXPORT CUptiResult
cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                               CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CUptiResult result = standin_cupti_start();
    if (result == CUPTI_SUCCESS) {
        pthread_once(&once, start_worker);
        /* A buffer that is out goes to the new client, whoever allocated it. */
        complete = funcBufferCompleted;
        request = funcBufferRequested;
    }
    return result;
}

STANDIN_EXPORT CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    CUptiResult result = standin_cupti_start();
    deliver(flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED ? FORCED : FINISHED);
    return result;
}

STANDIN_EXPORT CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                                      CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + standin_record_bytes((*record)->kind) : buffer;
    if (next >= buffer + validBufferSizeBytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

STANDIN_EXPORT CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId,
                                                             size_t *dropped)
{
    (void)context;
    (void)streamId;
    *dropped = atomic_exchange(&dropped_count, 0);
    return standin_cupti_start();
}
