#include "interpose/stacks/sampler.h"

#include "interpose/cache.h"
#include "interpose/clock.h"
#include "interpose/gate.h"
#include "interpose/python/python.h"
#include "interpose/record/coverage.h"
#include "interpose/record/facts.h"
#include "interpose/record/recorder.h"
#include "interpose/settings.h"
#include "interpose/trace_state.h"
#include "trace/reader.h"

#include <unistd.h>

#define INTERVAL_NS MT_MS
#define MAX_INTERVAL_NS MT_SECONDS
/* A loop that only launches kernels pauses for less than this, and so is never read. */
#define MIN_PAUSE_NS (200 * MT_US)
/* A read that seems to need a longer rest has mostly been waiting for a CPU. */
#define MAX_REST_NS (20 * MT_MS)
#define IN_CALL UINT64_MAX
#define NO_HURRY UINT64_MAX

enum {
    /* In a long pause the interval grows to this fraction of the pause so far. */
    PAUSE_PER_INTERVAL = 64,
    /* After a slow read the next is this many times as far off, which holds the sampler to a tenth
     * of a core. */
    REST_PER_WORK = 10,
    /* The size limit never removes a stack, and a frame takes some 6 bytes. These two keep the
     * stacks of samples to about a twentieth of the limit, and to 6 MB. */
    LIMIT_BYTES_PER_FRAME = 128,
    MAX_DEFINED_FRAMES = 1 << 20,
};

/* The program's threads write these, and all three are atomic. */
static uint64_t followed_thread;
static uint64_t paused_since_ns; /* the end of the followed thread's last call, or IN_CALL */
static bool has_worked;          /* a thread has queued GPU work since the monitor last looked */

/* The monitor thread's own. */
static struct sampler_state {
    enum {
        AWAITING_PYTHON,
        SAMPLING,
        OFF
    } stage;
    uint64_t looked_ns; /* 0 after a stretch without sampling */
    uint64_t due_ns;
    uint64_t active_ns; /* when the process was last seen to use CUDA */
    uint64_t defined_frames;
} self;

void mt_sampler_start(void)
{
    self = (struct sampler_state){.stage = mt_setting()->samples ? AWAITING_PYTHON : OFF};
    __atomic_store_n(&followed_thread, (uint64_t)getpid(), __ATOMIC_RELAXED);
    __atomic_store_n(&paused_since_ns, 0, __ATOMIC_RELAXED);
}

static bool is_followed(const mt_thread *thread)
{
    return thread->id == __atomic_load_n(&followed_thread, __ATOMIC_RELAXED);
}

void mt_sampler_follow(const mt_thread *thread)
{
    if (is_followed(thread))
        return;
    __atomic_store_n(&followed_thread, thread->id, __ATOMIC_RELAXED);
    __atomic_store_n(&paused_since_ns, thread->call.api ? IN_CALL : 0, __ATOMIC_RELAXED);
}

void mt_sampler_note_call(const mt_thread *thread)
{
    if (is_followed(thread))
        __atomic_store_n(&paused_since_ns, IN_CALL, __ATOMIC_RELAXED);
    /* Reading first keeps many busy threads from writing to one cache line. */
    else if (!__atomic_load_n(&has_worked, __ATOMIC_RELAXED) &&
             mt_api_queues_work(thread->call.api))
        __atomic_store_n(&has_worked, true, __ATOMIC_RELAXED);
}

void mt_sampler_note_return(const mt_thread *thread, uint64_t end_ns)
{
    if (is_followed(thread))
        __atomic_store_n(&paused_since_ns, end_ns, __ATOMIC_RELAXED);
}

/* Returns the stack's id. Once half of the room for stacks is used, new ones lose the frames inside
 * the user's line, which vary the most. Once all is used they get 0. */
static uint64_t intern(mt_writer *writer, mt_python_stack *stack, uint64_t key)
{
    uint64_t room = mt_setting()->max_bytes / LIMIT_BYTES_PER_FRAME;
    room = room < MAX_DEFINED_FRAMES ? room : MAX_DEFINED_FRAMES;
    uint64_t id = mt_cache_get(&mt_this_trace.caches.sampled_stacks, key);
    if (!id && self.defined_frames >= room / 2) {
        key = mt_python_drop_library_frames(stack);
        id = mt_cache_get(&mt_this_trace.caches.sampled_stacks, key);
    }
    if (id || self.defined_frames >= room)
        return id;
    uint64_t numbers[3 * MT_PYTHON_MAX_FRAMES];
    size_t count = mt_python_describe(stack, mt_record_string, numbers);
    self.defined_frames += count;
    id = mt_writer_stack(writer, NULL, 0, numbers, count);
    mt_cache_put(&mt_this_trace.caches.sampled_stacks, key, id);
    return id;
}

