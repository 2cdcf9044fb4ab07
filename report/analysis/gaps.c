#include "report/analysis/gaps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CAUSE_NAME(NAME, name, meaning) name,
const char *const mt_gap_cause_names[MT_CAUSE_COUNT] = {MT_GAP_CAUSES(CAUSE_NAME)};
#define CAUSE_MEANING(NAME, name, meaning) meaning,
const char *const mt_gap_cause_meanings[MT_CAUSE_COUNT] = {MT_GAP_CAUSES(CAUSE_MEANING)};

/* A device keeps a clock of its idle time, which runs only while it neither transfers, pages nor
 * computes. Threads are charged by that clock, so what the GPU was doing always comes first. */
typedef struct {
    uint64_t id;
    uint64_t now_ns;
    uint64_t transfer_until_ns;
    uint64_t paging_until_ns;
    uint64_t kernel_until_ns;
    uint64_t idle_from_ns; /* the latest of those four */
    uint64_t idle_ns;
    /* The gap that is open, or will open when the last transfer ends. */
    uint64_t gap_number;
    bool gap_exists;
    uint64_t idle_at_gap_ns;
    uint64_t paging_ns;
    uint64_t kernel_ns;
    const mt_place *after;
    mt_line_times idle_lines;
} device_state;

/* What one thread did during one device's idle time in its open gap. */
typedef struct {
    uint64_t gap_number;
    uint64_t charged_to_idle_ns;
    uint64_t shares_ns[MT_CAUSE_COUNT];
    /* The shares at the end of the call whose transfer will start first. From there on the transfer
     * was queued, and what the thread did no longer matters. */
    bool has_queued;
    uint64_t queued_ordinal;
    uint64_t queued_start_ns;
    uint64_t queued_shares_ns[MT_CAUSE_COUNT];
} account;

/* In order of precedence. */
typedef enum {
    LAYER_PROFILER,
    LAYER_SETUP,
    LAYER_CALL,
    LAYER_COUNT
} layer;

typedef struct {
    uint64_t until_ns[LAYER_COUNT]; /* 0 when the thread is not in one */
    mt_gap_cause causes[LAYER_COUNT];
    /* What follows from those two. */
    mt_gap_cause cause;
    layer first_to_end; /* LAYER_COUNT if it is in none */
    bool busy;
    /* Of the current call, if it queues a transfer. */
    bool queues;
    uint64_t ordinal;
    uint64_t transfer_start_ns;
    size_t transfer_device;
    MT_ARRAY(account) accounts; /* by device */
} thread_state;

struct mt_gaps {
    MT_ARRAY(device_state) devices;
    MT_ARRAY(thread_state) threads;
    MT_ARRAY(size_t) busy_threads;
    uint64_t sees;
    mt_gap gap;
    MT_ARRAY(mt_line_time) host_lines; /* of `gap` */
};

static size_t device_index(mt_gaps *gaps, uint64_t id)
{
    for (size_t i = 0; i < gaps->devices.count; i++) {
        if (gaps->devices.items[i].id == id)
            return i;
    }
    MT_PUSH(&gaps->devices)->id = id;
    return gaps->devices.count - 1;
}

static uint64_t idle_at(const device_state *device, uint64_t at_ns)
{
    return device->idle_ns + (MT_MAX(at_ns, device->idle_from_ns) - device->idle_from_ns);
}

static void occupy(device_state *device, uint64_t *until_ns, uint64_t end_ns)
{
    *until_ns = MT_MAX(*until_ns, end_ns);
    device->idle_from_ns = MT_MAX(device->idle_from_ns, end_ns);
}

static uint64_t spend(uint64_t *from_ns, uint64_t until_ns, uint64_t to_ns)
{
    uint64_t end_ns = MT_MIN(until_ns, to_ns);
    uint64_t spent_ns = end_ns > *from_ns ? end_ns - *from_ns : 0;
    *from_ns += spent_ns;
    return spent_ns;
}

static void advance_device(device_state *device, uint64_t to_ns)
{
    spend(&device->now_ns, device->transfer_until_ns, to_ns);
    device->paging_ns += spend(&device->now_ns, device->paging_until_ns, to_ns);
    device->kernel_ns += spend(&device->now_ns, device->kernel_until_ns, to_ns);
    device->idle_ns = idle_at(device, to_ns);
    occupy(device, &device->now_ns, to_ns);
}

