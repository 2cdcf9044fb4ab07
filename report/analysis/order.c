#include "report/analysis/order.h"

#include "report/policy.h"

#include <stdlib.h>
#include <string.h>

#define ANY_TIME_NS 1e30

typedef struct {
    bool non_blocking;
    uint64_t device;
    uint64_t context; /* 0 unless the call that made it named one */
    mt_moment end;
} stream_state;

typedef enum {
    ENGINE_UP,
    ENGINE_DOWN,
    ENGINE_COMPUTE,
    ENGINE_COUNT
} engine_kind;

typedef struct {
    stream_state legacy;
    mt_moment blocking_streams;
    mt_moment all_streams;
    mt_engine engines[ENGINE_COUNT];
} device_state;

/* Where a call's work goes. */
typedef struct {
    device_state *device;
    stream_state *stream;
    mt_engine *engine; /* NULL if it needs none to itself */
} route;

struct mt_order {
    double start_ns;
    size_t variant_count;
    MT_ARRAY(device_state *) devices;
    mt_map streams;
    uint64_t last_key;
    stream_state *last_stream;
    mt_map events;
    mt_map concurrent_kernels; /* by name: those that were seen to run beside another */
    route route;               /* of the current call */
};

static void clear(const mt_order *order, mt_moment *moment)
{
    moment->observed_ns = 0;
    moment->work = (mt_work){0};
    for (size_t i = 0; i < order->variant_count; i += MT_VARIANTS_AT_ONCE)
        __builtin_memset(&moment->variants_ns[i], 0, MT_VARIANTS_AT_ONCE * sizeof(double));
}

static stream_state *stream_of(mt_order *order, device_state *device, const mt_call *call)
{
    if (call->stream <= MT_STREAM_LEGACY)
        return &device->legacy;
    uint64_t key =
        call->stream == MT_STREAM_PER_THREAD ? mt_key(call->thread, call->device) : call->stream;
    if (!order->last_stream || order->last_key != key) {
        order->last_stream = mt_map_obtain(&order->streams, key, sizeof(stream_state));
        order->last_stream->device = call->device;
    }
    order->last_key = key;
    return order->last_stream;
}

static mt_engine *engine_of(device_state *device, const mt_call *call)
{
    if (call->call_class == MT_CALL_LAUNCH)
        return &device->engines[ENGINE_COMPUTE];
    if (call->call_class != MT_CALL_COPY || !mt_crosses_link(call->direction))
        return NULL;
    return &device->engines[call->direction == MT_DIR_H2D ? ENGINE_UP : ENGINE_DOWN];
}

static route route_of(mt_order *order, const mt_call *call)
{
    device_state **device = MT_AT(&order->devices, call->device);
    if (!*device)
        *device = mt_allocate(sizeof **device);
    return (route){*device, stream_of(order, *device, call), engine_of(*device, call)};
}

/* The trace has the last word: work that was still running at `by_ns` was not waited for. That
 * covers streams whose flags were not seen. */
static void await(const mt_order *order, mt_moment *awaited, const mt_moment *work, double by_ns)
{
    if (work && work->observed_ns <= by_ns)
        mt_moment_merge(awaited, work, order->variant_count);
}

static uint64_t kernel_of(const mt_step *step)
{
    return step->sort == MT_CALL_LAUNCH && step->ops ? step->ops->event.op.name : 0;
}

/* Kernels that have been seen to run beside others do not fill the GPU, and so need not wait for
 * each other. Ends that merely overlap show nothing: a full GPU frees its cores one by one. */
static bool leaves_room(mt_order *order, const mt_step *step, double overlap_ns)
{
    uint64_t kernel = kernel_of(step);
    uint64_t other = order->route.engine->kernel;
    if (!kernel || !other)
        return false;
    if (overlap_ns > MT_CONCURRENT_SHARE * mt_ns(step->gpu_end_ns - step->gpu_start_ns)) {
        mt_map_put(&order->concurrent_kernels, kernel, order);
        mt_map_put(&order->concurrent_kernels, other, order);
    }
    return order->concurrent_kernels.count && mt_map_get(&order->concurrent_kernels, kernel) &&
           mt_map_get(&order->concurrent_kernels, other);
}

/* Operations that overlapped shared their engine, so the later could not have ended any sooner
 * after the earlier, whenever it had started. */
