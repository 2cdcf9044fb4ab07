/* Clocks in nanoseconds. Any thread may read them. */
#ifndef MEMTRACE_INTERPOSE_CLOCK_H
#define MEMTRACE_INTERPOSE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MT_US UINT64_C(1000)
#define MT_MS (1000 * MT_US)
#define MT_SECONDS (1000 * MT_MS)

static inline uint64_t mt_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * MT_SECONDS + (uint64_t)now.tv_nsec;
}

/* The trace's clock. */
static inline uint64_t mt_now_ns(void)
{
    return mt_clock_ns(CLOCK_MONOTONIC);
}

static inline struct timespec mt_timespec(uint64_t time_ns)
{
    return (struct timespec){(time_t)(time_ns / MT_SECONDS), (long)(time_ns % MT_SECONDS)};
}

#endif
