#include "interpose/stacks/stacks.h"

#include "interpose/attributes.h"
#include "interpose/cache.h"
#include "interpose/clock.h"
#include "interpose/gate.h"
#include "interpose/loader.h"
#include "interpose/message.h"
#include "interpose/python/handoff.h"
#include "interpose/record/recorder.h"
#include "interpose/room.h"
#include "interpose/settings.h"
#include "interpose/stacks/modules.h"
#include "interpose/stacks/sampler.h"
#include "interpose/stacks/unwind.h"
#include "interpose/system.h"
#include "interpose/trace_state.h"
#include "trace/codec.h"
#include "trace/reader.h"

#include <string.h>

/* About ten frames are memtrace's, CUPTI's and the driver's, and Thrust puts thirty more between
 * those and the user's line. */
enum {
    MAX_FRAMES = 80
};

/* Asking the loader takes its lock. Unloading one module and loading another takes longer than
 * this, so no call from the new one is taken for a call from the old. */
#define UNLOAD_CHECK_INTERVAL_NS (50 * MT_US)

/* Loading libunwind takes a millisecond, unless a constructor has the loader's lock. */
#define LOAD_PATIENCE_NS (500 * MT_MS)

static mt_stacks_part *const self = &mt_this_trace.stacks;
static uint64_t known_unloads; /* atomic */

/* Threads that arrive together each load it, since none may wait for another that is in dlopen. */
void mt_stacks_start(void)
{
    mt_writer *writer = mt_recorder_writer();
    if (!writer || __atomic_load_n(&self->unwinder_tried, __ATOMIC_ACQUIRE))
        return;
    mt_error error = {"MEMTRACE_LIBUNWIND is off"};
    bool wanted = strcmp(mt_setting()->libunwind, "off") != 0;
    mt_gate_enter(MT_GATE_LOADER);
    if (!(wanted && mt_unwind_load(&error)) &&
        !__atomic_exchange_n(&self->unwinder_reported, true, __ATOMIC_RELAXED)) {
        mt_writer_fact(writer, MT_PROCESS, MT_FACT_NO_STACKS, error.text);
        if (wanted)
            mt_warn("no call stacks: %s.", error.text);
    }
    mt_python_start();
    mt_gate_leave(MT_GATE_LOADER);
    __atomic_store_n(&self->unwinder_tried, true, __ATOMIC_RELEASE);
}

static void *start_on_own_thread(void *unused)
{
    mt_thread_is_busy = true;
    mt_stacks_start();
    return unused;
}

void mt_stacks_start_aside(void)
{
    pthread_t thread;
    if (__atomic_load_n(&self->unwinder_tried, __ATOMIC_ACQUIRE) ||
        mt_start_thread(&thread, start_on_own_thread) != 0)
        return;
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct timespec deadline = mt_timespec(mt_clock_ns(CLOCK_REALTIME) + LOAD_PATIENCE_NS);
    if (pthread_timedjoin_np(thread, NULL, &deadline) != 0)
        pthread_detach(thread);
    pthread_setcancelstate(cancel_state, NULL);
}

static void check_unloads(mt_thread *thread)
{
    uint64_t unloads = mt_loader_unloads();
    if (unloads != thread->unloads)
        mt_shortcuts_forget(&thread->shortcuts);
    thread->unloads = unloads;
    if (unloads == __atomic_load_n(&known_unloads, __ATOMIC_ACQUIRE))
        return;
    mt_cache_clear(&mt_this_trace.caches.call_stacks);
    mt_unwind_forget();
    __atomic_store_n(&known_unloads, unloads, __ATOMIC_RELEASE);
}

/* If `lines` has a key but no frames yet, they are those of `python`. */
static uint64_t intern(mt_writer *writer, void *const *frames, size_t count, uint64_t native_key,
                       const mt_python_stack *python, mt_python_lines *lines)
{
    uint64_t key = native_key + lines->key;
    uint64_t id = mt_cache_get(&mt_this_trace.caches.call_stacks, key);
    if (!id && (count || lines->key)) {
        uint64_t native[2 * MAX_FRAMES];
        size_t native_count = mt_modules_locate(writer, frames, count, native);
        if (lines->key && !lines->count)
            lines->count = mt_python_describe(python, mt_record_string, lines->numbers);
        id = mt_writer_stack(writer, native, native_count, lines->numbers, lines->count);
        mt_cache_put(&mt_this_trace.caches.call_stacks, key, id);
        /* A new stack may come from an interpreter that the program has only just loaded. */
        mt_python_start();
    }
    return id;
}

MT_RARE static void check_loader(mt_thread *thread, uint64_t now_ns)
{
    thread->next_unload_check_ns = now_ns + UNLOAD_CHECK_INTERVAL_NS;
    mt_gate_enter(MT_GATE_LOADER);
    check_unloads(thread);
    mt_gate_leave(MT_GATE_LOADER);
}

