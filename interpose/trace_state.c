#include "interpose/trace_state.h"

#include "interpose/clock.h"

/* Outside a function, the literal is static storage. Only pages that get an entry take memory. */
#define CACHE(capacity)                                                                            \
    {                                                                                              \
        (mt_cache_entry[capacity]){{0}}, capacity, 0                                               \
    }

#define FREE_LOCKS                                                                                 \
    .process.start_lock = PTHREAD_MUTEX_INITIALIZER, .coverage.lock = PTHREAD_MUTEX_INITIALIZER,   \
    .threads.lock = PTHREAD_MUTEX_INITIALIZER, .ranges.lock = PTHREAD_MUTEX_INITIALIZER,           \
    .content.lock = PTHREAD_MUTEX_INITIALIZER, .handoff.lock = PTHREAD_MUTEX_INITIALIZER

mt_trace_state mt_this_trace = {
    FREE_LOCKS,
    .caches.strings = CACHE(32768),
    .caches.modules = CACHE(2048),
    .caches.call_stacks = CACHE(131072),
    .caches.sampled_stacks = CACHE(65536),
    .caches.work_counts = CACHE(8192),
};

void mt_trace_state_note_start(void)
{
    mt_this_trace.recorder.options.start_ns = mt_now_ns();
    mt_this_trace.recorder.options.wall_ns = mt_clock_ns(CLOCK_REALTIME);
}

void mt_trace_state_reset(void)
{
    /* Static, because the thread that forked may have little stack. */
    static const mt_trace_state fresh = {FREE_LOCKS};
    mt_trace_caches caches = mt_this_trace.caches;
    mt_cache_clear(&caches.strings);
    mt_cache_clear(&caches.modules);
    mt_cache_clear(&caches.call_stacks);
    mt_cache_clear(&caches.sampled_stacks);
    mt_cache_clear(&caches.work_counts);
    mt_this_trace = fresh;
    mt_this_trace.caches = caches;
    mt_trace_state_note_start();
}
