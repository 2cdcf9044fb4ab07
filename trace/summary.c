#include "trace/summary.h"

#include "trace/removal.h"
#include "trace/table.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A stream queues about a thousand launches before the driver makes the host wait. */
    RECENT_LAUNCHES = 2048
};

typedef struct {
    uint64_t stack, api, call_class, direction, src_kind, dst_kind, device;
} site_key;

typedef struct {
    site_key key;
    uint64_t count;
    uint64_t bytes;
    uint64_t call_ns;
} site_sum;

/* Handles and addresses of different sorts may be equal. */
typedef enum {
    SORT_ADDRESS,
    SORT_PHYSICAL,
    SORT_MAPPING,
    SORT_STREAM,
} resource_sort;

typedef struct {
    uint64_t sort;
    uint64_t name;
} resource_key;

/* The call that made a resource or, in `endings`, the one that ended it. */
typedef struct {
    resource_key key;
    mt_call call;
} resource;

/* A failure or a warning, which the report shows however long ago it was. */
typedef struct {
    uint64_t key[3];
    mt_event event;
} notice;

struct mt_summary {
    uint64_t from_ns;
    bool out_of_memory;
    mt_table sums;
    mt_table live;
    mt_table endings; /* of resources from the start */
    mt_table notices;
    mt_coverage coverage;
    uint64_t last_correlation;
    mt_call batch; /* what its parts have not yet accounted for */
    uint64_t launch_count;
    mt_note launches[RECENT_LAUNCHES];
};

mt_summary *mt_summary_new(uint64_t from_ns)
{
    mt_summary *summary = calloc(1, sizeof *summary);
    if (!summary)
        return NULL;
    summary->from_ns = from_ns;
    summary->sums = (mt_table){.key_bytes = sizeof(site_key), .item_bytes = sizeof(site_sum)};
    summary->live = (mt_table){.key_bytes = sizeof(resource_key), .item_bytes = sizeof(resource)};
    summary->endings = summary->live;
    summary->notices =
        (mt_table){.key_bytes = offsetof(notice, event), .item_bytes = sizeof(notice)};
    return summary;
}

void mt_summary_free(mt_summary *summary)
{
    if (!summary)
        return;
    mt_table_clear(&summary->sums);
    mt_table_clear(&summary->live);
    mt_table_clear(&summary->endings);
    mt_table_clear(&summary->notices);
    free(summary);
}

static void *obtain(mt_summary *summary, mt_table *table, const void *key)
{
    void *item = mt_table_obtain(table, key);
    summary->out_of_memory |= !item;
    return item;
}

static void add_to_sum(mt_summary *summary, site_key key, uint64_t count, uint64_t bytes,
                       uint64_t call_ns)
{
    site_sum *sum = obtain(summary, &summary->sums, &key);
    if (sum) {
        sum->count += count;
        sum->bytes += bytes;
        sum->call_ns += call_ns;
    }
}

static site_key site_of(const mt_call *call)
{
    return (site_key){call->stack,    call->api,      call->call_class, call->direction,
                      call->src_kind, call->dst_kind, call->device};
}

/* The batch was counted whole, so the totals are right even before its parts are written. Each
 * part moves its share to its own direction and kinds. */
static void add_part(mt_summary *summary, const mt_part *part)
{
    mt_call *batch = &summary->batch;
    if (!batch->argument || part->hash || part->start_ns != batch->start_ns ||
        part->thread != batch->thread || part->bytes > batch->bytes)
        return;
    uint64_t share_ns = batch->duration_ns / batch->argument--;
    batch->duration_ns -= share_ns;
    batch->bytes -= part->bytes;
    site_key key = site_of(batch);
    add_to_sum(summary, key, UINT64_MAX, 0 - part->bytes, 0 - share_ns);
    key.direction = part->direction;
    key.src_kind = part->src_kind;
    key.dst_kind = part->dst_kind;
    add_to_sum(summary, key, 1, part->bytes, share_ns);
}

static void add_graph_copy(mt_summary *summary, const mt_op *op)
{
    const mt_note *launch = NULL;
    for (uint64_t age = 1; !launch && age <= summary->launch_count && age <= RECENT_LAUNCHES;
         age++) {
        const mt_note *candidate =
            &summary->launches[(summary->launch_count - age) % RECENT_LAUNCHES];
        launch = candidate->key == op->correlation ? candidate : NULL;
    }
    mt_total total = mt_total_of_graph_copy(op, launch);
    site_key key = {total.stack,    total.api,      total.call_class, total.direction,
                    total.src_kind, total.dst_kind, total.device};
    add_to_sum(summary, key, total.count, total.bytes, 0);
}