static void await_engine(mt_order *order, const mt_step *step, double start_ns, mt_awaited *awaited)
{
    const mt_engine *engine = awaited->engine;
    double overlap_ns = MT_MAX(engine->end.observed_ns - start_ns, 0);
    awaited->overlap_ns = overlap_ns;
    awaited->after_other_stream = engine->stream != order->route.stream;
    awaited->awaits_engine =
        !leaves_room(order, step, awaited->after_other_stream ? overlap_ns : 0) &&
        overlap_ns <= mt_ns(step->gpu_end_ns - step->gpu_start_ns);
}

static void await_stream(const mt_order *order, mt_moment *awaited, double by_ns)
{
    const device_state *device = order->route.device;
    const stream_state *stream = order->route.stream;
    await(order, awaited, &stream->end, by_ns);
    if (stream == &device->legacy)
        await(order, awaited, &device->blocking_streams, by_ns);
    else if (!stream->non_blocking)
        await(order, awaited, &device->legacy.end, by_ns);
}

/* A context that a call names stands for the streams that were made in it. One that has none is
 * taken for the current device's primary context, which covers all of the device's streams. */
static bool has_streams(const mt_order *order, uint64_t context)
{
    size_t cursor = 0;
    const stream_state *stream = NULL;
    while ((stream = mt_map_next(&order->streams, &cursor)) && stream->context != context) {
    }
    return stream != NULL;
}

static void await_context(const mt_order *order, uint64_t context, mt_moment *awaited, double by_ns)
{
    if (!has_streams(order, context))
        await(order, awaited, &order->route.device->all_streams, by_ns);
    size_t cursor = 0;
    for (const stream_state *stream = NULL; (stream = mt_map_next(&order->streams, &cursor));) {
        if (stream->context == context)
            await(order, awaited, &stream->end, by_ns);
    }
}

static bool await_work(mt_order *order, const mt_step *step, mt_awaited *awaited)
{
    const mt_call *call = &step->event.call;
    double returned_ns = mt_ns(MT_END_NS(call)) - order->start_ns + MT_CLOCK_SKEW_NS;
    switch (call->call_class) {
    case MT_CALL_COPY:
    case MT_CALL_MEMSET:
    case MT_CALL_LAUNCH:
    case MT_CALL_GRAPH_LAUNCH: {
        double by_ns = step->timed ? mt_ns(step->gpu_start_ns) - order->start_ns : ANY_TIME_NS;
        /* The next operation of a stream can start a moment before this one's recorded end. */
        await_stream(order, &awaited->streams, by_ns + MT_CLOCK_SKEW_NS / 10);
        awaited->engine = order->route.engine;
        if (awaited->engine)
            await_engine(order, step, by_ns, awaited);
        return true;
    }
    case MT_CALL_SYNC_STREAM:
        await_stream(order, &awaited->streams, returned_ns);
        return true;
    case MT_CALL_SYNC_EVENT:
        await(order, &awaited->streams, mt_map_get(&order->events, call->handle), returned_ns);
        return true;
    case MT_CALL_FREE:
        if (call->flags & MT_FLAG_ASYNC)
            return false;
        /* The other frees synchronise the device. */
        __attribute__((fallthrough));
    case MT_CALL_SYNC_DEVICE:
    case MT_CALL_RESET:
        if (call->src)
            await_context(order, call->src, &awaited->streams, returned_ns);
        else
            await(order, &awaited->streams, &order->route.device->all_streams, returned_ns);
        return true;
    default:
        if (call->flags & MT_FLAG_HOLDS_STREAM)
            await_stream(order, &awaited->streams, ANY_TIME_NS);
        return call->flags & MT_FLAG_HOLDS_STREAM;
    }
}

bool mt_order_awaited(mt_order *order, const mt_step *step, mt_awaited *awaited)
{
    clear(order, &awaited->streams);
    awaited->engine = NULL;
    awaited->awaits_engine = false;
    order->route = route_of(order, &step->event.call);
    awaited->kernels_until_ns = order->route.device->engines[ENGINE_COMPUTE].end.observed_ns;
    bool depends = mt_call_ran(&step->event.call) && await_work(order, step, awaited);
    awaited->observed_ns = awaited->streams.observed_ns;
    if (awaited->awaits_engine)
        awaited->observed_ns =
            MT_MAX(awaited->observed_ns, awaited->engine->end.observed_ns - awaited->overlap_ns);
    return depends;
}

