#include "report/load/window.h"

#include "report/load/arena.h"
#include "report/load/family.h"
#include "report/load/open_calls.h"
#include "report/load/sanitize.h"
#include "trace/merge.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* The GPU's and the host's clocks differ by some microseconds, so an operation can seem to
     * start before its call. Every step is held back this long for its relatives. */
    HOLD_NS = 500000,
    /* A call whose operation has not come within this many steps goes without. The driver queues a
     * few thousand operations at most; the rest is room for other threads' calls. */
    MAX_HELD_STEPS = 1 << 17,
    /* But a batch is held until all its items are read, up to this many. */
    MAX_BATCH_ITEMS = 1 << 20,
    /* How many such copies are remembered, lest a late operation count as a second copy. */
    MAX_EXPIRED = 1 << 20,
};

typedef struct {
    size_t index;
    mt_step *last_call; /* until it is finished */
    uint64_t launches;
} thread_state;

struct mt_window {
    const mt_process *process;
    mt_merge *merge;
    bool selects_all;
    bool ended;
    uint64_t now_ns;
    uint64_t call_count;
    uint64_t launches;
    bool host_timed;

    mt_step *first;
    mt_step *last;
    uint64_t read_count;
    uint64_t handed_count;
    mt_arena call_arena;
    mt_arena other_arena;

    uint64_t last_thread_id;
    thread_state *last_thread;
    mt_map threads;   /* thread id -> thread_state */
    mt_map early_ops; /* correlation -> held operations without a call, newest first */
    mt_map expired;   /* correlations of copies that went without their operation */
    mt_open_calls calls;
};

static mt_step *new_step(mt_window *window, const mt_event *event)
{
    mt_slot *slot = NULL;
    if (event->type == MT_EVENT_CALL) {
        slot = mt_arena_take(&window->call_arena, MT_CALL_STEP_BYTES, window->read_count);
        memset(&slot->step.ordinal, 0, sizeof *slot - offsetof(mt_slot, step.ordinal));
        slot->step.event = *event;
        slot->step.measured = (mt_measured *)slot->measured;
    } else {
        slot = mt_arena_take(&window->other_arena, MT_OTHER_STEP_BYTES, window->read_count);
        memcpy(&slot->step.event, event, offsetof(mt_event, op) + sizeof(mt_op));
    }
    __builtin_memset(slot, 0, offsetof(mt_slot, step.event));

    mt_step *step = &slot->step;
    mt_sanitize_event(&step->event);
    step->sort = mt_sort_of(&step->event);
    return step;
}

static thread_state *thread_of(mt_window *window, uint64_t id)
{
    if (window->last_thread && window->last_thread_id == id)
        return window->last_thread;
    thread_state *thread = mt_map_obtain(&window->threads, id, sizeof *thread);
    if (!thread->index)
        thread->index = window->threads.count;
    window->last_thread_id = id;
    return window->last_thread = thread;
}

static void adopt_early_ops(mt_window *window, mt_step *call)
{
    mt_step *oldest = NULL;
    mt_step *op = mt_map_remove(&window->early_ops, call->event.call.correlation);
    for (mt_step *next = NULL; op; oldest = op, op = next) {
        next = op->next;
        op->next = oldest;
    }
    for (mt_step *next = NULL; oldest; oldest = next) {
        next = oldest->next;
        oldest->next = NULL;
        mt_family_add(call, oldest);
    }
}

static void take_call(mt_window *window, mt_step *step)
{
    const mt_call *call = &step->event.call;
    thread_state *thread = thread_of(window, call->thread);
    if (!mt_call_is_a_note(call))
        thread->last_call = step;
    step->thread = thread->index - 1;
    step->ordinal = window->call_count++;
    mt_family_begin(step);
    if (call->correlation) {
        mt_open_calls_add(&window->calls, step);
        adopt_early_ops(window, step);
    }
}

static void take_op(mt_window *window, mt_step *step)
{
    uint64_t correlation = step->event.op.correlation;
    mt_step *call = mt_open_calls_find(&window->calls, correlation);
    if (call) {
        mt_family_add(call, step);
    } else if (mt_map_get(&window->expired, correlation)) {
        step->counted = true;
    } else if (correlation) {
        step->next = mt_map_get(&window->early_ops, correlation);
        mt_map_put(&window->early_ops, correlation, step);
    }
}

