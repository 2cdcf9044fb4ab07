/* The calls that may still get an operation, by correlation id. Ids count up, so nearly all calls
 * lie in a small table at their id's last bits, and only those that outlast their turn go to a map.
 * A zeroed set is empty. It borrows the calls. One thread at a time. */
#ifndef MEMTRACE_REPORT_LOAD_OPEN_CALLS_H
#define MEMTRACE_REPORT_LOAD_OPEN_CALLS_H

#include "report/load/step.h"

enum {
    MT_RECENT_CALLS = 2048
};

typedef struct {
    struct mt_map_entry recent[MT_RECENT_CALLS];
    mt_map older;
} mt_open_calls;

/* Replaces any call with the same id. */
static inline void mt_open_calls_add(mt_open_calls *calls, mt_step *call)
{
    uint64_t id = call->event.call.correlation;
    struct mt_map_entry *entry = &calls->recent[id % MT_RECENT_CALLS];
    mt_map_remove(&calls->older, id);
    if (entry->value && entry->key != id)
        mt_map_put(&calls->older, entry->key, entry->value);
    *entry = (struct mt_map_entry){id, call};
}

/* NULL if there is none. */
static inline mt_step *mt_open_calls_find(const mt_open_calls *calls, uint64_t id)
{
    const struct mt_map_entry *entry = &calls->recent[id % MT_RECENT_CALLS];
    return entry->value && entry->key == id ? entry->value : mt_map_get(&calls->older, id);
}

static inline void mt_open_calls_remove(mt_open_calls *calls, const mt_step *call)
{
    uint64_t id = call->event.call.correlation;
    struct mt_map_entry *entry = &calls->recent[id % MT_RECENT_CALLS];
    if (entry->value == call)
        entry->value = NULL;
    else if (mt_map_get(&calls->older, id) == call)
        mt_map_remove(&calls->older, id);
}

#endif
