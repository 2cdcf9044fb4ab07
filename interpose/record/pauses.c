#include "interpose/record/pauses.h"

#include "interpose/attributes.h"
#include "interpose/clock.h"

/* Reading the CPU clock is a system call. It is read after each pause of this length, and whenever
 * the thread may have slept this long since the last reading, which bounds the error. */
#define SAMPLE_INTERVAL_NS (200 * MT_US)
/* A call or a pause shorter than this leaves no time to sleep and wake up. The scheduler can still
 * take the CPU away, so such time counts a little. */
#define SLEEPLESS_NS (25 * MT_US)
#define SLEEPLESS_DISCOUNT 16
/* Between two queries, more work than this means that the thread was not just waiting. */
#define POLL_WORK_NS (20 * MT_US)

enum {
    NOT_READY = 600 /* cudaErrorNotReady and CUDA_ERROR_NOT_READY */
};

static uint64_t interval_ns(const mt_pauses *pauses)
{
    return pauses->poll_start_ns ? POLL_WORK_NS : SAMPLE_INTERVAL_NS;
}

MT_RARE static void sample(mt_pauses *pauses, uint64_t now_ns)
{
    pauses->sampled_ns = now_ns;
    pauses->doubt_ns = 0;
    pauses->sampled_cpu_ns = mt_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

uint64_t mt_pauses_idle_ns(mt_pauses *pauses, uint64_t now_ns)
{
    uint64_t pause_ns = now_ns - pauses->last_end_ns;
    if (!pauses->last_end_ns || pause_ns < interval_ns(pauses))
        return 0;
    uint64_t wall_ns = now_ns - pauses->sampled_ns;
    uint64_t cpu_before_ns = pauses->sampled_cpu_ns;
    sample(pauses, now_ns);
    uint64_t cpu_ns = pauses->sampled_cpu_ns - cpu_before_ns;
    uint64_t idle_ns = wall_ns > cpu_ns ? wall_ns - cpu_ns : 0;
    return idle_ns < pause_ns ? idle_ns : pause_ns;
}

/* A loop over several streams finds the finished ones ready again and again. */
static bool note_ready(mt_pauses *pauses, uint64_t target)
{
    for (size_t i = 0; i < pauses->ready_count && i < MT_MAX_READY_TARGETS; i++) {
        if (pauses->ready[i] == target)
            return false;
    }
    pauses->ready[pauses->ready_count++ % MT_MAX_READY_TARGETS] = target;
    return true;
}

static bool fold_query(mt_pauses *pauses, mt_call *call)
{
    uint64_t pause_ns = call->start_ns - pauses->last_end_ns;
    if (!pauses->polling || pause_ns > POLL_WORK_NS)
        pauses->ready_count = 0;
    if (!pauses->polling || pause_ns > call->idle_ns + 2 * POLL_WORK_NS)
        pauses->poll_start_ns = 0;
    if (call->result == NOT_READY) {
        if (!pauses->poll_start_ns) {
            pauses->poll_start_ns = call->start_ns;
            pauses->poll_idle_ns = call->idle_ns;
        }
        return false;
    }
    if (!note_ready(pauses, call->handle ? call->handle : call->stream))
        return false;
    if (pauses->poll_start_ns) {
        call->duration_ns = MT_END_NS(call) - pauses->poll_start_ns;
        call->start_ns = pauses->poll_start_ns;
        call->idle_ns = pauses->poll_idle_ns;
        pauses->poll_start_ns = 0;
    }
    return true;
}

bool mt_pauses_end_call(mt_pauses *pauses, mt_call *call)
{
    bool is_query = call->flags & MT_FLAG_POLL;
    bool keep = !is_query || fold_query(pauses, call);
    if (!is_query)
        pauses->poll_start_ns = 0;
    pauses->polling = is_query;
    uint64_t since_ns =
        pauses->last_end_ns > pauses->sampled_ns ? pauses->last_end_ns : pauses->sampled_ns;
    pauses->last_end_ns = MT_END_NS(call);
    uint64_t step_ns = pauses->last_end_ns - since_ns;
    pauses->doubt_ns +=
        step_ns < SLEEPLESS_NS && !is_query ? step_ns / SLEEPLESS_DISCOUNT : step_ns;
    if (pauses->doubt_ns >= interval_ns(pauses))
        sample(pauses, pauses->last_end_ns);
    return keep;
}
