/* The result as text for a terminal. Main thread only. */
#ifndef MEMTRACE_REPORT_OUTPUT_TEXT_TERMINAL_H
#define MEMTRACE_REPORT_OUTPUT_TEXT_TERMINAL_H

#include "report/text.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

enum {
    MT_DEFAULT_TOP = 3, /* findings; with these a report fits one screen */
};

typedef struct {
    FILE *out;
    bool colour;
    bool stacks;    /* show each finding's whole stack */
    size_t top;     /* the most rows of any list */
    size_t columns; /* 0 for MT_PAGE_COLUMNS */
} mt_terminal;

typedef enum {
    MT_STYLE_PLAIN,
    MT_STYLE_BOLD,
    MT_STYLE_DIM,
    MT_STYLE_GOOD,
    MT_STYLE_ALERT
} mt_style;

/* Colour is on for a terminal, unless NO_COLOR is set. */
mt_terminal mt_terminal_on(FILE *out, size_t top);

/* The room for a row of a table, and for a line of prose. */
size_t mt_line_columns(const mt_terminal *terminal);
size_t mt_prose_columns(const mt_terminal *terminal);

void mt_set_style(const mt_terminal *terminal, mt_style style);

/* Untrusted prose, wrapped, from column `indent` on. */
void mt_print_prose(const mt_terminal *terminal, size_t indent, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A site's label in at most `columns`, made safe. It gives up its functions before its files and
 * lines, or a closing remark such as "(gone)". The caller frees it. */
char *mt_site_text(const char *label, size_t columns);

/* Ends a line that has `used` columns with a site's label, or begins another where too few are
 * left. */
void mt_end_with_site(const mt_terminal *terminal, const char *label, size_t used);

/* A blank line, then a line in bold. */
void mt_print_heading(const mt_terminal *terminal, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* How many of a list's rows to show, and the line that counts the others. */
size_t mt_rows_shown(const mt_terminal *terminal, const json_t *rows);
void mt_print_rows_left(const mt_terminal *terminal, const json_t *rows);

/* What every output opens with, the result's "filter" and "alerts"; and its "notes". */
void mt_print_alerts(const mt_terminal *terminal, const json_t *result);
void mt_print_notes(const mt_terminal *terminal, const json_t *result);

/* Parts of the report. */
void mt_print_steady(const mt_terminal *terminal, const json_t *result);
void mt_print_one_time_costs(const mt_terminal *terminal, const json_t *result);
void mt_print_top_host_line(const mt_terminal *terminal, const json_t *result);
void mt_print_managed(const mt_terminal *terminal, const json_t *result);
void mt_print_allocation_summary(const mt_terminal *terminal, const json_t *result);

void mt_render_allocations(const mt_terminal *terminal, const json_t *result);
void mt_render_report(const mt_terminal *terminal, const json_t *result);
void mt_render_gaps(const mt_terminal *terminal, const json_t *result);
void mt_render_waits(const mt_terminal *terminal, const json_t *result);
void mt_render_diff(const mt_terminal *terminal, const json_t *diff);

#endif
