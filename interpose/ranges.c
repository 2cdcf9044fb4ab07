#include "interpose/ranges.h"

#include "interpose/paths.h"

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
static size_t count;
static uint64_t version;
static uint64_t live_bytes[MT_KIND_COUNT];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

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
    pthread_mutex_lock(&lock);
    STORE(version, version + 1);
}

static void end_change(void)
{
    STORE(version, version + 1);
    pthread_mutex_unlock(&lock);
}

static void remove_at(size_t index)
{
    uint64_t kind = ranges[index].kind;
    STORE(live_bytes[kind], live_bytes[kind] - ranges[index].bytes);
    for (size_t i = index + 1; i < count; i++)
        store_range(i - 1, ranges[i]);
    STORE(count, count - 1);
}

MT_RARE void mt_ranges_add(mt_range range)
{
    if (!range.bytes)
        return;
    begin_change();
    /* A range in the way was freed by a call that was not seen. */
    size_t index = position(range.address + range.bytes - 1, count);
    while (index < count && ranges[index].address + ranges[index].bytes > range.address)
        remove_at(index);
    if (count < MAX_RANGES) {
        for (size_t i = count; i > index; i--)
            store_range(i, ranges[i - 1]);
        store_range(index, range);
        STORE(count, count + 1);
        STORE(live_bytes[range.kind], live_bytes[range.kind] + range.bytes);
    }
    end_change();
}

void mt_ranges_remove(uint64_t address)
{
    begin_change();
    size_t index = position(address, count);
    if (index < count && ranges[index].address == address)
        remove_at(index);
    end_change();
}

MT_RARE void mt_ranges_remove_device(uint64_t device)
{
    begin_change();
    for (size_t i = count; i-- > 0;) {
        if (ranges[i].device == device)
            remove_at(i);
    }
    end_change();
}

bool mt_ranges_find(uint64_t address, mt_range *range)
{
    for (;; sched_yield()) {
        uint64_t seen_version = LOAD(version);
        size_t total = LOAD(count);
        size_t index = position(address, total);
        *range = (mt_range){0};
        if (index < total) {
            const mt_range *at = &ranges[index];
            *range =
                (mt_range){LOAD(at->address), LOAD(at->bytes), LOAD(at->kind), LOAD(at->device)};
        }
        if (seen_version % 2 == 0 && LOAD(version) == seen_version)
            return address - range->address < range->bytes;
    }
}

uint64_t mt_ranges_live_bytes(mt_kind kind)
{
    return LOAD(live_bytes[kind]);
}

void mt_ranges_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    memset(live_bytes, 0, sizeof live_bytes);
    count = 0;
    version = 0;
}
