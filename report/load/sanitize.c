#include "report/load/sanitize.h"

#include "report/load/step.h"

static void within(uint64_t *value, uint64_t count)
{
    if (__builtin_expect(*value >= count, 0))
        *value = 0;
}

static void within_kinds(uint64_t *direction, uint64_t *src_kind, uint64_t *dst_kind)
{
    within(direction, MT_DIR_COUNT);
    within(src_kind, MT_KIND_COUNT);
    within(dst_kind, MT_KIND_COUNT);
}

bool mt_is_known_event(const mt_event *event)
{
    if (event->type == MT_EVENT_CALL)
        return true;
    switch (event->type) {
    case MT_EVENT_PHASE:
        return event->phase.kind < MT_PHASE_COUNT;
    case MT_EVENT_OP:
        return event->op.kind < MT_OP_COUNT;
    case MT_EVENT_PAGING:
        return event->paging.kind < MT_PAGING_COUNT;
    case MT_EVENT_SAMPLE:
        /* One without a stack names no line, and is of no use. */
        return event->sample.stack != 0 && event->sample.period_ns < MT_MAX_NS;
    default:
        return true;
    }
}

static MT_RARE void sanitize_other_event(mt_event *event)
{
    switch (event->type) {
    case MT_EVENT_PART:
        within_kinds(&event->part.direction, &event->part.src_kind, &event->part.dst_kind);
        break;
    case MT_EVENT_PAGING:
        within(&event->paging.device, MT_MAX_DEVICES);
        within(&event->paging.cause, MT_MOVED_COUNT);
        break;
    case MT_EVENT_TOTAL:
        within(&event->total.call_class, MT_CALL_CLASS_COUNT);
        within(&event->total.device, MT_MAX_DEVICES);
        within_kinds(&event->total.direction, &event->total.src_kind, &event->total.dst_kind);
        break;
    default:
        break;
    }
}

void mt_sanitize_event(mt_event *event)
{
    if (event->type == MT_EVENT_CALL) {
        within(&event->call.call_class, MT_CALL_CLASS_COUNT);
        within(&event->call.device, MT_MAX_DEVICES);
        within_kinds(&event->call.direction, &event->call.src_kind, &event->call.dst_kind);
    } else if (event->type == MT_EVENT_OP) {
        within(&event->op.device, MT_MAX_DEVICES);
        within_kinds(&event->op.direction, &event->op.src_kind, &event->op.dst_kind);
    } else {
        sanitize_other_event(event);
    }
}