static void take_sample(uint64_t now_ns, uint64_t since_ns)
{
    mt_python_stack stack;
    uint64_t key = mt_python_capture_main(&stack);
    /* If the thread has begun a call meanwhile, the frames may be that call's. */
    if (!key || __atomic_load_n(&paused_since_ns, __ATOMIC_RELAXED) != since_ns)
        return;
    mt_gate_enter(MT_GATE_SAMPLE);
    mt_writer *writer = mt_recorder_writer();
    if (writer && !mt_writer_stop_reason(writer)) {
        mt_event event = {MT_EVENT_SAMPLE, .sample = {.start_ns = now_ns,
                                                      .period_ns = now_ns - self.looked_ns,
                                                      .stack = intern(writer, &stack, key),
                                                      .thread = __atomic_load_n(&followed_thread,
                                                                                __ATOMIC_RELAXED)}};
        mt_writer_add(writer, &event);
    }
    mt_gate_leave(MT_GATE_SAMPLE);
}

/* A sandbox may refuse the system call that reads another thread's frames. */
static void begin_sampling(void)
{
    uint64_t copy = 0;
    self.stage =
        mt_peek(MT_PEEK_GUARDED, (uintptr_t)&self.due_ns, sizeof copy, &copy) ? SAMPLING : OFF;
    mt_gate_enter(MT_GATE_SAMPLE);
    mt_writer *writer = mt_recorder_writer();
    if (writer && self.stage == SAMPLING)
        mt_fact_number(writer, MT_PROCESS, MT_FACT_SAMPLES, INTERVAL_NS);
    mt_gate_leave(MT_GATE_SAMPLE);
}

static bool is_wanted_now(void)
{
    uint64_t coverage = mt_coverage_state();
    return mt_setting()->light ? mt_coverage_times_gpu(coverage) : !(coverage & MT_HOLD_ANY);
}

static uint64_t choose_interval_ns(uint64_t now_ns)
{
    uint64_t interval_ns = (now_ns - self.active_ns) / PAUSE_PER_INTERVAL;
    interval_ns = interval_ns < INTERVAL_NS       ? INTERVAL_NS
                  : interval_ns > MAX_INTERVAL_NS ? MAX_INTERVAL_NS
                                                  : interval_ns;
    /* A fixed interval could meet the same line of a loop every time, so it varies by a quarter
     * either way. The clock's last digits are random enough. */
    return interval_ns / 1000 * (750 + now_ns % 499);
}

uint64_t mt_sampler_run(uint64_t now_ns)
{
    if (self.stage == AWAITING_PYTHON && mt_python_is_found())
        begin_sampling();
    if (self.stage != SAMPLING || !is_wanted_now()) {
        self.looked_ns = 0;
        return NO_HURRY;
    }
    uint64_t since_ns = __atomic_load_n(&paused_since_ns, __ATOMIC_RELAXED);
    bool is_active =
        __atomic_exchange_n(&has_worked, false, __ATOMIC_RELAXED) || since_ns > self.active_ns;
    bool had_slowed = self.looked_ns > self.active_ns + PAUSE_PER_INTERVAL * INTERVAL_NS;
    if (is_active || !self.looked_ns)
        self.active_ns = now_ns;
    /* The long interval of a pause that is over must not be charged to what came after it. */
    bool starts_afresh = !self.looked_ns || (is_active && had_slowed);
    if (!starts_afresh && now_ns < self.due_ns)
        return self.due_ns;
    uint64_t rest_ns = 0;
    if (!starts_afresh && since_ns <= now_ns - MIN_PAUSE_NS) {
        take_sample(now_ns, since_ns);
        rest_ns = (mt_now_ns() - now_ns) * REST_PER_WORK;
        rest_ns = rest_ns < MAX_REST_NS ? rest_ns : MAX_REST_NS;
    }
    uint64_t interval_ns = choose_interval_ns(now_ns);
    self.looked_ns = now_ns;
    self.due_ns = now_ns + (rest_ns > interval_ns ? rest_ns : interval_ns);
    return self.due_ns;
}
