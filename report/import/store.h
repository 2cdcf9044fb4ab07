/* Records on disk, in a temporary SQLite database: some to be read back in order of time, and some
 * by key. One thread at a time. After a failure every function does nothing. */
#ifndef MEMTRACE_REPORT_IMPORT_STORE_H
#define MEMTRACE_REPORT_IMPORT_STORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct mt_store mt_store;

mt_store *mt_store_new(void);
void mt_store_free(mt_store *store);

/* Why it failed; NULL if it has not. */
const char *mt_store_failure(const mt_store *store);

/* Records come back by group, start, the longer first, kind, and then as they were added. */
typedef struct {
    int64_t group, start_ns, end_ns;
    int kind;
} mt_store_order;

void mt_store_add_timed(mt_store *store, mt_store_order order, const void *record,
                        size_t size_bytes);

/* Copies the group's next record to `record`, which must have room for any. Returns its kind, or -1
 * after the group's last. Earlier groups are passed over. */
int mt_store_next_timed(mt_store *store, int64_t group, void *record);

void mt_store_add_keyed(mt_store *store, int64_t key, const void *record, size_t size_bytes);

/* Copies the key's next record to `record`. False after the last; read each key to its end. */
bool mt_store_next_keyed(mt_store *store, int64_t key, void *record);

#endif