static account *charge_device(mt_gaps *gaps, thread_state *thread, size_t index, uint64_t to_ns)
{
    const device_state *device = &gaps->devices.items[index];
    account *open = MT_AT(&thread->accounts, index);
    if (open->gap_number != device->gap_number) {
        open->gap_number = device->gap_number;
        open->charged_to_idle_ns = device->idle_at_gap_ns;
        open->has_queued = false;
        memset(open->shares_ns, 0, sizeof open->shares_ns);
    }
    uint64_t idle_ns = MT_MAX(idle_at(device, to_ns), open->charged_to_idle_ns);
    open->shares_ns[thread->cause] += idle_ns - open->charged_to_idle_ns;
    open->charged_to_idle_ns = idle_ns;
    return open;
}

static void charge(mt_gaps *gaps, thread_state *thread, uint64_t to_ns)
{
    for (size_t i = 0; i < gaps->devices.count; i++)
        charge_device(gaps, thread, i, to_ns);
}

static void note_queued(thread_state *thread, uint64_t now_ns)
{
    account *open = &thread->accounts.items[thread->transfer_device];
    if (thread->transfer_start_ns < now_ns ||
        (open->has_queued && open->queued_start_ns <= thread->transfer_start_ns))
        return;
    open->has_queued = true;
    open->queued_ordinal = thread->ordinal;
    open->queued_start_ns = thread->transfer_start_ns;
    memcpy(open->queued_shares_ns, open->shares_ns, sizeof open->shares_ns);
}

/* Must follow each change to the layers. */
static void review_layers(thread_state *thread)
{
    uint64_t first_end_ns = UINT64_MAX;
    thread->cause = MT_CAUSE_HOST;
    thread->first_to_end = LAYER_COUNT;
    for (layer i = LAYER_COUNT; i-- > 0;) {
        if (!thread->until_ns[i])
            continue;
        thread->cause = thread->causes[i];
        if (thread->until_ns[i] <= first_end_ns) {
            first_end_ns = thread->until_ns[i];
            thread->first_to_end = i;
        }
    }
}

static thread_state *thread_at(mt_gaps *gaps, size_t index)
{
    while (gaps->threads.count <= index)
        review_layers(MT_PUSH(&gaps->threads));
    return &gaps->threads.items[index];
}

/* Ends the thread's call and phases that end by `to_ns`, in order. */
static void advance_thread(mt_gaps *gaps, thread_state *thread, uint64_t to_ns)
{
    for (layer next = thread->first_to_end; next != LAYER_COUNT && thread->until_ns[next] <= to_ns;
         next = thread->first_to_end) {
        charge(gaps, thread, thread->until_ns[next]);
        if (next == LAYER_CALL && thread->queues)
            note_queued(thread, thread->until_ns[next]);
        thread->until_ns[next] = 0;
        review_layers(thread);
    }
    thread->busy = thread->first_to_end != LAYER_COUNT;
}

/* Must run before a device's state changes, since idle_at cannot look back past that. */
static void advance_threads(mt_gaps *gaps, uint64_t to_ns)
{
    for (size_t i = gaps->busy_threads.count; i-- > 0;) {
        thread_state *thread = &gaps->threads.items[gaps->busy_threads.items[i]];
        advance_thread(gaps, thread, to_ns);
        if (!thread->busy)
            gaps->busy_threads.items[i] = gaps->busy_threads.items[--gaps->busy_threads.count];
    }
}

static thread_state *enter(mt_gaps *gaps, const mt_step *step, layer level, mt_gap_cause cause)
{
    thread_state *thread = thread_at(gaps, step->thread);
    if (!thread->busy)
        *MT_PUSH(&gaps->busy_threads) = step->thread;
    advance_thread(gaps, thread, step->event.start_ns);
    charge(gaps, thread, step->event.start_ns);
    if (!thread->until_ns[level] || level == LAYER_CALL)
        thread->causes[level] = cause;
    thread->until_ns[level] = MT_MAX(thread->until_ns[level], MT_END_NS(&step->event));
    review_layers(thread);
    thread->busy = true;
    return thread;
}

