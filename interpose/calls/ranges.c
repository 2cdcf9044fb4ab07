#include "interpose/calls/ranges.h"

#include "interpose/attributes.h"
#include "interpose/trace_state.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

/* Linux allows a process about this many mappings. Further ranges are not tracked. */
enum {
    MAX_RANGES = 65536
};

/* Sorted from the highest address down, which is the order in which mmap hands them out, so most
 * additions move nothing. `version` is odd during a change, and readers retry if it moves. */
static mt_range ranges[MAX_RANGES];
static mt_ranges_part *const self = &mt_this_trace.ranges;

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

static void store_range(size_t index, mt_range range)
{
    STORE(ranges[index].address, range.address);
    STORE(ranges[index].bytes, range.bytes);
    STORE(ranges[index].kind, range.kind);
    STORE(ranges[index].device, range.device);
}

/* The first of `total` ranges that starts at or below the address. */
static size_t position(uint64_t address, size_t total)
{
    size_t low = 0;
    while (low < total) {
        size_t middle = low + (total - low) / 2;
        if (LOAD(ranges[middle].address) > address)
            low = middle + 1;
        else
            total = middle;
    }
    return low;
}

static void begin_change(void)
{
    pthread_mutex_lock(&self->lock);
    STORE(self->version, self->version + 1);
}

static void end_change(void)
{
    STORE(self->version, self->version + 1);
    pthread_mutex_unlock(&self->lock);
}

static void remove_at(size_t index)
{
    uint64_t kind = ranges[index].kind;
    STORE(self->live_bytes[kind], self->live_bytes[kind] - ranges[index].bytes);
    for (size_t i = index + 1; i < self->count; i++)
        store_range(i - 1, ranges[i]);
    STORE(self->count, self->count - 1);
}

MT_RARE void mt_ranges_add(mt_range range)
{
    if (!range.bytes)
        return;
    begin_change();
    /* A range in the way was freed by a call that was not seen. */
    size_t index = position(range.address + range.bytes - 1, self->count);
    while (index < self->count && ranges[index].address + ranges[index].bytes > range.address)
        remove_at(index);
    if (self->count < MAX_RANGES) {
        for (size_t i = self->count; i > index; i--)
            store_range(i, ranges[i - 1]);
        store_range(index, range);
        STORE(self->count, self->count + 1);
        STORE(self->live_bytes[range.kind], self->live_bytes[range.kind] + range.bytes);
    }
    end_change();
}

void mt_ranges_remove(uint64_t address)
{
    begin_change();
    size_t index = position(address, self->count);
    if (index < self->count && ranges[index].address == address)
        remove_at(index);
    end_change();
}

MT_RARE void mt_ranges_remove_device(uint64_t device)
{
    begin_change();
    for (size_t i = self->count; i-- > 0;) {
        if (ranges[i].device == device)
            remove_at(i);
    }
    end_change();
}

bool mt_ranges_find(uint64_t address, mt_range *range)
{
    for (;; sched_yield()) {
        uint64_t seen_version = LOAD(self->version);
        size_t total = LOAD(self->count);
        size_t index = position(address, total);
        *range = (mt_range){0};
        if (index < total) {
            const mt_range *at = &ranges[index];
            *range =
                (mt_range){LOAD(at->address), LOAD(at->bytes), LOAD(at->kind), LOAD(at->device)};
        }
        if (seen_version % 2 == 0 && LOAD(self->version) == seen_version)
            return address - range->address < range->bytes;
    }
}

uint64_t mt_ranges_live_bytes(mt_kind kind)
{
    return LOAD(self->live_bytes[kind]);
}
