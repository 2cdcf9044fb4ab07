#include "trace/table.h"

#include "trace/codec.h"

#include <stdlib.h>
#include <string.h>

/* The item follows its node. */
typedef struct mt_table_node {
    struct mt_table_node *next;
} node;

static size_t bucket_of(const mt_table *table, const void *key)
{
    return mt_checksum(key, table->key_bytes) & (table->bucket_count - 1);
}

/* The link that leads to the key's node, or the NULL that ends its bucket. */
static node **link_to(const mt_table *table, const void *key)
{
    node **link = &table->buckets[bucket_of(table, key)];
    while (*link && memcmp(*link + 1, key, table->key_bytes) != 0)
        link = &(*link)->next;
    return link;
}

static bool grow(mt_table *table)
{
    mt_table larger = *table;
    larger.bucket_count = table->bucket_count ? 2 * table->bucket_count : 64;
    larger.buckets = calloc(larger.bucket_count, sizeof(node *));
    if (!larger.buckets)
        return false;
    for (size_t i = 0; i < table->bucket_count; i++) {
        for (node *moved = table->buckets[i], *next = NULL; moved; moved = next) {
            next = moved->next;
            moved->next = NULL;
            *link_to(&larger, moved + 1) = moved;
        }
    }
    free(table->buckets);
    *table = larger;
    return true;
}

void *mt_table_find(const mt_table *table, const void *key)
{
    node *found = table->count ? *link_to(table, key) : NULL;
    return found ? found + 1 : NULL;
}

void *mt_table_obtain(mt_table *table, const void *key)
{
    if (table->count == table->bucket_count && !grow(table))
        return NULL;
    node **link = link_to(table, key);
    if (!*link) {
        *link = calloc(1, sizeof(node) + table->item_bytes);
        if (!*link)
            return NULL;
        memcpy(*link + 1, key, table->key_bytes);
        table->count++;
    }
    return *link + 1;
}

void mt_table_remove(mt_table *table, void *item)
{
    node *removed = (node *)item - 1;
    *link_to(table, item) = removed->next;
    table->count--;
    free(removed);
}

void *mt_table_next(const mt_table *table, const void *item)
{
    node *next = item ? ((const node *)item - 1)->next : NULL;
    for (size_t i = item ? bucket_of(table, item) + 1 : 0; !next && i < table->bucket_count; i++)
        next = table->buckets[i];
    return next ? next + 1 : NULL;
}

void mt_table_clear(mt_table *table)
{
    for (size_t i = 0; i < table->bucket_count; i++) {
        for (node *freed = table->buckets[i], *next = NULL; freed; freed = next) {
            next = freed->next;
            free(freed);
        }
    }
    free(table->buckets);
    *table = (mt_table){.key_bytes = table->key_bytes, .item_bytes = table->item_bytes};
}
