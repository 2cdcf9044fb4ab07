/* The report's table of managed memory. */
#include "report/output/text/table.h"
#include "report/output/text/terminal.h"
#include "report/result/values.h"
#include "report/text.h"

static mt_figure figure_at(const json_t *row, const char *key, mt_figure (*format)(uint64_t))
{
    return json_is_null(json_object_get(row, key)) ? (mt_figure){"-"}
                                                   : format(mt_json_count_at(row, key));
}

void mt_print_managed(const mt_terminal *terminal, const json_t *result)
{
    const json_t *rows = json_object_get(result, "managed");
    static const mt_column columns[] = {{"Managed memory", MT_CELL_LABEL, MT_NEEDED},
                                        {"size", MT_CELL_FIGURE, MT_FIRST_TO_GO},
                                        {"CPU faults", MT_CELL_FIGURE, MT_NEEDED},
                                        {"GPU faults", MT_CELL_FIGURE, MT_NEEDED},
                                        {"to GPU", MT_CELL_FIGURE, MT_OPTIONAL},
                                        {"to host", MT_CELL_FIGURE, MT_OPTIONAL},
                                        {"GPU wait", MT_CELL_FIGURE, MT_NEEDED},
                                        {"CPU est.", MT_CELL_FIGURE, MT_NEEDED},
                                        {0}};
    mt_text_table table = {.terminal = terminal, .columns = columns};
    for (size_t i = 0; i < mt_rows_shown(terminal, rows); i++) {
        const json_t *row = json_array_get(rows, i);
        mt_table_row *added = mt_text_table_add(
            &table,
            MT_CELLS(mt_json_text_at(json_object_get(row, "site"), "label"),
                     figure_at(row, "bytes", mt_bytes_text).text,
                     figure_at(row, "cpu_faults", mt_count_text).text,
                     figure_at(row, "gpu_fault_groups", mt_count_text).text,
                     figure_at(row, "h2d_bytes", mt_bytes_text).text,
                     figure_at(row, "d2h_bytes", mt_bytes_text).text,
                     mt_duration_text(mt_json_number_at(row, "gpu_stall_ns")).text,
                     mt_duration_text(mt_json_number_at(row, "cpu_stall_estimate_ns")).text));
        /* A finding has told the story of the others. */
        if (!json_is_false(json_object_get(row, "harmless")) ||
            *mt_json_text_at(row, "unavailable"))
            added->note = mt_format("%s", mt_json_text_at(row, "summary"));
    }
    mt_text_table_print(&table);
    mt_print_rows_left(terminal, rows);
}
