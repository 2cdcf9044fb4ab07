#include "report/analysis/order.h"

#include <stdlib.h>
#include <string.h>

/* The GPU's and the host's clocks have been seen 9 us apart. */
#define CLOCK_SKEW_NS 20000.0

typedef struct {
    mt_moment end;
    bool non_blocking;
} stream_state;

typedef enum {
    ENGINE_NONE,
    ENGINE_UP,
    ENGINE_DOWN,
    ENGINE_COMPUTE,
    ENGINE_COUNT
} engine;

typedef struct {
    stream_state legacy;
    mt_moment blocking_streams;
    mt_moment all_streams;
    mt_moment engines[ENGINE_COUNT];
} device_state;

/* Where a call's work goes. */
typedef struct {
    device_state *device;
    stream_state *stream;
    mt_moment *engine; /* NULL if it needs none to itself */
} route;

struct mt_order {
    double start_ns;
    size_t lane_count;
    MT_ARRAY(device_state) devices;
    mt_map streams;
    uint64_t last_key;
    stream_state *last_stream;
    mt_map events;
    route route; /* of the current call */
};

static void clear(const mt_order *order, mt_moment *mark)
{
    mark->observed_ns = mark->kernel_ns = 0;
    mark->kernel = 0;
    if (order->lane_count)
        memset(mark->lanes_ns, 0, sizeof mark->lanes_ns);
}

static stream_state *stream_of(mt_order *order, device_state *device, const mt_call *call)
{
    if (call->stream <= MT_STREAM_LEGACY)
        return &device->legacy;
    uint64_t key =
        call->stream == MT_STREAM_PER_THREAD ? mt_key(call->thread, call->device) : call->stream;
    if (!order->last_stream || order->last_key != key)
        order->last_stream = mt_map_obtain(&order->streams, key, sizeof(stream_state));
    order->last_key = key;
    return order->last_stream;
}

static engine engine_of(const mt_call *call)
{
    if (call->call_class == MT_CALL_LAUNCH)
        return ENGINE_COMPUTE;
    if (call->call_class != MT_CALL_COPY || !mt_crosses_link(call->direction))
        return ENGINE_NONE;
    return call->direction == MT_DIR_H2D ? ENGINE_UP : ENGINE_DOWN;
}

static route route_of(mt_order *order, const mt_call *call)
{
    device_state *device = MT_AT(&order->devices, call->device);
    engine used = engine_of(call);
    return (route){device, stream_of(order, device, call),
                   used == ENGINE_NONE ? NULL : &device->engines[used]};
}

/* The trace has the last word: work that was still running at `by_ns` was not waited for. That
 * covers streams whose flags were not seen. */
static void await(const mt_order *order, mt_moment *awaited, const mt_moment *work, double by_ns)
{
    if (work && work->observed_ns <= by_ns)
        mt_moment_merge(awaited, work, order->lane_count);
}

/* Operations that ran at once shared their engine, so the later could not have ended any sooner
 * after the earlier, whenever it had started. */
static void await_engine(const mt_order *order, mt_moment *awaited, const mt_moment *busy,
                         const mt_step *step, double start_ns)
{
    double overlap_ns = busy->observed_ns - start_ns;
    if (overlap_ns <= 0) {
        await(order, awaited, busy, start_ns);
    } else if (overlap_ns <= mt_ns(step->gpu_end_ns - step->gpu_start_ns)) {
        mt_moment shared = *busy;
        shared.observed_ns = start_ns;
        for (size_t i = 0; i < order->lane_count; i++)
            shared.lanes_ns[i] -= overlap_ns;
        await(order, awaited, &shared, start_ns);
    }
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

bool mt_order_awaited(mt_order *order, const mt_step *step, mt_moment *awaited)
{
    const mt_call *call = &step->event.call;
    clear(order, awaited);
    if (!mt_call_ran(call))
        return false;
    order->route = route_of(order, call);
    double returned_ns = mt_ns(MT_END_NS(call)) - order->start_ns + CLOCK_SKEW_NS;
    switch (call->call_class) {
    case MT_CALL_COPY:
    case MT_CALL_MEMSET:
    case MT_CALL_LAUNCH:
    case MT_CALL_GRAPH_LAUNCH: {
        double by_ns = step->timed ? mt_ns(step->gpu_start_ns) - order->start_ns : 1e30;
        /* The next operation of a stream can start a moment before this one's recorded end. */
        await_stream(order, awaited, by_ns + CLOCK_SKEW_NS / 10);
        if (order->route.engine)
            await_engine(order, awaited, order->route.engine, step, by_ns);
        return true;
    }
    case MT_CALL_SYNC_STREAM:
        await_stream(order, awaited, returned_ns);
        return true;
    case MT_CALL_SYNC_EVENT:
        await(order, awaited, mt_map_get(&order->events, call->handle), returned_ns);
        return true;
    case MT_CALL_FREE:
        if (call->flags & MT_FLAG_ASYNC)
            return false;
        /* The other frees synchronise the device. */
        __attribute__((fallthrough));
    case MT_CALL_SYNC_DEVICE:
    case MT_CALL_RESET:
        await(order, awaited, &order->route.device->all_streams, returned_ns);
        return true;
    default:
        return false;
    }
}

static void extend_stream(const mt_order *order, const mt_moment *end)
{
    device_state *device = order->route.device;
    stream_state *stream = order->route.stream;
    mt_moment_merge(&stream->end, end, order->lane_count);
    mt_moment_merge(&device->all_streams, end, order->lane_count);
    if (stream != &device->legacy && !stream->non_blocking)
        mt_moment_merge(&device->blocking_streams, end, order->lane_count);
    if (order->route.engine)
        mt_moment_merge(order->route.engine, end, order->lane_count);
}

void mt_order_advance(mt_order *order, const mt_step *step, const mt_moment *op_end)
{
    const mt_call *call = &step->event.call;
    if (!mt_call_ran(call))
        return;
    if (op_end) {
        extend_stream(order, op_end);
    } else if (mt_step_is_call(step, MT_CALL_EVENT_RECORD)) {
        mt_moment *event = mt_map_obtain(&order->events, call->handle, sizeof *event);
        clear(order, event);
        await_stream(order, event, 1e30);
    } else if (mt_step_is_call(step, MT_CALL_STREAM_WAIT)) {
        const mt_moment *event = mt_map_get(&order->events, call->handle);
        if (event)
            extend_stream(order, event);
    } else if (mt_step_is_call(step, MT_CALL_STREAM_CREATE) &&
               call->stream > MT_STREAM_PER_THREAD) {
        *order->route.stream = (stream_state){.non_blocking = call->argument & 1};
    }
}

void mt_order_merge_all(const mt_order *order, mt_moment *mark)
{
    for (size_t i = 0; i < order->devices.count; i++)
        mt_moment_merge(mark, &order->devices.items[i].all_streams, order->lane_count);
}

mt_order *mt_order_new(uint64_t start_ns, size_t lane_count)
{
    mt_order *order = mt_allocate(sizeof *order);
    order->start_ns = mt_ns(start_ns);
    order->lane_count = lane_count;
    return order;
}

void mt_order_free(mt_order *order)
{
    free(order->devices.items);
    mt_map_clear(&order->streams, free);
    mt_map_clear(&order->events, free);
    free(order);
}
