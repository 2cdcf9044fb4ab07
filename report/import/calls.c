#include "report/import/calls.h"

#include "report/import/apis.h"
#include "report/policy.h"
#include "report/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_DEVICES = 256,
    NOT_READY = 600,
    FLAG_BITS = MT_TRAIT_PER_THREAD - 1,
    /* A context takes 50 ms and more to create; a first allocation without one takes far less. */
    MIN_CONTEXT_NS = 20000000,
    /* No free takes this long by itself. */
    MAX_FREE_NS = 200000000,
    /* Between two queries, more work than this means that the thread was not just waiting. */
    POLL_WORK_NS = 20000,
    /* Handles of events: one for every record that the profile does not name, one that is never
     * recorded, and then CUPTI's ids. */
    UNKNOWN_RECORD = 0,
    UNKNOWN_EVENT = 1,
    /* How many recent streams a synchronise of an unknown one may be matched with. */
    RECENT_STREAMS = 16,
    /* Allocations that are never freed must not pile up. */
    MAX_UNFREED = 1 << 16,
};

typedef struct {
    int64_t busy_until_ns;
    int64_t polls_from_ns; /* the start of a run of queries that were not ready */
    uint32_t stream;       /* that it last used */
    uint32_t device;
    bool has_called, is_polling, is_capturing, has_open_copy;
} thread_state;

typedef struct {
    uint32_t stream, device;
    int64_t end_ns; /* of the work queued so far */
} stream_work;

/* A free can only be for an allocation of its own family. */
typedef enum {
    ON_DEVICE,
    PINNED,
    REGISTERED,
    ARRAY,
    PHYSICAL,
    FAMILY_COUNT
} family;

struct mt_calls {
    mt_definitions *definitions;
    mt_stacks *stacks;
    const mt_profiled *process;
    uint64_t shift_ns;
    mt_map apis; /* name -> mt_named_api */
    mt_map threads;
    mt_map declared_streams;
    mt_detail_list details;
    stream_work recent[RECENT_STREAMS];
    size_t recent_count;
    bool has_context[MAX_DEVICES];
    MT_ARRAY(uint64_t) unfreed[FAMILY_COUNT];
    uint64_t allocation_count;
    uint64_t last_thread;
    int64_t last_end_ns;
    uint64_t unrecorded_copies;
};

mt_calls *mt_calls_new(mt_definitions *definitions, mt_stacks *stacks, const mt_profiled *process,
                       uint64_t shift_ns)
{
    mt_calls *calls = mt_allocate(sizeof *calls);
    calls->definitions = definitions;
    calls->stacks = stacks;
    calls->process = process;
    calls->shift_ns = shift_ns;
    return calls;
}

void mt_calls_close(mt_calls *calls)
{
    mt_profile *profile = calls->definitions->profile;
    uint64_t count = calls->unrecorded_copies;
    if (count)
        *MT_PUSH(&profile->notes) =
            mt_format("%s: left out %s cop%s with no record on the GPU: empty, within the host, "
                      "or unfinished when the profile ended",
                      profile->path, mt_count_text(count).text, count == 1 ? "y" : "ies");
    if (calls->allocation_count && (calls->process->lacks & MT_NEEDS(ALLOCATIONS)))
        *MT_PUSH(&profile->notes) =
            mt_format("%s has no sizes of allocations, so they are timed but not listed. "
                      "`memtrace run` records them, as does nsys with --cuda-memory-usage=true",
                      profile->path);
    mt_map_clear(&calls->apis, free);
    mt_map_clear(&calls->threads, free);
    mt_map_clear(&calls->declared_streams, NULL);
    for (int i = 0; i < FAMILY_COUNT; i++)
        free(calls->unfreed[i].items);
    free(calls->details.items);
    free(calls);
}

uint64_t mt_calls_busy_thread(const mt_calls *calls, int64_t at_ns)
{
    return at_ns < calls->last_end_ns ? calls->last_thread : 0;
}

static const mt_detail *detail_of(const mt_calls *calls, mt_detail_kind kind)
{
    for (size_t i = 0; i < calls->details.count; i++) {
        if (calls->details.items[i].kind == kind)
            return &calls->details.items[i];
    }
    return NULL;
}

static void add(const mt_calls *calls, mt_event event)
{
    mt_writer_add(calls->definitions->writer, &event);
}

static void add_phase(const mt_calls *calls, const mt_span *span, mt_phase_kind kind,
                      int64_t end_ns)
{
    add(calls, (mt_event){MT_EVENT_PHASE,
                          .phase = {(uint64_t)span->start_ns + calls->shift_ns,
                                    (uint64_t)(end_ns - span->start_ns), span->thread, kind}});
}

