/* A text table whose columns are as wide as their cells, and that fits the terminal. Where room is
 * short, the gaps narrow, then the labels are shortened, and last the optional columns go, from the
 * right. Main thread only. */
#ifndef MEMTRACE_REPORT_OUTPUT_TEXT_TABLE_H
#define MEMTRACE_REPORT_OUTPUT_TEXT_TABLE_H

#include "report/containers.h"
#include "report/output/text/terminal.h"

typedef enum {
    MT_CELL_FIGURE, /* at the right */
    MT_CELL_WORD,   /* at the left */
    MT_CELL_LABEL,  /* at the left, and shortened as a site's label is */
    MT_CELL_PROSE,  /* wrapped; only as the last column */
} mt_cell_kind;

typedef enum {
    MT_NEEDED,
    MT_OPTIONAL,
    MT_FIRST_TO_GO
} mt_column_need;

typedef struct {
    const char *title;
    mt_cell_kind kind;
    mt_column_need need;
} mt_column;

enum {
    MT_MAX_TABLE_COLUMNS = 10
};

typedef struct {
    char *cells[MT_MAX_TABLE_COLUMNS];
    mt_style style; /* of the first cell */
    char *note;     /* prose below the row, from mt_format; the table frees it */
} mt_table_row;

/* Set `terminal` and `columns`, which end with a zeroed one; the rest starts as zero. */
typedef struct {
    const mt_terminal *terminal;
    const mt_column *columns;
    MT_ARRAY(mt_table_row) rows;
    size_t widths[MT_MAX_TABLE_COLUMNS]; /* 0 for a column that was left out */
    size_t gap;
} mt_text_table;

/* The cells of one row: untrusted text, one for each column. */
#define MT_CELLS(...) ((const char *const[MT_MAX_TABLE_COLUMNS]){__VA_ARGS__})

/* Copies the cells. The row is valid until the next is added. */
mt_table_row *mt_text_table_add(mt_text_table *table, const char *const *cells);

/* Prints a blank line, the titles and the rows, if there are any, and frees them. */
void mt_text_table_print(mt_text_table *table);

/* For a table too long to hold: prints the titles, laid out for cells as wide as `widest`, and then
 * a row at a time. */
void mt_text_table_begin(mt_text_table *table, const char *const *widest);
void mt_text_table_print_row(const mt_text_table *table, const char *const *cells);

#endif
