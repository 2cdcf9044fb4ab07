#include "interpose/cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Enough that a cache half full almost never forgets. */
enum {
    PLACES_PER_KEY = 8
};

uint64_t mt_cache_key(uint64_t first, uint64_t second)
{
    uint64_t both[] = {first, second};
    return XXH3_64bits(both, sizeof both);
}

static uint64_t mix(const mt_cache *cache, uint64_t key)
{
    return mt_cache_key(key, __atomic_load_n(&cache->generation, __ATOMIC_RELAXED));
}

/* The entry that holds the key, else the first empty one, else the one to give up. */
static mt_cache_entry *find(const mt_cache *cache, uint64_t mixed, uint64_t *value)
{
    for (size_t i = 0; i < PLACES_PER_KEY; i++) {
        mt_cache_entry *entry = &cache->entries[(mixed + i) & (cache->capacity - 1)];
        *value = __atomic_load_n(&entry->value, __ATOMIC_ACQUIRE);
        if (!*value || (__atomic_load_n(&entry->check, __ATOMIC_RELAXED) ^ *value) == mixed)
            return entry;
    }
    *value = 0;
    return &cache->entries[(mixed + (mixed >> 32) % PLACES_PER_KEY) & (cache->capacity - 1)];
}

uint64_t mt_cache_get(const mt_cache *cache, uint64_t key)
{
    uint64_t value = 0;
    find(cache, mix(cache, key), &value);
    return value;
}

void mt_cache_put(mt_cache *cache, uint64_t key, uint64_t value)
{
    if (!value)
        return;
    uint64_t mixed = mix(cache, key);
    uint64_t old = 0;
    mt_cache_entry *entry = find(cache, mixed, &old);
    __atomic_store_n(&entry->check, mixed ^ value, __ATOMIC_RELAXED);
    __atomic_store_n(&entry->value, value, __ATOMIC_RELEASE);
}

void mt_cache_clear(mt_cache *cache)
{
    __atomic_fetch_add(&cache->generation, 1, __ATOMIC_RELAXED);
}
