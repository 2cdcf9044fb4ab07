/* The tables of an SQLite file that is untrusted, and whose columns vary with the version that
 * wrote it. One thread at a time. What goes wrong fails the profile. */
#ifndef MEMTRACE_REPORT_IMPORT_TABLES_H
#define MEMTRACE_REPORT_IMPORT_TABLES_H

#include "report/import/profile.h"

#include <sqlite3.h>

typedef struct {
    mt_profile *profile;
    sqlite3 *database;
} mt_tables;

/* Opens the profile's file, which may be gzipped, without writing to it or beside it. */
bool mt_tables_open(mt_tables *tables, mt_profile *profile);
void mt_tables_close(mt_tables *tables);

bool mt_tables_have(const mt_tables *tables, const char *table);

/* Selects the columns, which have a space between them. One that ends in "?" reads as NULL where
 * the table lacks it. `rest` follows the table's name. NULL if there is no such table. */
sqlite3_stmt *mt_tables_select(const mt_tables *tables, const char *table, const char *columns,
                               const char *rest);

/* Moves to the next row. After the last it resets the statement, which may be NULL. */
bool mt_tables_step(const mt_tables *tables, sqlite3_stmt *rows);

/* The same, but after the last row it finalizes the statement. */
bool mt_tables_next(const mt_tables *tables, sqlite3_stmt *rows);

static inline uint64_t mt_column_number(sqlite3_stmt *row, int column)
{
    return (uint64_t)sqlite3_column_int64(row, column);
}

static inline bool mt_column_is_null(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL;
}

/* "" for NULL. Valid until the next row. */
static inline const char *mt_column_text(sqlite3_stmt *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row, column);
    return text ? (const char *)text : "";
}

#endif
