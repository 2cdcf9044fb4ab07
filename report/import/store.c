#include "report/import/store.h"

#include "report/containers.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    ADD_TIMED,
    READ_TIMED,
    ADD_KEYED,
    READ_KEYED,
    STATEMENT_COUNT
} statement_name;

/* The cache's size, in KiB, also bounds each run of the sort. */
static const char schema[] =
    "PRAGMA journal_mode = OFF; PRAGMA cache_size = -32768; PRAGMA temp_store = FILE;"
    "CREATE TABLE timed (part, start, stop, kind, record);"
    "CREATE TABLE keyed (key, serial, record, PRIMARY KEY (key, serial)) WITHOUT ROWID;"
    "BEGIN";

static const char *const statement_texts[STATEMENT_COUNT] = {
    [ADD_TIMED] = "INSERT INTO timed VALUES (?, ?, ?, ?, ?)",
    [READ_TIMED] = "SELECT part, kind, record FROM timed ORDER BY 1, start, stop DESC, 2, rowid",
    [ADD_KEYED] = "INSERT INTO keyed VALUES (?, ?, ?)",
    [READ_KEYED] = "SELECT record FROM keyed WHERE key = ?",
};

struct mt_store {
    sqlite3 *database;
    sqlite3_stmt *statements[STATEMENT_COUNT];
    int64_t serial;
    bool holds_row; /* READ_TIMED stands on a row that was not handed out yet */
    bool has_ended;
    const char *failure;
};

/* Returns whether there is a row. */
static bool check(mt_store *store, int status)
{
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE && !store->failure)
        store->failure = sqlite3_errstr(status);
    return status == SQLITE_ROW;
}

mt_store *mt_store_new(void)
{
    mt_store *store = mt_allocate(sizeof *store);
    /* A database without a name spills into a file that is unlinked at once. */
    check(store,
          sqlite3_open_v2("", &store->database,
                          SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL));
    if (!store->failure)
        check(store, sqlite3_exec(store->database, schema, NULL, NULL, NULL));
    for (int i = 0; !store->failure && i < STATEMENT_COUNT; i++)
        check(store, sqlite3_prepare_v2(store->database, statement_texts[i], -1,
                                        &store->statements[i], NULL));
    return store;
}

void mt_store_free(mt_store *store)
{
    for (int i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(store->statements[i]);
    sqlite3_close(store->database);
    free(store);
}

const char *mt_store_failure(const mt_store *store)
{
    return store->failure;
}

static void insert(mt_store *store, statement_name name, const int64_t *numbers, int count,
                   const void *record, size_t size_bytes)
{
    if (store->failure)
        return;
    sqlite3_stmt *statement = store->statements[name];
    for (int i = 0; i < count; i++)
        sqlite3_bind_int64(statement, i + 1, numbers[i]);
    sqlite3_bind_blob(statement, count + 1, record, (int)size_bytes, SQLITE_STATIC);
    check(store, sqlite3_step(statement));
    sqlite3_reset(statement);
}

static void copy_record(sqlite3_stmt *row, int column, void *record)
{
    const void *blob = sqlite3_column_blob(row, column);
    if (blob)
        memcpy(record, blob, (size_t)sqlite3_column_bytes(row, column));
}

void mt_store_add_timed(mt_store *store, mt_store_order order, const void *record,
                        size_t size_bytes)
{
    const int64_t numbers[] = {order.group, order.start_ns, order.end_ns, order.kind};
    insert(store, ADD_TIMED, numbers, MT_COUNT_OF(numbers), record, size_bytes);
}

int mt_store_next_timed(mt_store *store, int64_t group, void *record)
{
    sqlite3_stmt *row = store->statements[READ_TIMED];
    while (!store->failure && !store->has_ended) {
        store->has_ended = !store->holds_row && !check(store, sqlite3_step(row));
        store->holds_row = !store->has_ended && sqlite3_column_int64(row, 0) > group;
        if (store->has_ended || store->holds_row)
            break;
        if (sqlite3_column_int64(row, 0) == group) {
            copy_record(row, 2, record);
            return sqlite3_column_int(row, 1);
        }
    }
    return -1;
}

void mt_store_add_keyed(mt_store *store, int64_t key, const void *record, size_t size_bytes)
{
    const int64_t numbers[] = {key, store->serial++};
    insert(store, ADD_KEYED, numbers, MT_COUNT_OF(numbers), record, size_bytes);
}

bool mt_store_next_keyed(mt_store *store, int64_t key, void *record)
{
    if (store->failure)
        return false;
    sqlite3_stmt *row = store->statements[READ_KEYED];
    if (!sqlite3_stmt_busy(row))
        sqlite3_bind_int64(row, 1, key);
    bool has_row = check(store, sqlite3_step(row));
    if (has_row)
        copy_record(row, 0, record);
    else
        sqlite3_reset(row);
    return has_row;
}
