#include "report/containers.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("memtrace: out of memory\n", stderr);
        exit(2);
    }
    return memory;
}

void *mt_allocate(size_t size_bytes)
{
    return checked(calloc(1, size_bytes ? size_bytes : 1));
}

char *mt_vformat(const char *format, va_list arguments)
{
    char *text = NULL;
    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *mt_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = mt_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void mt_append(char **text, const char *format, ...)
{
    char *rest = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&rest, format, arguments);
    va_end(arguments);
    char *whole = mt_format("%s%s", *text, (char *)checked(length < 0 ? NULL : rest));
    free(rest);
    free(*text);
    *text = whole;
}

void *mt_grow(void *items, size_t count, size_t *capacity, size_t item_bytes)
{
    if (__builtin_expect(count == *capacity, 0)) {
        *capacity = *capacity * 2 + 4;
        items = checked(reallocarray(items, *capacity, item_bytes));
    }
    memset((char *)items + count * item_bytes, 0, item_bytes);
    return items;
}

/* Keys that count up, as correlation ids do, stay near each other, where the CPU can fetch them
 * ahead. A free entry is left between neighbours, which keeps searches short. */
static size_t home_of(const mt_map *map, uint64_t key)
{
    enum {
        NEIGHBOURS = 64
    };
    uint64_t scattered = key / NEIGHBOURS * UINT64_C(0x9e3779b97f4a7c15);
    size_t first = (size_t)(scattered >> (64 - __builtin_ctzll(map->capacity)));
    return (first + 2 * (key % NEIGHBOURS)) & (map->capacity - 1);
}

/* The key's entry, or the empty one where it belongs. */
static struct mt_map_entry *probe(const mt_map *map, uint64_t key)
{
    size_t at = home_of(map, key);
    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

void *mt_map_get(const mt_map *map, uint64_t key)
{
    return map->count ? probe(map, key)->value : NULL;
}

static MT_RARE void enlarge(mt_map *map)
{
    mt_map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 8;
    map->entries = mt_allocate(map->capacity * sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.entries[i].value)
            *probe(map, old.entries[i].key) = old.entries[i];
    }
    free(old.entries);
}

void mt_map_put(mt_map *map, uint64_t key, void *value)
{
    /* Fuller than a quarter, lookups collide often enough for the CPU to guess wrong. A map that no
     * cache holds waits for memory anyway, and may be half full. */
    enum {
        CACHED_ENTRIES = 1 << 20
    };
    if ((map->capacity < CACHED_ENTRIES ? 4 : 2) * map->count >= map->capacity)
        enlarge(map);
    struct mt_map_entry *entry = probe(map, key);
    map->count += !entry->value;
    *entry = (struct mt_map_entry){key, value};
}

void *mt_map_remove(mt_map *map, uint64_t key)
{
    struct mt_map_entry *hole = map->count ? probe(map, key) : NULL;
    if (!hole || !hole->value)
        return NULL;
    void *value = hole->value;
    size_t mask = map->capacity - 1;
    size_t empty = (size_t)(hole - map->entries);
    /* Close the hole, so that no probe stops short of its key. */
    for (size_t at = (empty + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
        if (((at - home_of(map, map->entries[at].key)) & mask) >= ((at - empty) & mask)) {
            map->entries[empty] = map->entries[at];
            empty = at;
        }
    }
    map->entries[empty].value = NULL;
    map->count--;
    return value;
}

void *mt_map_obtain(mt_map *map, uint64_t key, size_t size_bytes)
{
    void *value = mt_map_get(map, key);
    if (!value) {
        value = mt_allocate(size_bytes);
        mt_map_put(map, key, value);
    }
    return value;
}

void *mt_map_next(const mt_map *map, size_t *cursor)
{
    while (*cursor < map->capacity) {
        void *value = map->entries[(*cursor)++].value;
        if (value)
            return value;
    }
    return NULL;
}

void mt_map_clear(mt_map *map, void (*release)(void *))
{
    size_t cursor = 0;
    for (void *value = NULL; release && (value = mt_map_next(map, &cursor));)
        release(value);
    free(map->entries);
    *map = (mt_map){0};
}
