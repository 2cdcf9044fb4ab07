/* A hash table of fixed-size items that begin with their key, a few 64-bit words. Unlike the
 * report's containers it survives running out of memory, as code in the traced process must.
 * One thread at a time. The table owns its items, which never move. */
#ifndef MEMTRACE_TRACE_TABLE_H
#define MEMTRACE_TRACE_TABLE_H

#include <stdbool.h>
#include <stddef.h>

/* Set the sizes and zero the rest. */
typedef struct {
    size_t key_bytes;
    size_t item_bytes;
    size_t count;
    size_t bucket_count;
    struct mt_table_node **buckets;
} mt_table;

void *mt_table_find(const mt_table *table, const void *key);
/* The key's item, which is zero after the key if it is new. NULL if out of memory. */
void *mt_table_obtain(mt_table *table, const void *key);
void mt_table_remove(mt_table *table, void *item);

/* The item after `item`, or the first after NULL. To remove an item, get its successor first. */
void *mt_table_next(const mt_table *table, const void *item);
void mt_table_clear(mt_table *table);

#endif