static void take_detail(mt_window *window, mt_step *step, uint64_t thread_id)
{
    thread_state *thread = thread_of(window, thread_id);
    mt_step *call = thread->last_call;
    step->thread = thread->index - 1;
    if (call &&
        (step->event.type == MT_EVENT_PART ? step->event.start_ns == call->event.start_ns
                                           : step->event.start_ns < MT_END_NS(&call->event)))
        mt_family_add(call, step);
}

static void take_sample(mt_window *window, mt_step *step)
{
    const thread_state *thread = thread_of(window, step->event.sample.thread);
    step->thread = thread->index - 1;
}

static MT_RARE void take_other(mt_window *window, mt_step *step)
{
    const mt_event *event = &step->event;
    if (event->type == MT_EVENT_PART)
        take_detail(window, step, event->part.thread);
    else if (event->type == MT_EVENT_PHASE)
        take_detail(window, step, event->phase.thread);
    else if (event->type == MT_EVENT_SAMPLE)
        take_sample(window, step);
    else if (event->type == MT_EVENT_COVERAGE)
        window->host_timed =
            !(event->coverage.sees & MT_SEES_GPU) && event->coverage.cause != MT_COVERAGE_SAMPLING;
}

static void read_event(mt_window *window)
{
    const mt_event *event = mt_merge_next(window->merge);
    window->ended = !event;
    if (!event || !mt_is_known_event(event))
        return;
    mt_step *step = new_step(window, event);
    window->now_ns = event->start_ns;
    if (event->type == MT_EVENT_CALL)
        take_call(window, step);
    else if (event->type == MT_EVENT_OP)
        take_op(window, step);
    else
        take_other(window, step);
    step->host_timed = window->host_timed;

    *(window->first ? &mt_slot_of(window->last)->queued_next : &window->first) = step;
    window->last = step;
    window->read_count++;
}

static bool is_ready(const mt_window *window, const mt_step *step)
{
    const mt_step *call = step->event.type == MT_EVENT_CALL ? step : step->call;
    if (!call)
        return window->now_ns > step->event.start_ns + HOLD_NS;
    return mt_joining_of(call)->finished ||
           (mt_joining_of(call)->resolved && window->now_ns > MT_END_NS(&call->event) + HOLD_NS);
}

static bool has_room(const mt_window *window)
{
    uint64_t held_count = window->read_count - window->handed_count;
    /* Items start when their call does. */
    return held_count < MAX_HELD_STEPS ||
           (window->now_ns == window->first->event.start_ns && held_count < MAX_BATCH_ITEMS);
}

static bool is_on_stream(const mt_step *step, uint64_t stream)
{
    const mt_step *op = step->event.type == MT_EVENT_CALL ? step->ops : step;
    return op && op->event.type == MT_EVENT_OP && op->event.op.stream == stream;
}

static bool passes_filter(const mt_window *window, const mt_step *step)
{
    const mt_process *process = window->process;
    const mt_filter *filter = &process->filter;
    if (window->selects_all)
        return true;
    int64_t at_ns = mt_process_time_ns(process, step->event.start_ns);
    if ((filter->from_ns && at_ns < (int64_t)filter->from_ns) ||
        (filter->to_ns && at_ns >= (int64_t)filter->to_ns))
        return false;
    if (filter->by_stream && !is_on_stream(step, filter->stream))
        return false;
    if (!filter->by_device)
        return true;
    switch (step->event.type) {
    case MT_EVENT_CALL:
        return step->event.call.device == filter->device;
    case MT_EVENT_OP:
        return step->event.op.device == filter->device;
    case MT_EVENT_PAGING:
        return step->event.paging.device == filter->device ||
               step->event.paging.kind == MT_PAGING_CPU_FAULT;
    case MT_EVENT_TOTAL:
        return step->event.total.device == filter->device;
    default:
        return true;
    }
}