/* The handle that stands for CUPTI's id. A non-blocking stream is declared before its first use. */
static uint64_t use_stream(mt_calls *calls, uint32_t stream, const mt_call *call)
{
    const mt_stream_kind *kind = mt_map_get(&calls->process->stream_kinds, stream);
    if (stream == 0 || (kind && *kind == MT_STREAM_IS_DEFAULT))
        return MT_STREAM_LEGACY;
    uint64_t handle = (uint64_t)stream + MT_STREAM_PER_THREAD;
    if (!kind && !mt_map_get(&calls->declared_streams, stream)) {
        mt_map_put(&calls->declared_streams, stream, calls);
        add(calls, (mt_event){MT_EVENT_CALL, .call = {.start_ns = call->start_ns,
                                                      .stream = handle,
                                                      .stack = call->stack,
                                                      .api = call->api,
                                                      .call_class = MT_CALL_STREAM_CREATE,
                                                      .flags = MT_FLAG_CARRIED,
                                                      .thread = call->thread,
                                                      .device = call->device,
                                                      .argument = 1}});
    }
    return handle;
}

static void note_work(mt_calls *calls, const mt_detail *op)
{
    size_t count = MT_MIN(calls->recent_count, RECENT_STREAMS);
    size_t at = 0;
    while (at < count && calls->recent[at].stream != op->stream)
        at++;
    at = at < count ? at : calls->recent_count++ % RECENT_STREAMS;
    calls->recent[at] = (stream_work){op->stream, op->device, op->end_ns};
}

static void describe_work(mt_calls *calls, thread_state *thread, const mt_detail *first,
                          mt_call *call)
{
    unsigned directions = 0;
    for (size_t i = 0; i < calls->details.count; i++) {
        const mt_detail *op = &calls->details.items[i];
        if (op->kind != MT_DETAIL_OP)
            continue;
        call->bytes += op->bytes;
        directions |= 1U << op->direction;
        note_work(calls, op);
    }
    thread->stream = first->stream;
    thread->device = first->device;
    if (call->call_class == MT_CALL_LAUNCH || call->call_class == MT_CALL_GRAPH_LAUNCH) {
        call->bytes = 0;
    } else if (!(call->flags & MT_FLAG_BATCH) && (directions >> MT_DIR_D2H & 1) &&
               (directions >> MT_DIR_H2D & 1)) {
        /* A copy between GPUs that went through the host. */
        call->bytes /= 2;
        call->direction = MT_DIR_P2P;
        call->src_kind = call->dst_kind = MT_KIND_DEVICE;
    } else {
        call->direction = first->direction;
        call->src_kind = first->src_kind;
        call->dst_kind = first->dst_kind;
    }
}

/* The profile does not list a batch's items, so each operation counts as one. */
static void write_items(const mt_calls *calls, const mt_call *batch)
{
    for (size_t i = 0; i < calls->details.count; i++) {
        const mt_detail *op = &calls->details.items[i];
        if (op->kind == MT_DETAIL_OP)
            add(calls, (mt_event){MT_EVENT_PART, .part = {.start_ns = batch->start_ns,
                                                          .thread = batch->thread,
                                                          .bytes = op->bytes,
                                                          .direction = op->direction,
                                                          .src_kind = op->src_kind,
                                                          .dst_kind = op->dst_kind}});
    }
}

/* A synchronise right after an async copy completes it. Any other was for the stream whose work
 * ended last before it returned. */
static void guess_awaited_stream(const mt_calls *calls, thread_state *thread, const mt_span *span)
{
    int64_t latest_ns = span->start_ns;
    for (size_t i = 0; !thread->has_open_copy && i < MT_MIN(calls->recent_count, RECENT_STREAMS);
         i++) {
        const stream_work *work = &calls->recent[i];
        if (work->end_ns > latest_ns && work->end_ns - span->end_ns <= (int64_t)MT_CLOCK_SKEW_NS) {
            latest_ns = work->end_ns;
            thread->stream = work->stream;
            thread->device = work->device;
        }
    }
}

static void describe_order(const mt_calls *calls, thread_state *thread, const mt_span *span,
                           mt_call *call)
{
    const mt_detail *order = detail_of(calls, MT_DETAIL_ORDER);
    bool names_event = order && order->event;
    if (order) {
        thread->device = order->device;
        thread->stream = order->stream ? order->stream : thread->stream;
    } else if (call->call_class == MT_CALL_SYNC_STREAM) {
        guess_awaited_stream(calls, thread, span);
    }
    if (call->call_class == MT_CALL_EVENT_RECORD)
        call->handle = names_event ? UNKNOWN_EVENT + (uint64_t)order->event : UNKNOWN_RECORD;
    else if (call->call_class == MT_CALL_SYNC_EVENT || call->call_class == MT_CALL_STREAM_WAIT)
        call->handle = UNKNOWN_EVENT + (names_event ? (uint64_t)order->event : 0);
}

