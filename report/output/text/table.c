#include "report/output/text/table.h"

#include "report/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    INDENT = 3,
    WIDE_GAP = 3,
    /* Room for a file, its line and a short function; for a file and its line; and a last resort.
     */
    ROOMY_LABEL_COLUMNS = 28,
    TIGHT_LABEL_COLUMNS = 20,
    MIN_LABEL_COLUMNS = 10,
};

mt_table_row *mt_text_table_add(mt_text_table *table, const char *const *cells)
{
    mt_table_row *row = MT_PUSH(&table->rows);
    for (size_t i = 0; table->columns[i].title; i++)
        row->cells[i] = mt_format("%s", cells[i]);
    return row;
}

/* A first title at the left names the table, so it starts before the indented cells. */
static size_t outdent_of(const mt_text_table *table, size_t column)
{
    return column == 0 && table->columns[0].kind != MT_CELL_FIGURE ? INDENT : 0;
}

static void widen(const mt_text_table *table, size_t *widths, const char *const *cells)
{
    for (size_t i = 0; table->columns[i].title; i++) {
        size_t title = strlen(table->columns[i].title);
        title -= MT_MIN(title, outdent_of(table, i));
        size_t cell = mt_text_columns(cells[i]);
        widths[i] = MT_MAX(MT_MAX(widths[i], 1), MT_MAX(title, cell));
    }
}

static bool fits(const mt_text_table *table)
{
    size_t total = INDENT;
    for (size_t i = 0; table->columns[i].title; i++)
        total += table->widths[i] ? table->widths[i] + table->gap : 0;
    return total - table->gap <= mt_line_columns(table->terminal);
}

/* Takes from the widest label until the table fits. False if it does not with labels of `least`. */
static bool shorten_labels(mt_text_table *table, size_t least)
{
    while (!fits(table)) {
        size_t *widest = NULL;
        for (size_t i = 0; table->columns[i].title; i++) {
            mt_cell_kind kind = table->columns[i].kind;
            if ((kind == MT_CELL_LABEL || kind == MT_CELL_PROSE) &&
                table->widths[i] > (widest ? *widest : least))
                widest = &table->widths[i];
        }
        if (!widest)
            return false;
        --*widest;
    }
    return true;
}

static bool squeeze(mt_text_table *table, const size_t *wanted)
{
    for (size_t i = 0; table->columns[i].title; i++)
        table->widths[i] = MT_MIN(wanted[i], mt_line_columns(table->terminal));
    table->gap = WIDE_GAP;
    if (fits(table))
        return true;
    table->gap--;
    if (shorten_labels(table, ROOMY_LABEL_COLUMNS))
        return true;
    table->gap--;
    return shorten_labels(table, TIGHT_LABEL_COLUMNS);
}

static void lay_out(mt_text_table *table, size_t *wanted)
{
    while (!squeeze(table, wanted)) {
        size_t *least_needed = NULL;
        mt_column_need need = MT_OPTIONAL;
        for (size_t i = 0; table->columns[i].title; i++) {
            if (wanted[i] && table->columns[i].need >= need) {
                need = table->columns[i].need;
                least_needed = &wanted[i];
            }
        }
        if (!least_needed)
            break;
        *least_needed = 0;
    }
    shorten_labels(table, MIN_LABEL_COLUMNS);
}

/* Prints a cell in `width` columns from `start`. Returns where the cursor then is. */
static size_t print_cell(const mt_terminal *terminal, const char *cell, mt_cell_kind kind,
                         mt_style style, size_t cursor, size_t start, size_t width)
{
    char *label = kind == MT_CELL_LABEL ? mt_site_text(cell, width) : NULL;
    const char *text = label ? label : cell;
    size_t used = mt_text_columns(text);
    size_t at = kind == MT_CELL_FIGURE ? start + width - MT_MIN(used, width) : start;
    at = MT_MAX(at, cursor ? cursor + 1 : 0);
    fprintf(terminal->out, "%*s", (int)(at - cursor), "");
    if (style != MT_STYLE_PLAIN)
        mt_set_style(terminal, style);
    mt_put_safe(terminal->out, text);
    if (style != MT_STYLE_PLAIN)
        mt_set_style(terminal, MT_STYLE_PLAIN);
    free(label);
    return at + used;
}

