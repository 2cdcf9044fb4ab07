#include "interpose/record/coverage.h"

#include "interpose/attributes.h"
#include "interpose/clock.h"
#include "interpose/message.h"
#include "interpose/record/recorder.h"
#include "interpose/settings.h"
#include "interpose/trace_state.h"

#include <pthread.h>

enum {
    SEES_MASK = 0xff,
    FROM_CUPTI = MT_SEES_CALLBACKS | MT_SEES_GPU | MT_SEES_PAGING,
    SAMPLED = MT_SEES_GPU | MT_SEES_PAGING,
    ONE_CHANGE = 1 << 16,
};

/* The holder may be stuck in CUPTI, behind a lock that the waiter's own CUDA call holds. Giving up
 * a change is better than hanging the program. */
#define LOCK_PATIENCE_NS (3 * MT_SECONDS)

static mt_coverage_part *const self = &mt_this_trace.coverage;

static bool take_lock(void)
{
    struct timespec deadline = mt_timespec(mt_clock_ns(CLOCK_REALTIME) + LOCK_PATIENCE_NS);
    return pthread_mutex_timedlock(&self->lock, &deadline) == 0;
}

uint64_t mt_coverage_state(void)
{
    return __atomic_load_n(&self->state, __ATOMIC_RELAXED);
}

bool mt_coverage_is_settled(void)
{
    return __atomic_load_n(&self->settled, __ATOMIC_ACQUIRE);
}

static void publish(uint64_t next)
{
    __atomic_store_n(&self->state, next + ONE_CHANGE, __ATOMIC_RELAXED);
}

static unsigned collected(uint64_t of_state)
{
    if (of_state & MT_HOLD_BY_USER)
        return 0;
    return of_state & SEES_MASK & ~(of_state & MT_HOLD_SAMPLING ? SAMPLED : 0U);
}

static void write_record(uint64_t time_ns, mt_coverage_cause cause, unsigned wanted,
                         const char *reason)
{
    mt_writer *writer = mt_recorder_writer();
    if (!writer || !self->settled || self->is_full)
        return;
    mt_event event = {MT_EVENT_COVERAGE,
                      .coverage = {self->has_record ? time_ns : mt_recorder_start_ns(), 0,
                                   collected(self->state), cause, wanted,
                                   mt_record_string(reason)}};
    self->has_record = true;
    mt_writer_add(writer, &event);
}

/* Returns the bits that the source could not give. */
static unsigned switch_source(unsigned sees, mt_error *error)
{
    unsigned failed = 0;
    for (unsigned bit = 0;
         self->source && (bit = self->source->collect(sees & ~failed, error)) != 0;)
        failed |= bit;
    return failed;
}

/* No call is taken for timed unless CUPTI was on throughout: the state goes off before CUPTI does,
 * and comes on after it. Paging comes on last, because its events start at once but the switch
 * takes 20 ms to return. */
static void change(uint64_t next, mt_coverage_cause cause, unsigned wanted, const char *reason)
{
    unsigned before = collected(self->state);
    unsigned gained = collected(next) & ~before;
    mt_error error;
    unsigned failed =
        gained ? switch_source(collected(next) & ~(gained & MT_SEES_PAGING), &error) : 0;
    uint64_t time_ns = mt_now_ns();
    publish(next & ~(uint64_t)failed);
    failed |= switch_source(collected(self->state), &error);
    if (failed) {
        publish(next & ~(uint64_t)failed);
        mt_warn("%s.", error.text);
        write_record(time_ns, MT_COVERAGE_FAILURE, failed, error.text);
    } else if (collected(next) != before || reason || !self->has_record) {
        write_record(time_ns, cause, wanted | (before & ~collected(next)), reason);
    }
}

static const char *hold_reason(uint64_t of_state)
{
    return of_state & MT_HOLD_PROFILER_API ? "outside cudaProfilerStart and cudaProfilerStop"
           : of_state & MT_HOLD_TIMER      ? "outside MEMTRACE_DELAY and MEMTRACE_DURATION"
                                           : NULL;
}

/* A trace that starts on hold says so first. */
static void settle(uint64_t next)
{
    __atomic_store_n(&self->settled, true, __ATOMIC_RELEASE);
    if (!self->has_record && hold_reason(self->state))
        write_record(0, MT_COVERAGE_USER, next & SEES_MASK, hold_reason(self->state));
}

void mt_coverage_attach(const mt_gpu_source *new_source)
{
    if (!take_lock())
        return;
    self->source = new_source;
    uint64_t next = self->state | MT_SEES_CALLBACKS | MT_SEES_GPU;
    settle(next);
    change(next, MT_COVERAGE_NORMAL, 0, NULL);
    pthread_mutex_unlock(&self->lock);
}