/* They include libunwind's own when it takes its slow path. They end at the return address of the
 * wrapper or callback, which lies just after its frame pointer. */
static size_t count_own_frames(const mt_thread *thread, void *const *frames, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (frames[i] == ((void *const *)thread->frame)[1])
            return i;
    }
    return 0;
}

static uint64_t unwind(mt_writer *writer, mt_thread *thread, const mt_python_stack *python,
                       mt_python_lines *lines)
{
    void *all[MAX_FRAMES];
    mt_gate_enter(MT_GATE_LOADER);
    size_t count = mt_unwind(all, MAX_FRAMES);
    size_t own_count = count_own_frames(thread, all, count);
    void *const *frames = all + own_count;
    count -= own_count;
    uint64_t native_key = mt_checksum(frames, count * sizeof *frames);
    /* A new site is slow in any case. Learnt now, it keeps the tracer out of all its later gaps. */
    bool is_new_copy = thread->call.api && thread->call.api->call_class == MT_CALL_COPY &&
                       !mt_cache_get(&mt_this_trace.caches.call_stacks, native_key);
    uint64_t id = intern(writer, frames, count, native_key, python, lines);
    mt_gate_leave(MT_GATE_LOADER);
    if (!mt_python_is_found())
        mt_shortcuts_learn(&thread->shortcuts, thread->frame, frames, count, id,
                           is_new_copy || !mt_unwind_is_quick());
    return id;
}

uint64_t mt_stack_repeated(mt_thread *thread, uint64_t now_ns)
{
    /* Under Python, one native stack serves many lines. */
    if (mt_python_is_found() || !thread->shortcuts.learnt_count)
        return 0;
    if (now_ns >= thread->next_unload_check_ns)
        check_loader(thread, now_ns);
    return mt_shortcuts_find(&thread->shortcuts, thread->frame);
}

typedef struct {
    mt_writer *writer;
    mt_thread *thread;
    uint64_t now_ns;
    uint64_t id; /* the answer */
} stack_request;

MT_APART static void take_stack(void *data)
{
    stack_request *request = data;
    mt_thread *thread = request->thread;
    uint64_t now_ns = request->now_ns;
    mt_python_stack python;
    mt_python_lines lines;
    lines.key = mt_python_capture(&python, thread->is_first);
    lines.count = 0;
    if (python.on_main)
        mt_sampler_follow(thread);
    const mt_call *call = &thread->call.event.call;
    if (python.borrowed && call->call_class == MT_CALL_COPY && call->direction == MT_DIR_H2D)
        mt_handoff_claim(call->src, call->bytes, now_ns, &lines);
    request->id = unwind(request->writer, thread, &python, &lines);
}

/* There is none only if no spare stack could be had. */
static void take_stack_if_room(void *request)
{
    if (mt_has_room())
        take_stack(request);
}

MT_APART uint64_t mt_stack_here(mt_thread *thread, uint64_t now_ns)
{
    mt_writer *writer = mt_recorder_writer();
    if (!writer || mt_recorder_full_since_ns() ||
        !__atomic_load_n(&self->unwinder_tried, __ATOMIC_ACQUIRE))
        return 0;
    if (now_ns >= thread->next_unload_check_ns)
        check_loader(thread, now_ns);
    uint64_t id = mt_stack_repeated(thread, now_ns);
    if (id)
        return id;
    stack_request request = {writer, thread, now_ns, 0};
    mt_with_room(take_stack_if_room, &request);
    return request.id;
}

typedef struct {
    const mt_thread *thread;
    uintptr_t address;
} offer_request;

static void offer(void *data)
{
    const offer_request *request = data;
    mt_python_stack python;
    mt_python_lines lines;
    mt_gate_enter(MT_GATE_LOADER);
    mt_python_start();
    mt_gate_leave(MT_GATE_LOADER);
    lines.key = mt_python_capture_own(&python, request->thread->is_first);
    if (!lines.key)
        return;
    lines.count = mt_python_describe(&python, mt_record_string, lines.numbers);
    mt_handoff_offer(request->address, &lines, mt_now_ns());
}

void mt_stack_offer(const mt_thread *thread, uintptr_t address)
{
    mt_with_room(offer, &(offer_request){thread, address});
}

uint64_t mt_stack_of_instruction(uint64_t address)
{
    mt_writer *writer = mt_recorder_writer();
    if (!writer || !address)
        return 0;
    void *frame = (void *)address;
    mt_gate_enter(MT_GATE_LOADER);
    uint64_t id = intern(writer, &frame, 1, address, NULL, &(mt_python_lines){0});
    mt_gate_leave(MT_GATE_LOADER);
    return id;
}
