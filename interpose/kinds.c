#include "interpose/kinds.h"

#include "interpose/clock.h"
#include "interpose/driver.h"
#include "interpose/ranges.h"

/* Memory also comes and goes by calls outside the table, such as those for graphics and IPC. */
#define ANSWER_LIFE_NS (100 * MT_US)

static uint64_t changes; /* atomic */

void mt_kinds_note_change(void)
{
    __atomic_fetch_add(&changes, 1, __ATOMIC_RELAXED);
}

void mt_kinds_refresh(mt_kinds *kinds, uint64_t now_ns, bool sees_changes)
{
    uint64_t current = __atomic_load_n(&changes, __ATOMIC_RELAXED);
    if (sees_changes && current == kinds->changes && now_ns < kinds->expiry_ns)
        return;
    kinds->changes = current;
    kinds->expiry_ns = now_ns + ANSWER_LIFE_NS;
    kinds->count = 0;
}

mt_kind mt_kind_at(mt_kinds *kinds, uint64_t address, int *device)
{
    for (size_t i = 0; kinds && i < kinds->count && i < MT_REMEMBERED_KINDS; i++) {
        if (kinds->answers[i].address == address) {
            *device = kinds->answers[i].device >= 0 ? kinds->answers[i].device : *device;
            return kinds->answers[i].kind;
        }
    }
    int found = -1;
    mt_kind kind = mt_driver_memory_kind(address, &found);
    mt_range range;
    if (kind == MT_KIND_UNKNOWN && mt_ranges_find(address, &range))
        kind = (mt_kind)range.kind;
    if (kinds) {
        size_t place = kinds->count++ % MT_REMEMBERED_KINDS;
        kinds->answers[place].address = address;
        kinds->answers[place].kind = kind;
        kinds->answers[place].device = found;
    }
    *device = found >= 0 ? found : *device;
    return kind;
}
