/* A table that is written row by row, as CSV or as a JSON array of objects, so that its length does
 * not matter. Give each row's cells in the order of the columns. Main thread only. */
#ifndef MEMTRACE_REPORT_OUTPUT_TEXT_ROWS_H
#define MEMTRACE_REPORT_OUTPUT_TEXT_ROWS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
    FILE *out;
    bool json;
    const char *const *columns;
    size_t column_count;
    size_t column;
    uint64_t row_count;
} mt_rows;

mt_rows mt_rows_begin(FILE *out, bool json, const char *const *columns, size_t column_count);

/* A cell that is not known is empty in CSV and null in JSON. For text, that is NULL or "". */
void mt_cell_number(mt_rows *rows, int64_t value, bool is_known);
void mt_cell_text(mt_rows *rows, const char *text);
void mt_cell_address(mt_rows *rows, uint64_t address);

void mt_rows_end(mt_rows *rows);

#endif
