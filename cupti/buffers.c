#include "cupti/buffers.h"

#include "cupti/activity.h"
#include "interpose/clock.h"
#include "interpose/process/process.h"
#include "interpose/record/recorder.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Enough for the copies and kernels that a program leaves in flight when it returns from main, and
 * short enough that a kernel which never ends only delays the exit. */
#define DRAIN_PATIENCE_NS (2 * MT_SECONDS)
#define DRAIN_PAUSE_NS (500 * MT_US)

enum {
    /* CUPTI keeps a buffer for each thread, so a small one keeps memory low. */
    SMALL_BYTES = 128 * 1024,
    /* Each buffer that fills wakes CUPTI's thread, which holds the program's up: 3% of a loop of
     * small copies. So a few of those that come back full are replaced by large ones. */
    LARGE_BYTES = 1024 * 1024,
    MAX_LARGE_BUFFERS = 8,
    /* Ready before the first copy, whose gap would otherwise hold their page faults. */
    FIRST_BUFFERS = 4,
    MAX_SPARE_BUFFERS = 32,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    uint8_t *buffer;
    size_t size_bytes;
} spares[MAX_SPARE_BUFFERS];
static size_t spare_count;
static size_t large_count; /* atomic, as are the next three; of those ever made */
static size_t lent_count;
static bool saw_work;
static bool gpu_has_failed;

static void keep(uint8_t *buffer, size_t size_bytes)
{
    if (!buffer)
        return;
    explicit_bzero(buffer, size_bytes);
    pthread_mutex_lock(&lock);
    bool has_room = spare_count < MAX_SPARE_BUFFERS;
    if (has_room) {
        spares[spare_count].buffer = buffer;
        spares[spare_count++].size_bytes = size_bytes;
    }
    pthread_mutex_unlock(&lock);
    if (!has_room)
        free(buffer);
}

static void recycle(uint8_t *buffer, size_t size_bytes, size_t used_bytes)
{
    bool was_too_small = size_bytes == SMALL_BYTES && used_bytes > size_bytes - size_bytes / 8;
    if (was_too_small &&
        __atomic_fetch_add(&large_count, 1, __ATOMIC_RELAXED) < MAX_LARGE_BUFFERS) {
        free(buffer);
        keep(malloc(LARGE_BYTES), LARGE_BYTES);
    } else {
        keep(buffer, size_bytes);
    }
}

static void CUPTIAPI lend(uint8_t **buffer, size_t *size_bytes, size_t *max_records)
{
    int saved_errno = errno;
    pthread_mutex_lock(&lock);
    *size_bytes = spare_count ? spares[spare_count - 1].size_bytes : SMALL_BYTES;
    *buffer = spare_count ? spares[--spare_count].buffer : NULL;
    pthread_mutex_unlock(&lock);
    if (!*buffer)
        *buffer = calloc(1, SMALL_BYTES);
    if (*buffer)
        __atomic_fetch_add(&lent_count, 1, __ATOMIC_RELAXED);
    else
        *size_bytes = 0;
    *max_records = 0;
    errno = saved_errno;
}

static void record_all(mt_thread *thread, uint8_t *buffer, size_t used_bytes)
{
    mt_clock_map clock_map = mt_clock_map_now();
    bool any_work = false;
    CUpti_Activity *record = NULL;
    while (mt_cupti.ActivityGetNextRecord(buffer, used_bytes, &record) == CUPTI_SUCCESS) {
        mt_event event;
        if (!mt_activity_translate(record, &clock_map, &event))
            continue;
        mt_record(thread, &event);
        any_work = any_work || event.type == MT_EVENT_OP;
        /* A graph's copies have no call that would count them. */
        if (event.type == MT_EVENT_OP && event.op.kind == MT_OP_COPY &&
            event.op.flags & MT_OP_GRAPH)
            mt_thread_count_copies(thread, 1, event.op.bytes);
    }
    if (any_work)
        __atomic_store_n(&saw_work, true, __ATOMIC_RELAXED);
}

static void count_dropped(CUcontext context, uint32_t stream)
{
    mt_writer *writer = mt_recorder_writer();
    size_t dropped = 0;
    if (writer && mt_cupti.ActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS)
        mt_writer_count_lost(writer, dropped);
}

static void CUPTIAPI take_back(CUcontext context, uint32_t stream, uint8_t *buffer,
                               size_t size_bytes, size_t used_bytes)
{
    if (!buffer || mt_process_inherited_cuda())
        return;
    int saved_errno = errno;
    bool was_busy = mt_thread_is_busy;
    mt_thread_is_busy = true;
    mt_thread *thread = mt_recorder_writer() ? mt_thread_current() : NULL;
    if (thread && used_bytes)
        record_all(thread, buffer, used_bytes);
    count_dropped(context, stream);
    recycle(buffer, size_bytes, used_bytes);
    __atomic_fetch_sub(&lent_count, 1, __ATOMIC_RELEASE);
    mt_thread_is_busy = was_busy;
    errno = saved_errno;
}

/* CUPTI would otherwise clear each buffer inside the program's call. */
static void promise_zeroed_buffers(uint8_t zeroed)
{
    size_t size_bytes = sizeof zeroed;
    mt_cupti.ActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size_bytes,
                                  &zeroed);
}

/* CUPTI's own buffers on the GPU hold 100,000 records each. By default it sets up three with every
 * context, which is half of what tracing adds to a program's start. It adds more as it needs them.
 */
static void start_with_one_device_buffer(void)
{
    size_t count = 1;
    size_t size_bytes = sizeof count;
    mt_cupti.ActivitySetAttribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_PRE_ALLOCATE_VALUE, &size_bytes,
                                  &count);
}

CUptiResult mt_buffers_register(void)
{
    for (int i = 0; i < FIRST_BUFFERS; i++)
        keep(malloc(SMALL_BYTES), SMALL_BYTES);
    promise_zeroed_buffers(true);
    start_with_one_device_buffer();
    return mt_cupti.ActivityRegisterCallbacks(lend, take_back);
}

void mt_buffers_release(void)
{
    promise_zeroed_buffers(false);
}

void mt_buffers_flush(void)
{
    mt_cupti.ActivityFlushAll(0);
}

void mt_buffers_note_gpu_failure(bool has_failed)
{
    __atomic_store_n(&gpu_has_failed, has_failed, __ATOMIC_RELAXED);
}

/* Waiting for the buffers, and not for the GPU, means that no thread is left blocked in the driver
 * when the time is up. */
bool mt_buffers_drain(void)
{
    bool has_failed = __atomic_load_n(&gpu_has_failed, __ATOMIC_RELAXED);
    uint64_t deadline_ns = mt_now_ns() + DRAIN_PATIENCE_NS;
    while (!has_failed && mt_now_ns() < deadline_ns) {
        mt_buffers_flush();
        if (__atomic_load_n(&lent_count, __ATOMIC_ACQUIRE) == 0)
            break;
        struct timespec pause = mt_timespec(DRAIN_PAUSE_NS);
        nanosleep(&pause, NULL);
    }
    mt_cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    count_dropped(NULL, 0);
    /* If the first kernel failed, the lack of records is no fault of CUPTI's. */
    return has_failed || __atomic_load_n(&saw_work, __ATOMIC_RELAXED);
}
