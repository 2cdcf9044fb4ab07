#include "report/output/text/rows.h"

#include "report/result/values.h"
#include "report/text.h"

#include <inttypes.h>

mt_rows mt_rows_begin(FILE *out, bool json, const char *const *columns, size_t column_count)
{
    for (size_t i = 0; !json && i < column_count; i++)
        fprintf(out, "%s%c", columns[i], i + 1 < column_count ? ',' : '\n');
    if (json)
        fputc('[', out);
    return (mt_rows){out, json, columns, column_count, 0, 0};
}

static void begin_cell(const mt_rows *rows)
{
    if (rows->json)
        fprintf(rows->out, "%s\"%s\":",
                rows->column      ? ""
                : rows->row_count ? ",\n{"
                                  : "\n{",
                rows->columns[rows->column]);
}

static void end_cell(mt_rows *rows)
{
    bool is_last = ++rows->column == rows->column_count;
    fputc(!is_last ? ',' : rows->json ? '}' : '\n', rows->out);
    rows->column %= rows->column_count;
    rows->row_count += is_last;
}

void mt_cell_number(mt_rows *rows, int64_t value, bool is_known)
{
    begin_cell(rows);
    if (is_known)
        fprintf(rows->out, "%" PRId64, value);
    else if (rows->json)
        fputs("null", rows->out);
    end_cell(rows);
}

void mt_cell_text(mt_rows *rows, const char *text)
{
    bool is_known = text && *text;
    begin_cell(rows);
    if (rows->json) {
        json_t *value = mt_json_text(is_known ? text : NULL);
        json_dumpf(value, rows->out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        json_decref(value);
    } else if (is_known) {
        mt_put_csv(rows->out, text);
    }
    end_cell(rows);
}

void mt_cell_address(mt_rows *rows, uint64_t address)
{
    char text[sizeof "0x" + 16];
    snprintf(text, sizeof text, "0x%" PRIx64, address);
    mt_cell_text(rows, address ? text : NULL);
}

void mt_rows_end(mt_rows *rows)
{
    if (rows->json)
        fputs("\n]\n", rows->out);
}
