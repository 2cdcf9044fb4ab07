#include "report/import/tables.h"

#include "report/import/files.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Places in an SQLite file's header. */
    HEADER_BYTES = 100,
    PAGE_SIZE_AT = 16,
    PAGE_COUNT_AT = 28,
    MAX_VALUE_BYTES = 64 << 20,
};

static bool fail_to_read(const mt_tables *tables)
{
    return mt_profile_fail(tables->profile, "cannot read the database: %s; export it again",
                           sqlite3_errmsg(tables->database));
}

/* SQLite would call a cut file malformed, and only once it came to a missing page. */
static bool is_whole(mt_profile *profile, const uint8_t *header, int got, off_t file_bytes)
{
    uint16_t page_size = 0;
    uint32_t page_count = 0;
    memcpy(&page_size, header + PAGE_SIZE_AT, sizeof page_size);
    memcpy(&page_count, header + PAGE_COUNT_AT, sizeof page_count);
    off_t page_bytes = be16toh(page_size) == 1 ? 1 << 16 : be16toh(page_size);
    return (got == HEADER_BYTES && page_bytes * be32toh(page_count) <= file_bytes) ||
           mt_profile_fail(profile, "the database is cut short; copy or export it again");
}

static bool open_database(mt_tables *tables, const char *path, const char *option)
{
    char *uri = mt_format("file:%s", *path == '/' ? "//" : "");
    for (const char *at = path; *at; at++)
        mt_append(&uri, *at == '/' ? "%c" : "%%%02x", (unsigned char)*at);
    mt_append(&uri, "?%s=1", option);
    int status = sqlite3_open_v2(
        uri, &tables->database, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
    free(uri);
    if (status != SQLITE_OK)
        return fail_to_read(tables);
    /* A view could compute for ever. */
    sqlite3_db_config(tables->database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(tables->database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_limit(tables->database, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
    return true;
}

/* SQLite needs a name only to open the file, and reads it later. Returns the file's size. */
static off_t open_unzipped(mt_tables *tables)
{
    mt_profile *profile = tables->profile;
    char *name = NULL;
    int fd = mt_temporary_file(&name, &profile->error);
    bool ok = fd >= 0 && open_database(tables, name, "nolock");
    if (name)
        unlink(name);
    free(name);
    profile->failed = !ok || !mt_input_unzip(profile->path, fd, &profile->error);
    if (fd < 0)
        return 0;
    off_t file_bytes = lseek(fd, 0, SEEK_END);
    close(fd);
    return file_bytes;
}

bool mt_tables_open(mt_tables *tables, mt_profile *profile)
{
    *tables = (mt_tables){.profile = profile};
    uint8_t header[HEADER_BYTES] = {0};
    gzFile input = mt_input_open(profile->path, &profile->error);
    int got =
        input ? mt_input_read(input, profile->path, header, sizeof header, &profile->error) : -1;
    bool is_gzipped = input && !gzdirect(input);
    gzclose(input);
    profile->failed = got < 0;
    /* An immutable database takes no lock and no journal, so a read-only folder will do. */
    struct stat status = {0};
    if (got >= 0 && is_gzipped)
        status.st_size = open_unzipped(tables);
    else if (got >= 0 && open_database(tables, profile->path, "immutable"))
        stat(profile->path, &status);
    return !profile->failed && is_whole(profile, header, got, status.st_size) &&
           (sqlite3_exec(tables->database, "SELECT 1 FROM sqlite_master LIMIT 1", NULL, NULL,
                         NULL) == SQLITE_OK ||
            fail_to_read(tables));
}

void mt_tables_close(mt_tables *tables)
{
    sqlite3_close(tables->database);
}

static bool has_column(const mt_tables *tables, const char *table, const char *column)
{
    return sqlite3_table_column_metadata(tables->database, NULL, table, column, NULL, NULL, NULL,
                                         NULL, NULL) == SQLITE_OK;
}

bool mt_tables_have(const mt_tables *tables, const char *table)
{
    return has_column(tables, table, NULL);
}

sqlite3_stmt *mt_tables_select(const mt_tables *tables, const char *table, const char *columns,
                               const char *rest)
{
    if (tables->profile->failed || !mt_tables_have(tables, table))
        return NULL;
    char *query = mt_format("SELECT");
    char *names = mt_format("%s", columns);
    for (char *left = names, *name = NULL; (name = strsep(&left, " "));) {
        char *mark = strchr(name, '?');
        if (mark)
            *mark = '\0';
        bool is_there = has_column(tables, table, name);
        if (!is_there && !mark)
            mt_profile_fail(tables->profile,
                            "its table %s has no column %s, so this memtrace does not know the "
                            "version that exported it; export it with another, or upgrade memtrace",
                            table, name);
        mt_append(&query, " %s%s", is_there ? name : "NULL", left ? "," : "");
    }
    mt_append(&query, " FROM %s %s", table, rest);
    sqlite3_stmt *rows = NULL;
    if (sqlite3_prepare_v2(tables->database, query, -1, &rows, NULL) != SQLITE_OK)
        fail_to_read(tables);
    free(names);
    free(query);
    return rows;
}

bool mt_tables_step(const mt_tables *tables, sqlite3_stmt *rows)
{
    int status = rows && !tables->profile->failed ? sqlite3_step(rows) : SQLITE_DONE;
    if (status == SQLITE_ROW)
        return true;
    if (status != SQLITE_DONE)
        fail_to_read(tables);
    sqlite3_reset(rows);
    return false;
}

bool mt_tables_next(const mt_tables *tables, sqlite3_stmt *rows)
{
    if (mt_tables_step(tables, rows))
        return true;
    sqlite3_finalize(rows);
    return false;
}
