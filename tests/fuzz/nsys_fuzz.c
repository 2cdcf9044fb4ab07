/* Feeds an export of Nsight Systems to the subcommands that read a trace. An input is the file.
 * Most of it is SQLite's to check, so mutations mostly change one value and leave it sound. */
#include "report/containers.h"
#include "tests/fuzz/commands.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size_bytes, size_t max_bytes);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size_bytes, size_t max_bytes, unsigned seed);

/* The text of a query's one value, or NULL. The caller frees it, and the query is freed. */
static char *ask(sqlite3 *database, char *query)
{
    sqlite3_stmt *row = NULL;
    sqlite3_prepare_v2(database, query, -1, &row, NULL);
    const unsigned char *text =
        sqlite3_step(row) == SQLITE_ROW ? sqlite3_column_text(row, 0) : NULL;
    char *answer = text ? mt_format("%s", text) : NULL;
    sqlite3_finalize(row);
    free(query);
    return answer;
}

static void change_value(sqlite3 *database, unsigned *seed)
{
    static const char *const values[] = {"NULL",
                                         "0",
                                         "-1",
                                         "X + 1",
                                         "X - 1",
                                         "X + 4096",
                                         "X * 1000",
                                         "X / 2",
                                         "X + (1 << 24)",
                                         "4294967295",
                                         "-9223372036854775808",
                                         "9223372036854775807",
                                         "x'ff25'",
                                         "X || ')'",
                                         "1e99"};
    char *table = ask(database, mt_format("SELECT name FROM sqlite_master WHERE type = 'table' "
                                          "ORDER BY (rowid * %d) %% 1009",
                                          rand_r(seed)));
    char *column = table ? ask(database, mt_format("SELECT name FROM pragma_table_info('%s') ORDER "
                                                   "BY (cid + 1) * %d %% 1009",
                                                   table, rand_r(seed)))
                         : NULL;
    if (column) {
        const char *value = values[(size_t)rand_r(seed) % MT_COUNT_OF(values)];
        bool is_relative = *value == 'X';
        int period = 1 + rand_r(seed) % 16;
        free(ask(database, mt_format("UPDATE %s SET %s = %s%s WHERE rowid %% %d = %d", table,
                                     column, is_relative ? column : "", value + is_relative, period,
                                     rand_r(seed) % period)));
    }
    free(column);
    free(table);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size_bytes, size_t max_bytes, unsigned seed)
{
    if (rand_r(&seed) % 4 == 0)
        return LLVMFuzzerMutate(data, size_bytes, max_bytes);
    sqlite3 *database = NULL;
    sqlite3_open(":memory:", &database);
    sqlite3_deserialize(database, "main", data, (int64_t)size_bytes, (int64_t)max_bytes, 0);
    change_value(database, &seed);
    sqlite3_int64 changed_bytes = (sqlite3_int64)size_bytes;
    sqlite3_serialize(database, "main", &changed_bytes, SQLITE_SERIALIZE_NOCOPY);
    sqlite3_close(database);
    return (size_t)MT_MAX(changed_bytes, 0);
}

/* SQLite opens only a file with a name. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    char path[] = "export-XXXXXX";
    int fd = mkstemp(path);
    put(fd, data, size_bytes, 0);
    size_t choice = 0;
    for (size_t i = 0; i < size_bytes; i += 61)
        choice += data[i];
    run_on_file(fd, choice);
    close(fd);
    unlink(path);
    return 0;
}