static void extend_stream(const mt_order *order, const mt_moment *end)
{
    device_state *device = order->route.device;
    stream_state *stream = order->route.stream;
    mt_moment_merge(&stream->end, end, order->variant_count);
    mt_moment_merge(&device->all_streams, end, order->variant_count);
    if (stream != &device->legacy && !stream->non_blocking)
        mt_moment_merge(&device->blocking_streams, end, order->variant_count);
}

static void extend_context(const mt_order *order, const mt_call *call, const mt_moment *end)
{
    bool is_primary = !has_streams(order, call->src);
    if (is_primary)
        extend_stream(order, end);
    size_t cursor = 0;
    for (stream_state *stream = NULL; (stream = mt_map_next(&order->streams, &cursor));) {
        if (is_primary ? stream->device == call->device : stream->context == call->src)
            mt_moment_merge(&stream->end, end, order->variant_count);
    }
}

static void extend_engine(const mt_order *order, const mt_step *step, const mt_moment *end)
{
    mt_engine *engine = order->route.engine;
    if (!engine || end->observed_ns <= engine->end.observed_ns)
        return;
    engine->place = step->place;
    engine->bytes = step->event.call.bytes;
    engine->stream = order->route.stream;
    engine->kernel = kernel_of(step);
    mt_moment_merge(&engine->end, end, 0);
}

void mt_order_advance(mt_order *order, const mt_step *step, const mt_moment *op_end)
{
    const mt_call *call = &step->event.call;
    /* A stream that was made while nothing was recorded is carried over with its flags. */
    if (call->call_class == MT_CALL_STREAM_CREATE && call->result == 0 &&
        call->stream > MT_STREAM_PER_THREAD) {
        stream_state *stream = route_of(order, call).stream;
        stream->non_blocking = call->argument & 1;
        stream->context = call->src;
        clear(order, &stream->end);
    } else if (op_end && mt_call_ran(call)) {
        extend_stream(order, op_end);
        extend_engine(order, step, op_end);
    } else if (mt_step_is_call(step, MT_CALL_EVENT_RECORD)) {
        mt_moment *event = mt_map_obtain(&order->events, call->handle, sizeof *event);
        clear(order, event);
        if (call->src)
            await_context(order, call->src, event, ANY_TIME_NS);
        else
            await_stream(order, event, ANY_TIME_NS);
    } else if (mt_step_is_call(step, MT_CALL_STREAM_WAIT)) {
        const mt_moment *event = mt_map_get(&order->events, call->handle);
        if (event && call->src)
            extend_context(order, call, event);
        else if (event)
            extend_stream(order, event);
    }
}

void mt_order_merge_all(const mt_order *order, mt_moment *moment)
{
    for (size_t i = 0; i < order->devices.count; i++) {
        if (order->devices.items[i])
            mt_moment_merge(moment, &order->devices.items[i]->all_streams, order->variant_count);
    }
}

void mt_moment_restart(mt_moment *moment, size_t variant_count)
{
    for (size_t i = 0; i < variant_count; i++)
        moment->variants_ns[i] = moment->observed_ns;
}

void mt_order_restart(mt_order *order)
{
    size_t count = order->variant_count;
    for (size_t i = 0; i < order->devices.count; i++) {
        device_state *device = order->devices.items[i];
        if (!device)
            continue;
        mt_moment_restart(&device->legacy.end, count);
        mt_moment_restart(&device->blocking_streams, count);
        mt_moment_restart(&device->all_streams, count);
        for (int kind = 0; kind < ENGINE_COUNT; kind++)
            mt_moment_restart(&device->engines[kind].end, count);
    }
    size_t cursor = 0;
    for (stream_state *stream = NULL; (stream = mt_map_next(&order->streams, &cursor));)
        mt_moment_restart(&stream->end, count);
    cursor = 0;
    for (mt_moment *event = NULL; (event = mt_map_next(&order->events, &cursor));)
        mt_moment_restart(event, count);
}

mt_order *mt_order_new(uint64_t start_ns, size_t variant_count)
{
    mt_order *order = mt_allocate(sizeof *order);
    order->start_ns = mt_ns(start_ns);
    order->variant_count = variant_count;
    return order;
}

void mt_order_free(mt_order *order)
{
    for (size_t i = 0; i < order->devices.count; i++)
        free(order->devices.items[i]);
    free(order->devices.items);
    mt_map_clear(&order->streams, free);
    mt_map_clear(&order->events, free);
    mt_map_clear(&order->concurrent_kernels, NULL);
    free(order);
}
