/* The report's table of managed memory. */
#include "report/output/text/terminal.h"
#include "report/result/values.h"
#include "report/text.h"

enum {
    INDENT = 3,
    SITE_COLUMNS = 30
};

static mt_figure figure_at(const json_t *row, const char *key, mt_figure (*format)(uint64_t))
{
    return json_is_null(json_object_get(row, key)) ? (mt_figure){"-"}
                                                   : format(mt_json_count_at(row, key));
}

void mt_print_managed(const mt_terminal *terminal, const json_t *result)
{
    const json_t *rows = json_object_get(result, "managed");
    if (json_array_size(rows))
        mt_print_heading(terminal, "%-*s%9s%11s%11s%9s%9s%9s%9s", INDENT + SITE_COLUMNS,
                         "Managed memory", "size", "CPU faults", "GPU faults", "to GPU", "to host",
                         "GPU wait", "CPU est.");
    for (size_t i = 0; i < mt_rows_shown(terminal, rows); i++) {
        const json_t *row = json_array_get(rows, i);
        fprintf(terminal->out, "%*s", INDENT, "");
        mt_print_site(terminal, mt_json_text_at(json_object_get(row, "site"), "label"),
                      SITE_COLUMNS, true);
        fprintf(terminal->out, "%9s%11s%11s%9s%9s%9s%9s\n",
                figure_at(row, "bytes", mt_bytes_text).text,
                figure_at(row, "cpu_faults", mt_count_text).text,
                figure_at(row, "gpu_fault_groups", mt_count_text).text,
                figure_at(row, "h2d_bytes", mt_bytes_text).text,
                figure_at(row, "d2h_bytes", mt_bytes_text).text,
                mt_duration_text(mt_json_number_at(row, "gpu_stall_ns")).text,
                mt_duration_text(mt_json_number_at(row, "cpu_stall_estimate_ns")).text);
        /* A finding has told the story of the others. */
        if (!json_is_false(json_object_get(row, "harmless")) ||
            *mt_json_text_at(row, "unavailable"))
            mt_print_prose(terminal, (size_t)2 * INDENT, "%s", mt_json_text_at(row, "summary"));
    }
    mt_print_rows_left(terminal, rows);
}
