/* Runs work. An idle GPU runs it within the call; an occupied one gives it a time in the future,
 * and moves its bytes at the next wait. */
#include "tests/standin/driver/driver.h"

#include <pthread.h>

enum {
    QUEUED_WORK_NS = 1000,
    MAX_DEFERRED = 4096,
};

static _Atomic uint64_t busy_until_ns;
static atomic_size_t drops_left;
static _Thread_local size_t work_count;
static _Thread_local size_t wait_count;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static standin_work deferred[MAX_DEFERRED];
static atomic_size_t deferred_count;

static void move_bytes(const standin_work *work)
{
    size_t rows = work->rows ? work->rows : 1;
    for (size_t row = 0; work->dst && work->src && row < rows; row++)
        memmove((char *)work->dst + row * work->dst_pitch,
                (const char *)work->src + row * work->src_pitch, work->activity.value / rows);
}

static void defer(const standin_work *work)
{
    pthread_mutex_lock(&lock);
    if (deferred_count == MAX_DEFERRED)
        standin_abort("too much work in flight");
    deferred[deferred_count++] = *work;
    pthread_mutex_unlock(&lock);
}

bool standin_gpu_idle(void)
{
    uint64_t until_ns = atomic_load_explicit(&busy_until_ns, memory_order_relaxed);
    return until_ns == 0 || standin_now_ns() >= until_ns;
}

static void finish(void)
{
    while (!standin_gpu_idle())
        clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = 1000000}, NULL);
    if (atomic_load_explicit(&deferred_count, memory_order_relaxed) == 0)
        return;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < deferred_count; i++)
        move_bytes(&deferred[i]);
    deferred_count = 0;
    pthread_mutex_unlock(&lock);
}

static atomic_bool kernel_has_failed;

CUresult standin_wait(void)
{
    if (kernel_has_failed)
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    wait_count++;
    finish();
    return CUDA_SUCCESS;
}

CUresult standin_submit(CUstream stream, standin_work work, bool blocking)
{
    if (standin_capture(stream, &work))
        return CUDA_SUCCESS;
    work_count++;
    standin_activity *activity = &work.activity;
    activity->device = (uint32_t)standin_device_of(standin_context());
    activity->stream = standin_stream_id(stream);
    activity->correlation = standin_correlation();
    if (blocking || standin_gpu_idle()) {
        finish();
        activity->start_ns = standin_now_ns();
        move_bytes(&work);
        do
            activity->end_ns = standin_now_ns();
        while (activity->end_ns == activity->start_ns);
    } else {
        activity->start_ns = atomic_fetch_add(&busy_until_ns, QUEUED_WORK_NS);
        activity->end_ns = activity->start_ns + QUEUED_WORK_NS;
        defer(&work);
    }
    if (atomic_load_explicit(&drops_left, memory_order_relaxed)) {
        drops_left--;
        activity->dropped = true;
    }
    standin_record(activity);
    return CUDA_SUCCESS;
}

static void occupy_gpu(uint64_t duration_ms)
{
    busy_until_ns = standin_now_ns() + duration_ms * 1000000;
}

static void drop_records(size_t count)
{
    drops_left = count;
}

static void fail_kernel(void)
{
    kernel_has_failed = true;
}

static size_t get_work_count(void)
{
    return work_count;
}

static size_t get_wait_count(void)
{
    return wait_count;
}

const standin_controls *standin_get_controls(void)
{
    static const standin_controls controls = {
        occupy_gpu,     standin_cpu_touch, standin_thrash, drop_records,
        get_work_count, get_wait_count,    fail_kernel,
    };
    return &controls;
}
