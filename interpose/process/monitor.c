#include "interpose/process/monitor.h"

#include "interpose/clock.h"
#include "interpose/message.h"
#include "interpose/process/windows.h"
#include "interpose/record/coverage.h"
#include "interpose/record/recorder.h"
#include "interpose/settings.h"
#include "interpose/stacks/sampler.h"
#include "interpose/system.h"

#include <pthread.h>
#include <string.h>

/* A buffer with unfinished work comes back only at the next flush, so a kill loses the GPU times of
 * up to twice this. */
#define FLUSH_INTERVAL_NS (50 * MT_MS)
#define NEVER UINT64_MAX

static pthread_mutex_t lock;
static pthread_cond_t wake;
static bool woken;
static mt_activity activity;   /* every member is atomic */
static uint64_t wake_at_calls; /* atomic */
static bool times_other_calls; /* atomic */

void mt_monitor_note_uncounted_work(void)
{
    __atomic_store_n(&activity.has_uncounted_work, true, __ATOMIC_RELAXED);
}

void mt_monitor_count_new_kernel(void)
{
    __atomic_add_fetch(&activity.new_kernels, 1, __ATOMIC_RELAXED);
}

void mt_monitor_add_other_call(uint64_t duration_ns)
{
    if (__atomic_load_n(&times_other_calls, __ATOMIC_RELAXED))
        __atomic_add_fetch(&activity.other_calls_ns, duration_ns, __ATOMIC_RELAXED);
}

void mt_monitor_count_timed_call(bool is_launch)
{
    if (is_launch)
        __atomic_add_fetch(&activity.launches, 1, __ATOMIC_RELAXED);
    if (__atomic_add_fetch(&activity.timed_calls, 1, __ATOMIC_RELAXED) !=
        __atomic_load_n(&wake_at_calls, __ATOMIC_RELAXED))
        return;
    pthread_mutex_lock(&lock);
    woken = true;
    pthread_cond_signal(&wake);
    pthread_mutex_unlock(&lock);
}

static void sleep_until(uint64_t time_ns)
{
    struct timespec deadline = mt_timespec(time_ns);
    pthread_mutex_lock(&lock);
    while (!woken && pthread_cond_timedwait(&wake, &lock, &deadline) == 0)
        continue;
    woken = false;
    pthread_mutex_unlock(&lock);
}

/* Each of the next two returns when it has more to do. */
static uint64_t keep_timer(uint64_t now_ns)
{
    const mt_settings *settings = mt_setting();
    uint64_t on_ns = mt_recorder_start_ns() + settings->delay_ns;
    uint64_t off_ns = settings->duration_ns ? on_ns + settings->duration_ns : NEVER;
    mt_coverage_hold(MT_HOLD_TIMER, now_ns < on_ns || now_ns >= off_ns);
    return now_ns < on_ns ? on_ns : now_ns < off_ns ? off_ns : NEVER;
}

static uint64_t keep_windows(mt_windows *windows, uint64_t now_ns)
{
    uint64_t state = mt_coverage_state();
    if (!mt_setting()->light || !(state & MT_SEES_GPU))
        return NEVER;
    mt_activity seen = {__atomic_load_n(&activity.timed_calls, __ATOMIC_RELAXED),
                        __atomic_load_n(&activity.launches, __ATOMIC_RELAXED),
                        __atomic_load_n(&activity.new_kernels, __ATOMIC_RELAXED),
                        __atomic_load_n(&activity.other_calls_ns, __ATOMIC_RELAXED),
                        state & MT_SEES_PAGING ||
                            __atomic_load_n(&activity.has_uncounted_work, __ATOMIC_RELAXED)};
    bool was_open = mt_windows_are_open(windows);
    mt_windows_advance(windows, &seen, now_ns);
    __atomic_store_n(&wake_at_calls, windows->mark.timed_calls + MT_CALLS_PER_WINDOW,
                     __ATOMIC_RELAXED);
    __atomic_store_n(&times_other_calls, windows->stage <= MT_WINDOWS_RESTING, __ATOMIC_RELAXED);
    if (mt_windows_are_open(windows) != was_open) {
        mt_coverage_hold(MT_HOLD_SAMPLING, was_open);
        if (!was_open)
            mt_windows_note_opening(windows, mt_now_ns() - now_ns);
    }
    return windows->due_ns;
}

static uint64_t earlier(uint64_t a_ns, uint64_t b_ns)
{
    return a_ns < b_ns ? a_ns : b_ns;
}

static void *run(void *unused)
{
    (void)unused;
    mt_thread_is_busy = true;
    pthread_setname_np(pthread_self(), "memtrace");
    mt_windows windows = {0};
    uint64_t flush_ns = mt_now_ns() + FLUSH_INTERVAL_NS;
    for (mt_writer *writer = NULL; (writer = mt_recorder_writer()) != NULL;) {
        uint64_t now_ns = mt_now_ns();
        if (now_ns >= flush_ns) {
            flush_ns = now_ns + FLUSH_INTERVAL_NS;
            mt_writer_mark_alive(writer, now_ns);
            mt_coverage_flush();
        }
        uint64_t timer_ns = keep_timer(now_ns);
        uint64_t window_ns = keep_windows(&windows, now_ns);
        uint64_t sample_ns = mt_sampler_run(mt_now_ns());
        sleep_until(earlier(earlier(flush_ns, timer_ns), earlier(window_ns, sample_ns)));
    }
    return NULL;
}

void mt_monitor_start(void)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&wake, &monotonic);
    pthread_mutex_init(&lock, NULL);
    activity = (mt_activity){0};
    wake_at_calls = MT_CALLS_PER_WINDOW;
    mt_coverage_hold(MT_HOLD_PROFILER_API, mt_setting()->profiler_api);
    keep_timer(mt_now_ns());
    mt_sampler_start();

    pthread_t thread;
    int failure = mt_start_thread(&thread, run);
    if (failure)
        mt_warn("cannot start a thread (%s), so a kill will lose GPU times, and light mode, "
                "MEMTRACE_DELAY and MEMTRACE_DURATION will not switch.",
                strerror(failure));
    else
        pthread_detach(thread);
}