static resource_key resource_of(const mt_call *call)
{
    switch (call->call_class) {
    case MT_CALL_STREAM_CREATE:
        return (resource_key){SORT_STREAM, call->stream};
    case MT_CALL_MAP:
    case MT_CALL_UNMAP:
        return (resource_key){SORT_MAPPING, call->dst};
    default:
        return (resource_key){call->flags & MT_FLAG_PHYSICAL ? SORT_PHYSICAL : SORT_ADDRESS,
                              call->dst};
    }
}

/* A reader still sees the call that made a resource at the start, so it must see its end too. */
static void end_resource(mt_summary *summary, resource *made, const mt_call *cause)
{
    if (made->call.start_ns < summary->from_ns && cause->start_ns >= summary->from_ns &&
        made->key.sort != SORT_STREAM) {
        resource *ending = obtain(summary, &summary->endings, &made->key);
        if (ending) {
            ending->call = *cause;
            ending->call.call_class = made->key.sort == SORT_MAPPING ? MT_CALL_UNMAP : MT_CALL_FREE;
            ending->call.dst = made->call.dst;
            ending->call.bytes = made->key.sort == SORT_MAPPING ? made->call.bytes : 0;
            ending->call.flags = made->call.flags & (MT_FLAG_PHYSICAL | MT_FLAG_REGISTER);
        }
    }
    mt_table_remove(&summary->live, made);
}

/* An allocation may begin before another thread's free of the same address does, and a free that
 * took long is folded late. Either way the free began before the allocation returned. */
static resource *find_ended(mt_summary *summary, resource_key key, const mt_call *cause)
{
    resource *made = mt_table_find(&summary->live, &key);
    return made && MT_END_NS(&made->call) <= cause->start_ns ? made : NULL;
}

static void begin_resource(mt_summary *summary, const mt_call *call)
{
    resource_key key = resource_of(call);
    resource *made = mt_table_find(&summary->live, &key);
    if (made) {
        mt_call just_before = *call;
        just_before.start_ns -= call->start_ns > summary->from_ns;
        end_resource(summary, made, &just_before);
    }
    made = obtain(summary, &summary->live, &key);
    if (made)
        made->call = *call;
}

/* One unmap may cover several adjacent mappings. */
static void release(mt_summary *summary, const mt_call *call)
{
    resource_key key = resource_of(call);
    for (resource *made = NULL; (made = find_ended(summary, key, call)) != NULL;) {
        key.name += made->call.bytes;
        end_resource(summary, made, call);
        if (key.sort != SORT_MAPPING || key.name - call->dst >= call->bytes)
            break;
    }
}

static void reset_device(mt_summary *summary, const mt_call *call)
{
    for (resource *made = mt_table_next(&summary->live, NULL), *next = NULL; made; made = next) {
        next = mt_table_next(&summary->live, made);
        if (made->call.device == call->device && made->call.start_ns < call->start_ns)
            end_resource(summary, made, call);
    }
}

static void follow_resources(mt_summary *summary, const mt_call *call)
{
    switch (call->call_class) {
    case MT_CALL_ALLOC:
    case MT_CALL_MAP:
    case MT_CALL_STREAM_CREATE:
        begin_resource(summary, call);
        break;
    case MT_CALL_FREE:
    case MT_CALL_UNMAP:
        release(summary, call);
        break;
    case MT_CALL_RESET:
        reset_device(summary, call);
        break;
    case MT_CALL_GRAPH_LAUNCH:
        summary->launches[summary->launch_count++ % RECENT_LAUNCHES] =
            (mt_note){call->correlation, {call->stack, call->api}};
        break;
    default:
        break;
    }
}

static void add_call(mt_summary *summary, const mt_call *call)
{
    if (call->correlation && (!summary->last_correlation ||
                              mt_correlation_follows(call->correlation, summary->last_correlation)))
        summary->last_correlation = call->correlation;
    if (call->result != 0 || (call->flags & MT_FLAG_CAPTURED))
        return;
    follow_resources(summary, call);
    /* A call that is carried already was made while the user had recording off. */
    if (call->start_ns < summary->from_ns || (call->flags & MT_FLAG_CARRIED))
        return;
    bool batch = call->flags & MT_FLAG_BATCH;
    if (batch)
        summary->batch = *call;
    add_to_sum(summary, site_of(call), batch ? call->argument : 1, call->bytes, call->duration_ns);
}

static void add_notice(mt_summary *summary, const mt_event *event, uint64_t what, uint64_t why)
{
    uint64_t key[] = {event->type, what, why};
    notice *kept =
        event->start_ns < summary->from_ns ? NULL : obtain(summary, &summary->notices, key);
    if (kept)
        kept->event = *event;
}

static bool is_trouble(const mt_coverage *coverage)
{
    return coverage->cause == MT_COVERAGE_FAILURE || coverage->cause == MT_COVERAGE_YIELDED;
}

