/* The waits as text: the lines that waited, and the lines that held others up. */
#include "report/output/text/table.h"
#include "report/output/text/terminal.h"
#include "report/policy.h"
#include "report/result/values.h"
#include "report/text.h"

static mt_figure duration_at(const json_t *object, const char *key)
{
    return mt_duration_text(mt_json_number_at(object, key));
}

static void print_opening(const mt_terminal *terminal, const json_t *waits)
{
    uint64_t count = mt_json_count_at(waits, "count");
    uint64_t timed_count = mt_json_count_at(waits, "timed_count");
    if (count == 0) {
        mt_print_prose(terminal, 0, "No call was seen to wait for earlier GPU work.");
        return;
    }
    mt_print_prose(
        terminal, 0, "%s wait%s for the GPU, %s in all, %s of it hidden in memory calls.",
        mt_count_text(count).text, mt_plural(count), duration_at(waits, "wait_ns").text,
        mt_json_count_at(waits, "hidden_ns") ? duration_at(waits, "hidden_ns").text : "none");
    if (timed_count == count)
        mt_print_prose(terminal, 0, "After them, the GPU went without a kernel for %s.",
                       duration_at(waits, "idle_ns").text);
    else if (timed_count)
        mt_print_prose(terminal, 0,
                       "After the %s that have GPU times, the GPU went without a kernel for %s.",
                       mt_count_text(timed_count).text, duration_at(waits, "idle_ns").text);
}

static void print_lines(const mt_terminal *terminal, const json_t *lines)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(lines); i++) {
        if (mt_json_count_at(json_array_get(lines, i), "count"))
            json_array_append(rows, json_array_get(lines, i));
    }
    static const mt_column columns[] = {
        {"waits", MT_CELL_FIGURE, MT_NEEDED},    {"waited", MT_CELL_FIGURE, MT_NEEDED},
        {"GPU idle", MT_CELL_FIGURE, MT_NEEDED}, {"kind", MT_CELL_WORD, MT_NEEDED},
        {"line", MT_CELL_LABEL, MT_NEEDED},      {0}};
    mt_text_table table = {.terminal = terminal, .columns = columns};
    for (size_t i = 0; i < mt_rows_shown(terminal, rows); i++) {
        const json_t *row = json_array_get(rows, i);
        mt_text_table_add(
            &table, MT_CELLS(mt_count_text(mt_json_count_at(row, "count")).text,
                             duration_at(row, "wait_ns").text, duration_at(row, "idle_ns").text,
                             json_is_true(json_object_get(row, "hidden")) ? "hidden" : "explicit",
                             mt_json_text_at(row, "label")));
    }
    mt_text_table_print(&table);
    mt_print_rows_left(terminal, rows);
    json_decref(rows);
}

static void print_culprits(const mt_terminal *terminal, const json_t *lines, const char *key,
                           const char *title)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i);
        if (!(mt_json_number_at(json_object_get(line, key), "total_ns") >= MT_MIN_LISTED_WAIT_NS))
            continue;
        json_t *row = json_copy(json_object_get(line, key));
        json_object_set(row, "label", json_object_get(line, "label"));
        json_array_append_new(rows, row);
    }
    mt_json_sort(rows, "total_ns", "count");
    if (json_array_size(rows))
        mt_print_heading(terminal, "%s", title);
    for (size_t i = 0; i < mt_rows_shown(terminal, rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *victim = mt_json_text_at(json_object_get(row, "victim"), "label");
        uint64_t count = mt_json_count_at(row, "count");
        mt_print_prose(terminal, 3, "%s held up %s call%s for %s%s%s.",
                       mt_json_text_at(row, "label"), mt_count_text(count).text, mt_plural(count),
                       duration_at(row, "total_ns").text, *victim ? ", longest at " : "", victim);
    }
    mt_print_rows_left(terminal, rows);
    json_decref(rows);
}

void mt_render_waits(const mt_terminal *terminal, const json_t *result)
{
    const json_t *waits = json_object_get(result, "waits");
    const json_t *lines = json_object_get(waits, "lines");
    mt_print_alerts(terminal, result);
    print_opening(terminal, waits);
    print_lines(terminal, lines);
    print_culprits(terminal, lines, "blocked", "Holding up other threads inside the driver");
    print_culprits(terminal, lines, "queued", "Holding up other streams at a copy engine");
    mt_print_notes(terminal, result);
}
