#include "interpose/process/monitor.h"

#include "interpose/clock.h"
#include "interpose/message.h"
#include "interpose/record/coverage.h"
#include "interpose/record/recorder.h"
#include "interpose/settings.h"
#include "interpose/stacks/sampler.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>

/* A buffer with unfinished work comes back only at the next flush, so a kill loses the GPU times of
 * up to twice this. */
#define FLUSH_INTERVAL_NS (50 * MT_MS)
/* Long enough to time all of a short program; counted from its first GPU work. */
#define OPENING_WINDOW_NS (2 * MT_SECONDS)
/* Later windows take 2% of the time. */
#define WINDOW_NS (10 * MT_MS)
#define GAP_PER_WINDOW 49
#define NEVER UINT64_MAX

enum {
    /* Timing costs about 1.5 us a call, so a window that closes after this many costs 3 ms. */
    CALLS_PER_WINDOW = 2000
};

static pthread_mutex_t lock;
static pthread_cond_t wake;
static bool woken;
static uint64_t timed_calls; /* atomic; in this window */

typedef struct {
    bool is_first;
    uint64_t change_ns;
    uint64_t length_ns; /* of the last window, which cannot close before it has finished opening */
} window_state;

void mt_monitor_count_timed_call(void)
{
    uint64_t count = __atomic_add_fetch(&timed_calls, 1, __ATOMIC_RELAXED);
    if (count != CALLS_PER_WINDOW)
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

static uint64_t keep_windows(window_state *windows, uint64_t now_ns)
{
    uint64_t state = mt_coverage_state();
    if (!mt_setting()->light || !(state & MT_SEES_GPU))
        return NEVER;
    uint64_t count = __atomic_load_n(&timed_calls, __ATOMIC_RELAXED);
    if (windows->is_first && count && windows->change_ns == NEVER)
        windows->change_ns = now_ns + OPENING_WINDOW_NS;
    if (state & MT_HOLD_SAMPLING) {
        if (now_ns >= windows->change_ns) {
            __atomic_store_n(&timed_calls, 0, __ATOMIC_RELAXED);
            mt_coverage_hold(MT_HOLD_SAMPLING, false);
            uint64_t opening_ns = mt_now_ns() - now_ns;
            windows->length_ns = opening_ns > WINDOW_NS ? opening_ns : WINDOW_NS;
            windows->change_ns = now_ns + windows->length_ns;
        }
    } else if (now_ns >= windows->change_ns || count >= CALLS_PER_WINDOW) {
        mt_coverage_hold(MT_HOLD_SAMPLING, true);
        windows->is_first = false;
        /* Gaps of one length could meet the same step of a loop every time. The clock's last digits
         * are random enough. */
        uint64_t thousandths = 500 + now_ns % 1000;
        windows->change_ns = now_ns + windows->length_ns * GAP_PER_WINDOW / 1000 * thousandths;
    }
    return windows->change_ns;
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
    window_state windows = {true, NEVER, WINDOW_NS};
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
    __atomic_store_n(&timed_calls, 0, __ATOMIC_RELAXED);
    mt_coverage_hold(MT_HOLD_PROFILER_API, mt_setting()->profiler_api);
    keep_timer(mt_now_ns());
    mt_sampler_start();

    /* The thread inherits this mask, and so never takes a signal meant for the program. */
    sigset_t all;
    sigset_t old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    if (failure)
        mt_warn("cannot start a thread (%s), so a kill will lose GPU times, and light mode, "
                "MEMTRACE_DELAY and MEMTRACE_DURATION will not switch.",
                strerror(failure));
    else
        pthread_detach(thread);
}