bool mt_summary_needs_order(const mt_event *event)
{
    const uint64_t ordered_classes = 1 << MT_CALL_ALLOC | 1 << MT_CALL_FREE | 1 << MT_CALL_MAP |
                                     1 << MT_CALL_UNMAP | 1 << MT_CALL_STREAM_CREATE |
                                     1 << MT_CALL_RESET | 1 << MT_CALL_GRAPH_LAUNCH;
    if (event->type != MT_EVENT_CALL)
        return event->type == MT_EVENT_PART || mt_is_graph_copy(event);
    return (event->call.flags & MT_FLAG_BATCH) || (event->call.call_class < MT_CALL_CLASS_COUNT &&
                                                   ordered_classes >> event->call.call_class & 1);
}

bool mt_summary_add(mt_summary *summary, const mt_event *event)
{
    if (event->type == MT_EVENT_CALL) {
        add_call(summary, &event->call);
    } else if (event->type == MT_EVENT_PART) {
        add_part(summary, &event->part);
    } else if (mt_is_graph_copy(event) && event->start_ns >= summary->from_ns) {
        add_graph_copy(summary, &event->op);
    } else if (event->type == MT_EVENT_OVERCOMMIT) {
        add_notice(summary, event, event->overcommit.stack, 0);
    } else if (event->type == MT_EVENT_COVERAGE) {
        if (event->start_ns >= summary->coverage.start_ns)
            summary->coverage = event->coverage;
        if (is_trouble(&event->coverage))
            add_notice(summary, event, event->coverage.cause, event->coverage.reason);
    }
    return !summary->out_of_memory;
}

/* These come first, so that they share a chunk and equal times keep their order. */
static void write_coverage(const mt_summary *summary, uint64_t to_ns, const mt_summary_sink *sink)
{
    mt_coverage removed = {.start_ns = summary->from_ns, .cause = MT_COVERAGE_REMOVED};
    sink->event(sink->context, &(mt_event){.type = MT_EVENT_COVERAGE, .coverage = removed});
    for (const notice *kept = NULL; (kept = mt_table_next(&summary->notices, kept)) != NULL;) {
        mt_event event = kept->event;
        if (event.type == MT_EVENT_COVERAGE) {
            event.start_ns = to_ns;
            event.coverage.sees = summary->coverage.sees;
        }
        sink->event(sink->context, &event);
    }
    mt_coverage restored = summary->coverage;
    if (is_trouble(&restored))
        restored = (mt_coverage){.sees = restored.sees, .cause = MT_COVERAGE_NORMAL};
    restored.start_ns = to_ns;
    sink->event(sink->context, &(mt_event){.type = MT_EVENT_COVERAGE, .coverage = restored});
}

static void write_totals(const mt_summary *summary, const mt_summary_sink *sink)
{
    for (const site_sum *sum = NULL; (sum = mt_table_next(&summary->sums, sum)) != NULL;) {
        mt_total total = {.start_ns = summary->from_ns,
                          .stack = sum->key.stack,
                          .api = sum->key.api,
                          .call_class = sum->key.call_class,
                          .direction = sum->key.direction,
                          .src_kind = sum->key.src_kind,
                          .dst_kind = sum->key.dst_kind,
                          .device = sum->key.device,
                          .count = sum->count,
                          .bytes = sum->bytes,
                          .call_ns = sum->call_ns};
        if (total.count)
            sink->event(sink->context, &(mt_event){.type = MT_EVENT_TOTAL, .total = total});
    }
}

static void write_carried(const mt_table *resources, uint64_t from_ns, const mt_summary_sink *sink)
{
    for (const resource *item = NULL; (item = mt_table_next(resources, item)) != NULL;) {
        mt_event event = {.type = MT_EVENT_CALL, .call = item->call};
        event.call.duration_ns = event.call.idle_ns = event.call.correlation = 0;
        event.call.flags = (event.call.flags & ~(uint64_t)MT_FLAG_TIMED) | MT_FLAG_CARRIED;
        if (event.start_ns >= from_ns)
            sink->event(sink->context, &event);
    }
}

void mt_summary_write(const mt_summary *summary, uint64_t to_ns, const mt_summary_sink *sink)
{
    write_coverage(summary, to_ns, sink);
    write_totals(summary, sink);
    write_carried(&summary->endings, summary->from_ns, sink);
    write_carried(&summary->live, summary->from_ns, sink);

    uint64_t span[] = {summary->from_ns, to_ns, summary->last_correlation};
    sink->note(sink->context,
               &(mt_definition){.type = MT_NOTE_SPAN, .number_count = 3, .numbers = span});
    for (size_t i = 0; i < summary->launch_count && i < RECENT_LAUNCHES; i++) {
        const mt_note *launch = &summary->launches[i];
        uint64_t numbers[] = {launch->key, launch->values[0], launch->values[1]};
        sink->note(sink->context,
                   &(mt_definition){.type = MT_NOTE_LAUNCH, .number_count = 3, .numbers = numbers});
    }
}
