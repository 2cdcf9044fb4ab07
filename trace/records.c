#include "trace/records.h"

#define FIELD_NAME(name) #name,
#define FIELD_NAMES(TYPE, name)                                                                    \
    static const char *const name##_fields[] = {"start_ns", "duration_ns",                         \
                                                MT_##TYPE##_FIELDS(FIELD_NAME)};
MT_EVENT_TYPES(FIELD_NAMES)

#define LAYOUT(TYPE, name) {#name, sizeof(mt_##name) / sizeof(uint64_t), name##_fields},
const mt_event_layout mt_event_layouts[MT_EVENT_TYPE_COUNT] = {MT_EVENT_TYPES(LAYOUT)};

const char *mt_kind_name(uint64_t kind)
{
    static const char *const names[MT_KIND_COUNT] = {"unknown", "pageable", "pinned",
                                                     "device",  "managed",  "array"};
    return names[kind < MT_KIND_COUNT ? kind : 0];
}

const char *mt_direction_name(uint64_t direction)
{
    static const char *const names[MT_DIR_COUNT] = {"unknown", "h2d", "d2h", "d2d", "h2h", "p2p"};
    return names[direction < MT_DIR_COUNT ? direction : 0];
}

const char *mt_call_class_name(uint64_t call_class)
{
    static const char *const names[MT_CALL_CLASS_COUNT] = {
        "other",       "copy",         "memset",     "alloc",        "free",        "map",
        "unmap",       "pool-trim",    "prefetch",   "advise",       "launch",      "graph-launch",
        "sync-device", "sync-stream",  "sync-event", "event-record", "stream-wait", "stream-create",
        "module-load", "context-init", "reset"};
    return call_class < MT_CALL_CLASS_COUNT ? names[call_class] : "unknown";
}

const char *mt_migration_cause_name(uint64_t cause)
{
    static const char *const names[MT_MOVED_COUNT] = {"unknown",     "prefetch", "fault",
                                                      "speculative", "eviction", "access-counters"};
    return names[cause < MT_MOVED_COUNT ? cause : MT_MOVED_UNKNOWN];
}
