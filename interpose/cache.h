/* A map of fixed size from 64-bit keys to values other than 0. Any thread may use it at any time:
 * it takes no lock and never allocates. When it is crowded it forgets, so keep in it only what can
 * be worked out again. All zero is empty. */
#ifndef MEMTRACE_INTERPOSE_CACHE_H
#define MEMTRACE_INTERPOSE_CACHE_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t check; /* the mixed key xor the value, so that a torn entry matches nothing */
    uint64_t value;
} mt_cache_entry;

typedef struct {
    mt_cache_entry *entries;
    size_t capacity; /* a power of two */
    uint64_t generation;
} mt_cache;

/* Only the pages that get an entry take memory. */
#define MT_STATIC_CACHE(name, capacity)                                                            \
    static mt_cache_entry name##_entries[capacity];                                                \
    static mt_cache name = {name##_entries, capacity, 0}

/* 0 if the key is not there. */
uint64_t mt_cache_get(const mt_cache *cache, uint64_t key);
void mt_cache_put(mt_cache *cache, uint64_t key, uint64_t value);
void mt_cache_clear(mt_cache *cache);

/* One key from two numbers. */
uint64_t mt_cache_key(uint64_t first, uint64_t second);

#endif
