#include "report/output/text/terminal.h"

#include "report/containers.h"
#include "report/result/values.h"
#include "report/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

mt_terminal mt_terminal_on(FILE *out, size_t top)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *kind = getenv("TERM");
    bool colour =
        isatty(fileno(out)) && !(no_colour && *no_colour) && !(kind && strcmp(kind, "dumb") == 0);
    return (mt_terminal){.out = out, .colour = colour, .top = top, .columns = mt_columns_of(out)};
}

size_t mt_line_columns(const mt_terminal *terminal)
{
    return terminal->columns ? terminal->columns : MT_PAGE_COLUMNS;
}

size_t mt_prose_columns(const mt_terminal *terminal)
{
    return MT_MIN(mt_line_columns(terminal), MT_PAGE_COLUMNS);
}

void mt_set_style(const mt_terminal *terminal, mt_style style)
{
    static const char *const codes[] = {"0", "1", "2", "1;32", "1;33"};
    if (terminal->colour)
        fprintf(terminal->out, "\033[%sm", codes[style]);
}

void mt_print_prose(const mt_terminal *terminal, size_t indent, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = mt_vformat(format, arguments);
    va_end(arguments);
    fprintf(terminal->out, "%*s", (int)indent, "");
    mt_put_wrapped(terminal->out, text, indent, indent, mt_prose_columns(terminal));
    free(text);
}

void mt_print_heading(const mt_terminal *terminal, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = mt_vformat(format, arguments);
    va_end(arguments);
    fputc('\n', terminal->out);
    mt_set_style(terminal, MT_STYLE_BOLD);
    mt_put_wrapped(terminal->out, text, 0, 0, mt_prose_columns(terminal));
    mt_set_style(terminal, MT_STYLE_PLAIN);
    free(text);
}

/* The length of a label without its function. */
static int length_to_line(const char *label)
{
    for (const char *colon = strchr(label, ':'); colon; colon = strchr(colon + 1, ':')) {
        size_t digits = strspn(colon + 1, "0123456789");
        if (digits && colon[1 + digits] == ' ')
            return (int)(colon + 1 + digits - label);
    }
    return (int)strlen(label);
}

char *mt_site_text(const char *label, size_t columns)
{
    bool fits = mt_text_columns(label) <= columns;
    int length = fits ? (int)strlen(label) : length_to_line(label);
    const char *library = strstr(label + length, " -> ");
    const char *remark = strstr(label + length, " (");
    char *text = mt_format("%.*s", length, label);
    if (library)
        mt_append(&text, "%.*s", length_to_line(library), library);
    else if (remark && strchr(remark, '\0')[-1] == ')' &&
             mt_text_columns(text) + mt_text_columns(remark) <= columns)
        mt_append(&text, "%s", remark);
    char *safe = mt_safe_text(text, columns);
    free(text);
    return safe;
}

void mt_end_with_site(const mt_terminal *terminal, const char *label, size_t used)
{
    enum {
        INDENT = 3,
        MIN_ROOM = 24
    };
    size_t columns = mt_line_columns(terminal);
    if (used + INDENT + MT_MIN(mt_text_columns(label), MIN_ROOM) > columns) {
        fputc('\n', terminal->out);
        used = 0;
    }
    char *text = mt_site_text(label, columns - used - INDENT);
    fprintf(terminal->out, "%*s%s\n", INDENT, "", text);
    free(text);
}

size_t mt_rows_shown(const mt_terminal *terminal, const json_t *rows)
{
    return MT_MIN(json_array_size(rows), terminal->top);
}

void mt_print_rows_left(const mt_terminal *terminal, const json_t *rows)
{
    size_t left = json_array_size(rows) - mt_rows_shown(terminal, rows);
    if (left == 0)
        return;
    mt_set_style(terminal, MT_STYLE_DIM);
    fprintf(terminal->out, "   ... and %s more (--top 0 shows all)\n", mt_count_text(left).text);
    mt_set_style(terminal, MT_STYLE_PLAIN);
}

void mt_print_alerts(const mt_terminal *terminal, const json_t *result)
{
    const char *filter = mt_json_text_at(json_object_get(result, "filter"), "text");
    if (*filter)
        mt_print_prose(terminal, 0, "%s", filter);
    const json_t *alerts = json_object_get(result, "alerts");
    for (size_t i = 0; i < json_array_size(alerts); i++) {
        mt_set_style(terminal, MT_STYLE_ALERT);
        mt_print_prose(terminal, 0, "%s", json_string_value(json_array_get(alerts, i)));
        mt_set_style(terminal, MT_STYLE_PLAIN);
    }
}

void mt_print_notes(const mt_terminal *terminal, const json_t *result)
{
    const json_t *notes = json_object_get(result, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        fputs(i == 0 ? "\nNote: " : "Note: ", terminal->out);
        mt_put_wrapped(terminal->out, json_string_value(json_array_get(notes, i)), 6, 6,
                       mt_prose_columns(terminal));
    }
}