static family family_of(const mt_named_api *api)
{
    if (api->traits & MT_FLAG_PHYSICAL)
        return PHYSICAL;
    if (api->traits & MT_FLAG_REGISTER)
        return REGISTERED;
    return strstr(api->name, "Host") ? PINNED : strstr(api->name, "Array") ? ARRAY : ON_DEVICE;
}

/* Without addresses, a free is taken to be for the latest allocation, as in a loop. A number in
 * `handle` then ties the two. */
static void describe_memory(mt_calls *calls, thread_state *thread, const mt_named_api *api,
                            mt_call *call)
{
    const mt_detail *memory = detail_of(calls, MT_DETAIL_MEMORY);
    family kin = family_of(api);
    bool allocates = call->call_class == MT_CALL_ALLOC;
    if (allocates)
        call->dst_kind = api->traits & MT_TRAIT_PINNED    ? MT_KIND_PINNED
                         : api->traits & MT_TRAIT_MANAGED ? MT_KIND_MANAGED
                         : kin == ARRAY                   ? MT_KIND_ARRAY
                                                          : MT_KIND_DEVICE;
    if (memory) {
        call->dst = memory->address;
        call->bytes = allocates ? memory->bytes : 0;
        thread->stream = memory->stream ? memory->stream : thread->stream;
        if (memory->dst_kind == MT_KIND_DEVICE)
            thread->device = memory->device;
    } else if (call->result == 0 && allocates) {
        calls->unfreed[kin].count -= calls->unfreed[kin].count == MAX_UNFREED;
        call->handle = *MT_PUSH(&calls->unfreed[kin]) = ++calls->allocation_count;
    } else if (call->result == 0 && calls->unfreed[kin].count) {
        call->handle = calls->unfreed[kin].items[--calls->unfreed[kin].count];
    }
}

static bool queues_work(uint64_t call_class)
{
    return call_class == MT_CALL_COPY || call_class == MT_CALL_MEMSET ||
           call_class == MT_CALL_LAUNCH || call_class == MT_CALL_GRAPH_LAUNCH;
}

static void describe(mt_calls *calls, thread_state *thread, const mt_span *span,
                     const mt_named_api *api, mt_call *call)
{
    static const uint8_t classes[MT_OP_COUNT] = {MT_CALL_COPY, MT_CALL_MEMSET, MT_CALL_LAUNCH};
    const mt_detail *op = detail_of(calls, MT_DETAIL_OP);
    if (op && !api->is_known) {
        call->call_class = classes[op->op_kind];
        call->flags |= MT_FLAG_ASYNC;
    }
    if (op && queues_work(call->call_class)) {
        describe_work(calls, thread, op, call);
    } else if (queues_work(call->call_class) && thread->is_capturing) {
        call->flags |= MT_FLAG_CAPTURED;
    } else if (call->call_class == MT_CALL_COPY && !(call->flags & MT_FLAG_CAPTURED) &&
               call->result == 0) {
        calls->unrecorded_copies++;
        call->call_class = MT_CALL_OTHER;
    } else if (call->call_class == MT_CALL_ALLOC || call->call_class == MT_CALL_FREE) {
        describe_memory(calls, thread, api, call);
    } else {
        describe_order(calls, thread, span, call);
    }
    call->device = thread->device;
    thread->has_open_copy = call->call_class == MT_CALL_COPY && (call->flags & MT_FLAG_ASYNC);
    if (api->traits & (MT_TRAIT_BEGINS_CAPTURE | MT_TRAIT_ENDS_CAPTURE))
        thread->is_capturing = api->traits & MT_TRAIT_BEGINS_CAPTURE;
}

/* The runtime creates a device's context inside the first call that needs one, and profiles do not
 * show that. A call that waits for work from before the profile is long too, but it creates none.
 */