static void print_line(const mt_text_table *table, const char *const *cells, mt_style style,
                       bool is_titles)
{
    const mt_terminal *terminal = table->terminal;
    size_t start = INDENT; /* of the column */
    size_t cursor = 0;     /* padding waits for the next cell, so no line ends in spaces */
    for (size_t i = 0; table->columns[i].title; i++) {
        size_t outdent = is_titles ? outdent_of(table, i) : 0;
        size_t width = table->widths[i];
        mt_cell_kind kind = table->columns[i].kind;
        if (width == 0)
            continue;
        if (*cells[i] && kind == MT_CELL_PROSE) {
            fprintf(terminal->out, "%*s", (int)(start - MT_MIN(start, cursor)), "");
            mt_put_wrapped(terminal->out, cells[i], start, start, mt_line_columns(terminal));
            return;
        }
        if (*cells[i])
            cursor =
                print_cell(terminal, cells[i], kind, i == 0 || is_titles ? style : MT_STYLE_PLAIN,
                           cursor, start - outdent, width + outdent);
        start += width + table->gap;
    }
    fputc('\n', terminal->out);
}

static void print_titles(const mt_text_table *table)
{
    const char *titles[MT_MAX_TABLE_COLUMNS] = {0};
    for (size_t i = 0; table->columns[i].title; i++)
        titles[i] = table->columns[i].title;
    print_line(table, titles, MT_STYLE_BOLD, true);
}

static void print_left_out(const mt_text_table *table)
{
    char *titles = mt_format("%s", "");
    for (size_t i = 0; table->columns[i].title; i++) {
        if (table->widths[i] == 0)
            mt_append(&titles, "%s%s", *titles ? ", " : "", table->columns[i].title);
    }
    if (*titles) {
        mt_set_style(table->terminal, MT_STYLE_DIM);
        mt_print_prose(table->terminal, INDENT, "(A wider terminal also shows: %s.)", titles);
        mt_set_style(table->terminal, MT_STYLE_PLAIN);
    }
    free(titles);
}

void mt_text_table_print(mt_text_table *table)
{
    if (table->rows.count == 0)
        return;
    size_t wanted[MT_MAX_TABLE_COLUMNS] = {0};
    for (size_t i = 0; i < table->rows.count; i++)
        widen(table, wanted, (const char *const *)table->rows.items[i].cells);
    lay_out(table, wanted);
    fputc('\n', table->terminal->out);
    print_titles(table);
    for (size_t i = 0; i < table->rows.count; i++) {
        mt_table_row *row = &table->rows.items[i];
        print_line(table, (const char *const *)row->cells, row->style, false);
        if (row->note)
            mt_print_prose(table->terminal, (size_t)2 * INDENT, "%s", row->note);
        free(row->note);
        for (size_t j = 0; j < MT_MAX_TABLE_COLUMNS; j++)
            free(row->cells[j]);
    }
    print_left_out(table);
    free(table->rows.items);
    memset(&table->rows, 0, sizeof table->rows);
}

void mt_text_table_begin(mt_text_table *table, const char *const *widest)
{
    size_t wanted[MT_MAX_TABLE_COLUMNS] = {0};
    widen(table, wanted, widest);
    /* Labels that are still to come take the room that is left. */
    for (size_t i = 0; table->columns[i].title; i++) {
        if (table->columns[i].kind == MT_CELL_LABEL)
            wanted[i] = SIZE_MAX;
    }
    lay_out(table, wanted);
    print_left_out(table);
    print_titles(table);
}

void mt_text_table_print_row(const mt_text_table *table, const char *const *cells)
{
    print_line(table, cells, MT_STYLE_PLAIN, false);
}
