#include "interpose/gate.h"

#include "interpose/attributes.h"
#include "interpose/clock.h"

#include <string.h>

/* Forking a large process takes a good part of this. */
#define ENTRY_PATIENCE_NS MT_SECONDS
#define PAUSE_NS (20 * MT_US)

enum {
    COUNTERS = 64,
    CACHE_LINE_BYTES = 64,
};

/* Threads count themselves in different cache lines, so that they do not slow each other. */
static struct {
    _Alignas(CACHE_LINE_BYTES) unsigned inside[MT_GATE_COUNT];
} counters[COUNTERS];
static unsigned next_counter;
static unsigned closers[MT_GATE_COUNT];

static _Thread_local struct {
    unsigned *inside;
    unsigned depth[MT_GATE_COUNT];
} self __attribute__((tls_model("initial-exec")));

MT_RARE static bool wait_for_zero(const unsigned *count, uint64_t deadline_ns)
{
    struct timespec pause = mt_timespec(PAUSE_NS);
    while (__atomic_load_n(count, __ATOMIC_SEQ_CST)) {
        if (mt_now_ns() >= deadline_ns)
            return false;
        nanosleep(&pause, NULL);
    }
    return true;
}

void mt_gate_enter(mt_gate gate)
{
    if (self.depth[gate]++)
        return;
    if (!self.inside)
        self.inside =
            counters[__atomic_fetch_add(&next_counter, 1, __ATOMIC_RELAXED) % COUNTERS].inside;
    uint64_t deadline_ns = 0;
    for (bool patient = true;; patient = wait_for_zero(&closers[gate], deadline_ns)) {
        __atomic_fetch_add(&self.inside[gate], 1, __ATOMIC_SEQ_CST);
        if (!patient || !__atomic_load_n(&closers[gate], __ATOMIC_SEQ_CST))
            return;
        __atomic_fetch_sub(&self.inside[gate], 1, __ATOMIC_SEQ_CST);
        deadline_ns = deadline_ns ? deadline_ns : mt_now_ns() + ENTRY_PATIENCE_NS;
    }
}

void mt_gate_leave(mt_gate gate)
{
    if (self.depth[gate] && --self.depth[gate] == 0)
        __atomic_fetch_sub(&self.inside[gate], 1, __ATOMIC_RELEASE);
}

bool mt_gate_close(mt_gate gate, uint64_t patience_ns)
{
    __atomic_fetch_add(&closers[gate], 1, __ATOMIC_SEQ_CST);
    uint64_t deadline_ns = mt_now_ns() + patience_ns;
    for (size_t i = 0; i < COUNTERS; i++) {
        if (!wait_for_zero(&counters[i].inside[gate], deadline_ns))
            return false;
    }
    return true;
}

void mt_gate_open(mt_gate gate)
{
    __atomic_fetch_sub(&closers[gate], 1, __ATOMIC_SEQ_CST);
}

void mt_gates_after_fork(void)
{
    memset(counters, 0, sizeof counters);
    memset(closers, 0, sizeof closers);
    memset(&self, 0, sizeof self);
}