static mt_gap_cause cause_of_call(const mt_step *step)
{
    const mt_call *call = &step->event.call;
    switch (call->call_class) {
    case MT_CALL_MEMSET:
        return mt_blocks_on_host_memory(call) ? MT_CAUSE_BLOCKING_CALL : MT_CAUSE_DRIVER;
    case MT_CALL_COPY:
        if (mt_is_staged(call))
            return MT_CAUSE_STAGING;
        return (call->flags & MT_FLAG_ASYNC) && call->dst_kind != MT_KIND_PAGEABLE &&
                       !mt_blocks_on_host_memory(call)
                   ? MT_CAUSE_DRIVER
                   : MT_CAUSE_BLOCKING_CALL;
    case MT_CALL_SYNC_DEVICE:
    case MT_CALL_SYNC_STREAM:
    case MT_CALL_SYNC_EVENT:
        /* Without GPU times, a wait may be for a kernel or for nothing. */
        return step->host_timed ? MT_CAUSE_UNKNOWN : MT_CAUSE_DRIVER;
    case MT_CALL_MODULE_LOAD:
        return MT_CAUSE_MODULE_LOAD;
    case MT_CALL_CONTEXT_INIT:
    case MT_CALL_RESET:
        return MT_CAUSE_CONTEXT_INIT;
    default:
        return mt_is_allocation_class(call->call_class) ? MT_CAUSE_ALLOCATION : MT_CAUSE_DRIVER;
    }
}

static void enter_call(mt_gaps *gaps, const mt_step *step)
{
    const mt_step *op = step->ops;
    while (op && !(mt_step_is_timed_op(op) && op->event.op.kind == MT_OP_COPY))
        op = op->next;
    size_t device = op ? device_index(gaps, op->event.op.device) : 0;
    thread_state *thread = enter(gaps, step, LAYER_CALL, cause_of_call(step));
    thread->queues = op != NULL;
    thread->ordinal = step->ordinal;
    thread->transfer_start_ns = op ? op->event.start_ns : 0;
    thread->transfer_device = device;
}

static void enter_phase(mt_gaps *gaps, const mt_step *step)
{
    uint64_t kind = step->event.phase.kind;
    if (kind == MT_PHASE_PROFILER)
        enter(gaps, step, LAYER_PROFILER, MT_CAUSE_PROFILER);
    else if (kind != MT_PHASE_QUEUE_FULL)
        enter(gaps, step, LAYER_SETUP,
              kind == MT_PHASE_MODULE_LOAD ? MT_CAUSE_MODULE_LOAD : MT_CAUSE_CONTEXT_INIT);
}

static device_state *advance_to(mt_gaps *gaps, uint64_t id, uint64_t to_ns)
{
    size_t index = device_index(gaps, id);
    advance_threads(gaps, to_ns);
    advance_device(&gaps->devices.items[index], to_ns);
    return &gaps->devices.items[index];
}

static void change_coverage(mt_gaps *gaps, const mt_coverage *coverage)
{
    bool keeps_timing = (gaps->sees & MT_SEES_GPU) && (coverage->sees & MT_SEES_GPU);
    gaps->sees = coverage->sees;
    for (size_t i = 0; i < gaps->devices.count && !keeps_timing; i++)
        gaps->devices.items[i].gap_exists = false;
}

static MT_RARE void take_sample(mt_gaps *gaps, const mt_step *step)
{
    const mt_sample *sample = &step->event.sample;
    for (size_t i = 0; i < gaps->devices.count; i++) {
        device_state *device = &gaps->devices.items[i];
        if (sample->start_ns >= device->idle_from_ns)
            mt_line_times_add(&device->idle_lines, step->sampled_origin, sample->period_ns);
    }
}

void mt_gaps_step(mt_gaps *gaps, const mt_step *step)
{
    const mt_event *event = &step->event;
    if (event->type == MT_EVENT_CALL) {
        if (!mt_call_is_a_note(&event->call))
            enter_call(gaps, step);
    } else if (event->type == MT_EVENT_PHASE) {
        enter_phase(gaps, step);
    } else if (mt_step_is_timed_op(step) && event->op.kind != MT_OP_COPY) {
        device_state *device = advance_to(gaps, event->op.device, event->start_ns);
        occupy(device, &device->kernel_until_ns, MT_END_NS(event));
    } else if (event->type == MT_EVENT_PAGING && event->duration_ns > 0) {
        device_state *device = advance_to(gaps, event->paging.device, event->start_ns);
        occupy(device, &device->paging_until_ns, MT_END_NS(event));
    } else if (event->type == MT_EVENT_COVERAGE) {
        change_coverage(gaps, &event->coverage);
    } else if (event->type == MT_EVENT_SAMPLE) {
        take_sample(gaps, step);
    }
}

