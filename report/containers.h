/* Allocation, a growing array and a hash map for the reporting half. Running out of memory ends
 * the command with a message, so callers do not check. None of this is thread-safe. */
#ifndef MEMTRACE_REPORT_CONTAINERS_H
#define MEMTRACE_REPORT_CONTAINERS_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MT_COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* For a loop over every step: all that it calls is inlined, but for what is MT_RARE. */
#define MT_HOT_LOOP __attribute__((flatten, noinline))
#define MT_RARE __attribute__((cold, noinline))

/* Zeroed. */
void *mt_allocate(size_t size_bytes) __attribute__((returns_nonnull, malloc, noinline));
char *mt_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *mt_vformat(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));
/* Lengthens a text from mt_format. */
void mt_append(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A zeroed array is empty; free `items` when done. MT_PUSH gives the new element, zeroed. */
#define MT_ARRAY(type)                                                                             \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }
#define MT_PUSH(array)                                                                             \
    (__extension__({                                                                               \
        if (__builtin_expect((array)->count == (array)->capacity, 0))                              \
            (array)->items = mt_grow((array)->items, (array)->count, &(array)->capacity,           \
                                     sizeof(__typeof__(*(array)->items)));                         \
        __builtin_memset(&(array)->items[(array)->count], 0, sizeof(__typeof__(*(array)->items))); \
        &(array)->items[(array)->count++];                                                         \
    }))
/* The element at `index`, after adding zeroed ones up to it. */
#define MT_AT(array, index)                                                                        \
    (__extension__({                                                                               \
        for (; __builtin_expect((array)->count <= (index), 0); (array)->count++)                   \
            (array)->items = mt_grow((array)->items, (array)->count, &(array)->capacity,           \
                                     sizeof(__typeof__(*(array)->items)));                         \
        &(array)->items[index];                                                                    \
    }))
void *mt_grow(void *items, size_t count, size_t *capacity, size_t item_bytes)
    __attribute__((returns_nonnull, noinline));

/* From any 64-bit key to a pointer other than NULL. A zeroed map is empty. */
typedef struct {
    struct mt_map_entry {
        uint64_t key;
        void *value;
    } * entries;
    size_t count;
    size_t capacity;
} mt_map;

void *mt_map_get(const mt_map *map, uint64_t key);
void mt_map_put(mt_map *map, uint64_t key, void *value);
/* Returns the value that was there, or NULL. */
void *mt_map_remove(mt_map *map, uint64_t key);
/* The key's value; a zeroed allocation of `size_bytes` if it had none. */
void *mt_map_obtain(mt_map *map, uint64_t key, size_t size_bytes) __attribute__((returns_nonnull));
/* Start with *cursor at 0. NULL after the last value. The map must not change meanwhile. */
void *mt_map_next(const mt_map *map, size_t *cursor);
/* Calls `release`, unless it is NULL, on each value, and leaves the map empty. */
void mt_map_clear(mt_map *map, void (*release)(void *));

/* One key from two numbers. */
static inline uint64_t mt_key(uint64_t first, uint64_t second)
{
    first *= UINT64_C(0x9e3779b97f4a7c15);
    return (first ^ first >> 32) * UINT64_C(0xd6e8feb86659fd93) + second;
}

#define MT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define MT_MAX(a, b) ((a) > (b) ? (a) : (b))

#endif