static void finish_call(mt_window *window, mt_step *step)
{
    const mt_call *call = &step->event.call;
    mt_family_finish(step);
    step->selected = passes_filter(window, step);
    thread_state *thread = thread_of(window, call->thread);
    if (thread->last_call == step)
        thread->last_call = NULL;
    mt_open_calls_remove(&window->calls, step);
    if (!mt_joining_of(step)->resolved && call->call_class == MT_CALL_COPY) {
        if (window->expired.count == MAX_EXPIRED)
            mt_map_clear(&window->expired, NULL);
        mt_map_put(&window->expired, call->correlation, window);
    }
}

/* Once the oldest of a correlation's operations goes without a call, they all do. */
static void abandon_early_ops(mt_window *window, uint64_t correlation)
{
    mt_step *op = mt_map_remove(&window->early_ops, correlation);
    for (mt_step *next = NULL; op; op = next) {
        next = op->next;
        op->next = NULL;
    }
}

static void count_launches(mt_window *window, mt_step *call)
{
    bool is_launch = call->selected && (MT_LAUNCH_CLASSES >> call->sort & 1);
    call->launches = window->launches += is_launch;
    call->thread_launches = thread_of(window, call->event.call.thread)->launches += is_launch;
}

static mt_step *next_step(mt_window *window)
{
    while (!window->ended && has_room(window) &&
           !(window->first && is_ready(window, window->first)))
        read_event(window);
    mt_step *step = window->first;
    if (!step)
        return NULL;
    window->first = mt_slot_of(step)->queued_next;
    window->handed_count++;
    /* While steps are held, they drop out of the nearest cache. */
    if (step->event.type == MT_EVENT_CALL)
        mt_prefetch_later_step(mt_slot_of(step), MT_CALL_STEP_BYTES);
    else
        mt_prefetch_later_step(mt_slot_of(step), MT_OTHER_STEP_BYTES);

    mt_step *call = step->event.type == MT_EVENT_CALL ? step : step->call;
    if (call && !mt_joining_of(call)->finished)
        finish_call(window, call);
    if (!call && step->event.type == MT_EVENT_OP)
        abandon_early_ops(window, step->event.op.correlation);
    /* A copy is in or out whole, whereas a graph's operations differ in stream. */
    bool follows_call = call && call->event.call.call_class != MT_CALL_GRAPH_LAUNCH;
    step->selected = follows_call ? call->selected : passes_filter(window, step);
    if (step == call)
        count_launches(window, step);
    return step;
}

MT_HOT_LOOP void mt_window_fill(mt_window *window, uint32_t skips, mt_batch *batch)
{
    mt_arena_release(&window->call_arena, batch->end_number);
    mt_arena_release(&window->other_arena, batch->end_number);
    size_t count = 0;
    mt_step *step = NULL;
    for (size_t i = 0; i < MT_BATCH_STEPS && (step = next_step(window)); i++) {
        batch->steps[count] = step;
        count += !(skips >> step->sort & 1);
    }
    batch->is_last = !step;
    batch->count = count;
    batch->progress = (double)mt_merge_progress_bytes(window->merge) /
                      (double)window->process->trace->event_bytes;
    batch->end_number = window->handed_count;
    /* A family gains no member once one is handed out, so the relatives have all been read. */
    mt_arena_pin(&window->call_arena, window->handed_count, window->read_count);
    mt_arena_pin(&window->other_arena, window->handed_count, window->read_count);
}

mt_window *mt_window_open(const mt_process *process, mt_error *error)
{
    mt_merge *merge = mt_merge_open(process->trace, error);
    if (!merge)
        return NULL;
    mt_window *window = mt_allocate(sizeof *window);
    window->process = process;
    window->merge = merge;
    const mt_filter *filter = &process->filter;
    window->selects_all =
        !filter->from_ns && !filter->to_ns && !filter->by_stream && !filter->by_device;
    return window;
}

bool mt_window_close(mt_window *window, mt_error *error)
{
    bool ok = mt_merge_close(window->merge, error);
    mt_arena_free(&window->call_arena);
    mt_arena_free(&window->other_arena);
    mt_map_clear(&window->threads, free);
    mt_map_clear(&window->calls.older, NULL);
    mt_map_clear(&window->early_ops, NULL);
    mt_map_clear(&window->expired, NULL);
    free(window);
    return ok;
}
