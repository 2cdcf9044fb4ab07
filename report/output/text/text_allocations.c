/* Allocations as text: the tables of `memtrace allocs`, and the report's line about them. */
#include "report/output/text/table.h"
#include "report/output/text/terminal.h"
#include "report/result/values.h"
#include "report/text.h"

#include <stdlib.h>

enum {
    INDENT = 3
};

static const json_t *rows_of(const json_t *result, const char *key)
{
    return json_object_get(json_object_get(result, "allocations"), key);
}

static mt_figure bytes_at(const json_t *row, const char *key)
{
    uint64_t bytes = mt_json_count_at(row, key);
    return bytes ? mt_bytes_text(bytes) : (mt_figure){"-"};
}

static uint64_t sum_of(const json_t *rows, const char *key)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        sum += mt_json_count_at(json_array_get(rows, i), key);
    return sum;
}

void mt_print_allocation_summary(const mt_terminal *terminal, const json_t *result)
{
    const json_t *kinds = rows_of(result, "kinds");
    if (json_array_size(kinds) == 0)
        return;
    uint64_t count = sum_of(kinds, "count");
    uint64_t leaked_bytes = sum_of(kinds, "never_freed_bytes");
    uint64_t earlier_count = sum_of(kinds, "earlier_count");
    char *text = mt_format("%s allocation%s", mt_count_text(count).text, mt_plural(count));
    if (earlier_count)
        mt_append(&text, " (%s already live when the window opened)",
                  mt_count_text(earlier_count).text);
    mt_append(&text, "; at the peak%s",
              json_array_size(json_object_get(result, "processes")) > 1 ? " of a process" : "");
    for (size_t i = 0; i < json_array_size(kinds); i++) {
        const json_t *row = json_array_get(kinds, i);
        mt_append(&text, "%s %s %s", i ? "," : "",
                  mt_bytes_text(mt_json_count_at(row, "peak_bytes")).text,
                  mt_json_text_at(row, "kind"));
    }
    if (leaked_bytes)
        mt_append(&text, "; %s never freed", mt_bytes_text(leaked_bytes).text);
    mt_append(&text, ".");
    mt_put_wrapped(terminal->out, text, 0, INDENT, mt_prose_columns(terminal));
    free(text);
}

static char *left_at_the_end(const json_t *row)
{
    uint64_t live_bytes = mt_json_count_at(row, "live_bytes");
    if (live_bytes == 0 || mt_json_count_at(row, "never_freed"))
        return mt_format("%s", bytes_at(row, "never_freed_bytes").text);
    return mt_format("%s %s", mt_bytes_text(live_bytes).text,
                     live_bytes == mt_json_count_at(row, "cached_bytes") ? "kept" : "live");
}

static void print_groups(const mt_terminal *terminal, const char *title, const json_t *rows)
{
    const mt_column columns[] = {
        {title, MT_CELL_LABEL, MT_NEEDED},          {"kind", MT_CELL_WORD, MT_NEEDED},
        {"count", MT_CELL_FIGURE, MT_NEEDED},       {"bytes", MT_CELL_FIGURE, MT_OPTIONAL},
        {"peak", MT_CELL_FIGURE, MT_NEEDED},        {"mean life", MT_CELL_FIGURE, MT_OPTIONAL},
        {"never freed", MT_CELL_FIGURE, MT_NEEDED}, {0}};
    mt_text_table table = {.terminal = terminal, .columns = columns};
    for (size_t i = 0; i < mt_rows_shown(terminal, rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const json_t *site = json_object_get(row, "site");
        char *rest = left_at_the_end(row);
        mt_text_table_add(
            &table, MT_CELLS(site ? mt_json_text_at(site, "label") : "all sites",
                             mt_json_text_at(row, "kind"),
                             mt_count_text(mt_json_count_at(row, "count")).text,
                             bytes_at(row, "bytes").text, bytes_at(row, "peak_bytes").text,
                             mt_duration_text(mt_json_number_at(row, "mean_life_ns")).text, rest));
        free(rest);
    }
    mt_text_table_print(&table);
    mt_print_rows_left(terminal, rows);
}

static void print_live(const mt_terminal *terminal, const json_t *rows)
{
    static const mt_column columns[] = {{"Live then", MT_CELL_LABEL, MT_NEEDED},
                                        {"kind", MT_CELL_WORD, MT_NEEDED},
                                        {"count", MT_CELL_FIGURE, MT_NEEDED},
                                        {"bytes", MT_CELL_FIGURE, MT_NEEDED},
                                        {0}};
    mt_text_table table = {.terminal = terminal, .columns = columns};
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        mt_text_table_add(&table, MT_CELLS(mt_json_text_at(json_object_get(row, "site"), "label"),
                                           mt_json_text_at(row, "kind"),
                                           mt_count_text(mt_json_count_at(row, "count")).text,
                                           bytes_at(row, "bytes").text));
    }
    mt_text_table_print(&table);
}

static void print_failures(const mt_terminal *terminal, const json_t *rows)
{
    for (size_t i = 0; i < mt_rows_shown(terminal, rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const json_t *live = json_object_get(row, "live_by_site");
        uint64_t count = mt_json_count_at(row, "count");
        mt_print_heading(terminal, "Out of memory %s time%s at %s, in process %.0f",
                         mt_count_text(count).text, mt_plural(count),
                         mt_json_text_at(json_object_get(row, "site"), "label"),
                         mt_json_number_at(row, "pid"));
        mt_print_prose(terminal, INDENT, "Last at %s: %s (%s); %s.%s",
                       mt_duration_text(mt_json_number_at(row, "start_ns")).text,
                       mt_json_text_at(row, "api"), bytes_at(row, "bytes").text,
                       mt_json_count_at(row, "unanswered") ? "no later call there succeeded"
                                                           : "a later call there succeeded",
                       json_array_size(live) ? "" : " Nothing was live then.");
        print_live(terminal, live);
    }
    mt_print_rows_left(terminal, rows);
}

void mt_render_allocations(const mt_terminal *terminal, const json_t *result)
{
    const json_t *kinds = rows_of(result, "kinds");
    mt_print_alerts(terminal, result);
    if (json_array_size(kinds) == 0) {
        mt_print_prose(terminal, 0, "No allocation was seen.");
    } else {
        mt_terminal whole = *terminal;
        whole.top = SIZE_MAX;
        mt_print_allocation_summary(terminal, result);
        print_groups(&whole, "By kind", kinds);
        print_groups(terminal, "By site", rows_of(result, "sites"));
    }
    if (sum_of(kinds, "cached_bytes"))
        mt_print_prose(terminal, INDENT,
                       "kept: held to the end on purpose, by a framework's pool or as a "
                       "__managed__ variable.");
    if (sum_of(kinds, "live_bytes") >
        sum_of(kinds, "cached_bytes") + sum_of(kinds, "never_freed_bytes"))
        mt_print_prose(terminal, INDENT, "live: still allocated where the trace stops.");
    print_failures(terminal, rows_of(result, "failures"));
    mt_print_notes(terminal, result);
}