bool mt_coverage_detach(mt_coverage_cause cause, const char *reason)
{
    if (!take_lock())
        return false;
    bool is_news = self->source || !self->settled;
    if (is_news) {
        const mt_gpu_source *old = self->source;
        self->source = NULL;
        mt_fail(&self->no_source, "%s", reason);
        settle(self->state);
        change(self->state & ~(uint64_t)(FROM_CUPTI | MT_HOLD_SAMPLING), cause,
               MT_SEES_CALLBACKS | MT_SEES_GPU, reason);
        if (old)
            old->release();
    }
    pthread_mutex_unlock(&self->lock);
    return is_news;
}

MT_RARE void mt_coverage_gain(unsigned sees)
{
    if (!take_lock())
        return;
    if (!self->is_full)
        change(self->state | sees, MT_COVERAGE_NORMAL, 0, NULL);
    pthread_mutex_unlock(&self->lock);
}

MT_RARE void mt_coverage_hold(mt_hold reason, bool held)
{
    if (!take_lock())
        return;
    uint64_t next = held ? self->state | reason : self->state & ~(uint64_t)reason;
    if (next != self->state && reason != MT_HOLD_SAMPLING)
        change(next, MT_COVERAGE_USER, 0, collected(self->state) ? hold_reason(next) : NULL);
    else if (next != self->state && self->source)
        change(next, MT_COVERAGE_SAMPLING, 0, NULL);
    pthread_mutex_unlock(&self->lock);
}

MT_RARE void mt_coverage_want_paging(void)
{
    if (__atomic_load_n(&self->paging_wanted, __ATOMIC_ACQUIRE) || !mt_coverage_is_settled() ||
        !take_lock())
        return;
    if (!self->paging_wanted && !self->is_full) {
        if (!mt_setting()->paging)
            change(self->state, MT_COVERAGE_USER, MT_SEES_PAGING, "MEMTRACE_PAGING is 0");
        else if (self->source)
            change(self->state | MT_SEES_PAGING, MT_COVERAGE_NORMAL, 0, NULL);
        else
            change(self->state, MT_COVERAGE_FAILURE, MT_SEES_PAGING, self->no_source.text);
    }
    __atomic_store_n(&self->paging_wanted, true, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&self->lock);
}

/* Calls are still seen after this, so that each is counted as lost. */
static void notice_full_file(void)
{
    mt_writer *writer = mt_recorder_writer();
    uint64_t since_ns = mt_recorder_full_since_ns();
    if (self->is_full || !writer || !since_ns)
        return;
    self->is_full = true;
    mt_error reason;
    mt_fail(&reason, "%s. %s", mt_writer_stop_reason(writer), mt_writer_stop_remedy(writer));
    mt_warn("recording has stopped, and the program goes on: %s.", reason.text);
    mt_event event = {MT_EVENT_COVERAGE,
                      .coverage = {since_ns, 0, 0, MT_COVERAGE_FAILURE, self->state & SEES_MASK,
                                   mt_record_string(reason.text)}};
    mt_writer_add(writer, &event);
    publish(self->state & ~(uint64_t)(SAMPLED | MT_SEES_CONTENT));
    if (self->source)
        self->source->collect(collected(self->state), &reason);
}

static void notice_removal(void)
{
    mt_writer *writer = mt_recorder_writer();
    if (self->has_removed || !writer || !mt_writer_has_removed(writer))
        return;
    self->has_removed = true;
    mt_warn("the trace has reached its size limit, and from here on keeps its start, its latest "
            "detail and totals for the rest. To keep everything, raise MEMTRACE_MAX_SIZE.");
}

void mt_coverage_flush(void)
{
    if (!take_lock())
        return;
    if (self->source)
        self->source->flush();
    notice_full_file();
    notice_removal();
    pthread_mutex_unlock(&self->lock);
}

void mt_coverage_expect_gpu_record(void)
{
    if (!__atomic_load_n(&self->expects_gpu_record, __ATOMIC_RELAXED))
        __atomic_store_n(&self->expects_gpu_record, true, __ATOMIC_RELAXED);
}

void mt_coverage_close_source(bool drain)
{
    if (!take_lock())
        return;
    if (self->source && drain && !self->source->drain() && !self->is_full &&
        __atomic_load_n(&self->expects_gpu_record, __ATOMIC_RELAXED)) {
        const char *reason =
            "CUPTI gave no record of the GPU's work, as happens when it is older than "
            "the GPU; set MEMTRACE_CUPTI to a newer one";
        mt_warn("no GPU times: %s.", reason);
        change(self->state & ~(uint64_t)SAMPLED, MT_COVERAGE_FAILURE, MT_SEES_GPU, reason);
    }
    if (self->source) {
        self->source = NULL;
        mt_fail(&self->no_source, "the process was exiting");
        publish(self->state & ~(uint64_t)SAMPLED);
    }
    pthread_mutex_unlock(&self->lock);
}
