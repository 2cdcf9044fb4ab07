#include "interpose/calls/kinds.h"

#include "interpose/attributes.h"
#include "interpose/calls/ranges.h"
#include "interpose/clock.h"

/* Memory also comes and goes by calls outside the table, such as those for graphics and IPC. */
#define ANSWER_LIFE_NS MT_MS

static uint64_t changes; /* atomic */

void mt_kinds_note_change(void)
{
    __atomic_fetch_add(&changes, 1, __ATOMIC_RELAXED);
}

void mt_kinds_refresh(mt_kinds *kinds, uint64_t now_ns)
{
    uint64_t current = __atomic_load_n(&changes, __ATOMIC_RELAXED);
    if (current == kinds->changes && now_ns < kinds->expiry_ns)
        return;
    kinds->changes = current;
    kinds->expiry_ns = now_ns + ANSWER_LIFE_NS;
    kinds->count = 0;
}

MT_RARE static mt_stretch ask(mt_kinds *kinds, uint64_t address)
{
    mt_stretch found = mt_driver_memory_at(address);
    if (kinds)
        mt_driver_widen(&found);
    mt_range range;
    if (found.kind == MT_KIND_UNKNOWN && mt_ranges_find(address, &range))
        found.kind = (mt_kind)range.kind;
    if (kinds)
        kinds->answers[kinds->count++ % MT_REMEMBERED_KINDS] = found;
    return found;
}

static mt_stretch recall(mt_kinds *kinds, uint64_t address)
{
    for (size_t i = 0; kinds && i < kinds->count && i < MT_REMEMBERED_KINDS; i++) {
        if (mt_stretch_holds(&kinds->answers[i], address))
            return kinds->answers[i];
    }
    return ask(kinds, address);
}

mt_kind mt_kind_at(mt_kinds *kinds, uint64_t address, int *device)
{
    mt_stretch found = recall(kinds, address);
    *device = found.device >= 0 ? found.device : *device;
    return found.kind;
}