static void split_idle(mt_gaps *gaps, const mt_step *call, const device_state *device, mt_gap *gap)
{
    uint64_t left_ns = device->idle_ns - device->idle_at_gap_ns;
    if (call && MT_END_NS(&call->event) > device->transfer_until_ns) {
        const account *open = charge_device(gaps, thread_at(gaps, call->thread),
                                            (size_t)(device - gaps->devices.items), device->now_ns);
        bool queued = open->has_queued && open->queued_ordinal == call->ordinal;
        const uint64_t *shares_ns = queued ? open->queued_shares_ns : open->shares_ns;
        for (int cause = MT_CAUSE_KERNEL + 1; cause < MT_CAUSE_COUNT; cause++) {
            if (shares_ns[cause] == 0)
                continue;
            gap->shares_ns[cause] = MT_MIN(shares_ns[cause], left_ns);
            left_ns -= gap->shares_ns[cause];
        }
    }
    gap->shares_ns[call ? MT_CAUSE_ENGINE : MT_CAUSE_UNKNOWN] += left_ns;
}

static int compare_longest_first(const void *left, const void *right)
{
    const mt_line_time *a = left;
    const mt_line_time *b = right;
    if (a->ns != b->ns)
        return a->ns < b->ns ? 1 : -1;
    return a->origin < b->origin ? -1 : 1;
}

/* A sample stands for a whole period, of which only a part may lie in the `host` share. Where the
 * samples come to more than the share, they divide it among their lines. */
static MT_RARE void name_host_lines(mt_gaps *gaps, const mt_line_times *sampled, mt_gap *gap)
{
    uint64_t left_ns = gap->shares_ns[MT_CAUSE_HOST];
    double sampled_ns = 0;
    for (size_t i = 0; i < sampled->lines.count; i++)
        sampled_ns += mt_ns(sampled->lines.items[i].ns);
    double scale = sampled_ns > mt_ns(left_ns) ? mt_ns(left_ns) / sampled_ns : 1;
    gaps->host_lines.count = 0;
    for (size_t i = 0; i < sampled->lines.count; i++) {
        mt_line_time line = sampled->lines.items[i];
        line.ns = MT_MIN((uint64_t)llround(mt_ns(line.ns) * scale), left_ns);
        left_ns -= line.ns;
        if (line.ns)
            *MT_PUSH(&gaps->host_lines) = line;
    }
    gap->host_lines = gaps->host_lines.items;
    gap->host_line_count = gaps->host_lines.count;
    if (gap->host_line_count > 1)
        qsort(gaps->host_lines.items, gap->host_line_count, sizeof(mt_line_time),
              compare_longest_first);
}

const mt_gap *mt_gaps_transfer(mt_gaps *gaps, const mt_step *call, uint64_t device_id,
                               uint64_t start_ns, uint64_t end_ns)
{
    device_state *device = advance_to(gaps, device_id, start_ns);
    mt_gap *gap = memset(&gaps->gap, 0, sizeof *gap);
    gap->exists = device->gap_exists;
    gap->after = device->after;
    if (gap->exists && start_ns > device->transfer_until_ns) {
        gap->total_ns = start_ns - device->transfer_until_ns;
        gap->shares_ns[MT_CAUSE_PAGE_FAULTS] = device->paging_ns;
        gap->shares_ns[MT_CAUSE_KERNEL] = device->kernel_ns;
        split_idle(gaps, call, device, gap);
        if (device->idle_lines.lines.count)
            name_host_lines(gaps, &device->idle_lines, gap);
    }
    if (end_ns >= device->transfer_until_ns) {
        occupy(device, &device->transfer_until_ns, end_ns);
        device->after = call ? call->place : NULL;
    }
    device->gap_number++;
    /* Operations still trickle in after a sampling window closes, with others missing between. */
    device->gap_exists = (gaps->sees & MT_SEES_GPU) || (call && call->host_timed);
    device->idle_at_gap_ns = device->idle_ns;
    device->paging_ns = device->kernel_ns = 0;
    device->idle_lines.lines.count = 0;
    return gap;
}

mt_gap_cause mt_gap_main_cause(const mt_gap *gap)
{
    int main_cause = 0;
    for (int cause = 1; cause < MT_CAUSE_COUNT; cause++) {
        if (gap->shares_ns[cause] > gap->shares_ns[main_cause])
            main_cause = cause;
    }
    return (mt_gap_cause)main_cause;
}

mt_gaps *mt_gaps_new(void)
{
    mt_gaps *gaps = mt_allocate(sizeof *gaps);
    gaps->sees = MT_SEES_GPU;
    return gaps;
}

void mt_gaps_free(mt_gaps *gaps)
{
    for (size_t i = 0; i < gaps->threads.count; i++)
        free(gaps->threads.items[i].accounts.items);
    for (size_t i = 0; i < gaps->devices.count; i++)
        mt_line_times_release(&gaps->devices.items[i].idle_lines);
    free(gaps->host_lines.items);
    free(gaps->threads.items);
    free(gaps->devices.items);
    free(gaps->busy_threads.items);
    free(gaps);
}