static void find_context(mt_calls *calls, const mt_span *span, const mt_call *call)
{
    bool *has_context = &calls->has_context[call->device % MAX_DEVICES];
    if (*has_context || call->call_class == MT_CALL_MODULE_LOAD)
        return;
    *has_context = true;
    const mt_detail *op = detail_of(calls, MT_DETAIL_OP);
    int64_t end_ns = op ? MT_MIN(op->start_ns, span->end_ns) : span->end_ns;
    bool waits = call->call_class >= MT_CALL_SYNC_DEVICE && call->call_class <= MT_CALL_SYNC_EVENT;
    if (!waits && end_ns - span->start_ns >= MIN_CONTEXT_NS)
        add_phase(calls, span, MT_PHASE_CONTEXT_INIT, end_ns);
}

/* cuBLAS and cuDNN load their code inside a cudaFree(NULL), which can take seconds. */
static void find_loading(const mt_calls *calls, const mt_span *span)
{
    int64_t idle_from_ns = span->start_ns;
    for (size_t i = 0; i < MT_MIN(calls->recent_count, RECENT_STREAMS); i++)
        idle_from_ns = MT_MAX(idle_from_ns, calls->recent[i].end_ns);
    if (span->end_ns - idle_from_ns > MAX_FREE_NS)
        add_phase(calls, span, MT_PHASE_MODULE_LOAD,
                  span->start_ns + (span->end_ns - idle_from_ns));
}

/* As in the tracer, a run of queries is one call, up to the one that is ready. Returns whether the
 * query ends such a run. Without results, a query says nothing. */
static bool ends_polling(const mt_calls *calls, thread_state *thread, mt_span *span)
{
    bool goes_on = thread->is_polling && span->start_ns - thread->busy_until_ns <= POLL_WORK_NS;
    if (!goes_on)
        thread->polls_from_ns = span->start_ns;
    thread->is_polling = span->result == NOT_READY;
    span->start_ns = thread->polls_from_ns;
    return calls->definitions->profile->has_results && goes_on && !thread->is_polling;
}

static const mt_named_api *api_of(mt_calls *calls, uint32_t name)
{
    mt_named_api *api = mt_map_get(&calls->apis, name);
    if (!api) {
        api = mt_map_obtain(&calls->apis, name, sizeof *api);
        *api = mt_api_named(mt_profile_text(calls->definitions->profile, name));
    }
    return api;
}

static void write_call(mt_calls *calls, thread_state *thread, const mt_span *span,
                       const mt_named_api *api)
{
    mt_call call = {.start_ns = (uint64_t)span->start_ns + calls->shift_ns,
                    .duration_ns = (uint64_t)(span->end_ns - span->start_ns),
                    .correlation = span->correlation,
                    .api = mt_define_string(calls->definitions, api->name),
                    .call_class = api->call_class,
                    .flags = (api->traits & FLAG_BITS) | MT_FLAG_TIMED,
                    .result = span->result,
                    .thread = span->thread};
    describe(calls, thread, span, api, &call);
    mt_stacks_place(calls->stacks, span, api->name, &call);
    if (call.call_class != MT_CALL_STREAM_CREATE)
        call.stream = use_stream(calls, thread->stream, &call);
    add(calls, (mt_event){MT_EVENT_CALL, .call = call});
    if (call.call_class == MT_CALL_COPY && (call.flags & MT_FLAG_BATCH))
        write_items(calls, &call);
    find_context(calls, span, &call);
    if (call.call_class == MT_CALL_FREE && !call.dst)
        find_loading(calls, span);
}

void mt_calls_write(mt_calls *calls, const mt_span *span)
{
    thread_state *thread = mt_map_obtain(&calls->threads, span->thread, sizeof *thread);
    const mt_named_api *api = api_of(calls, span->name);
    /* The driver's calls lie inside the runtime's, and a call with a backtrace is there twice. */
    if (thread->has_called && span->start_ns < thread->busy_until_ns &&
        span->end_ns <= thread->busy_until_ns) {
        if (api->call_class == MT_CALL_MODULE_LOAD)
            add_phase(calls, span, MT_PHASE_MODULE_LOAD, span->end_ns);
        else if (api->call_class == MT_CALL_CONTEXT_INIT)
            add_phase(calls, span, MT_PHASE_CONTEXT_INIT, span->end_ns);
        return;
    }
    mt_profile_details(calls->definitions->profile, calls->process, span->correlation,
                       &calls->details);
    calls->last_thread = span->thread;
    calls->last_end_ns = span->end_ns;
    if (!api->is_known && !detail_of(calls, MT_DETAIL_OP))
        return;
    mt_span whole = *span;
    thread->is_polling &= !!(api->traits & MT_FLAG_POLL);
    if (!(api->traits & MT_FLAG_POLL) || ends_polling(calls, thread, &whole))
        write_call(calls, thread, &whole, api);
    thread->has_called = true;
    thread->busy_until_ns = span->end_ns;
}
