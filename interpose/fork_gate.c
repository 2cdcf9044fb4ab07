#include "interpose/fork_gate.h"

#include "interpose/clock.h"

#include <string.h>

/* Either side may hold a lock that the other needs, so both give up in the end. */
#define PATIENCE_NS MT_SECONDS
#define PAUSE_NS (50 * MT_US)

enum {
    COUNTERS = 64,
    CACHE_LINE_BYTES = 64,
};

/* Threads count themselves in different cache lines, so that they do not slow each other. */
static struct {
    _Alignas(CACHE_LINE_BYTES) unsigned inside;
} counters[COUNTERS];
static unsigned next_counter;
static unsigned forks;

static _Thread_local struct {
    unsigned *counter;
    unsigned depth;
} self __attribute__((tls_model("initial-exec")));

static void wait_for_zero(const unsigned *count, uint64_t deadline_ns)
{
    struct timespec pause = mt_timespec(PAUSE_NS);
    while (__atomic_load_n(count, __ATOMIC_SEQ_CST) && mt_now_ns() < deadline_ns)
        nanosleep(&pause, NULL);
}

void mt_fork_gate_enter(void)
{
    if (self.depth++)
        return;
    if (!self.counter)
        self.counter =
            &counters[__atomic_fetch_add(&next_counter, 1, __ATOMIC_RELAXED) % COUNTERS].inside;
    for (uint64_t deadline_ns = 0;;) {
        __atomic_fetch_add(self.counter, 1, __ATOMIC_SEQ_CST);
        if (!__atomic_load_n(&forks, __ATOMIC_SEQ_CST) ||
            (deadline_ns && mt_now_ns() > deadline_ns))
            return;
        __atomic_fetch_sub(self.counter, 1, __ATOMIC_SEQ_CST);
        deadline_ns = deadline_ns ? deadline_ns : mt_now_ns() + PATIENCE_NS;
        wait_for_zero(&forks, deadline_ns);
    }
}

void mt_fork_gate_leave(void)
{
    if (--self.depth == 0)
        __atomic_fetch_sub(self.counter, 1, __ATOMIC_RELEASE);
}

void mt_fork_gate_close(void)
{
    __atomic_fetch_add(&forks, 1, __ATOMIC_SEQ_CST);
    uint64_t deadline_ns = mt_now_ns() + PATIENCE_NS;
    for (size_t i = 0; i < COUNTERS; i++)
        wait_for_zero(&counters[i].inside, deadline_ns);
}

void mt_fork_gate_open(void)
{
    __atomic_fetch_sub(&forks, 1, __ATOMIC_SEQ_CST);
}

void mt_fork_gate_after_fork(void)
{
    memset(counters, 0, sizeof counters);
    forks = 0;
    /* A signal handler may have forked from inside. */
    if (self.depth)
        *self.counter = 1;
}
