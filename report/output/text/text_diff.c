/* A diff for the terminal: the verdict, the totals, the old findings' fate, and the sites. */
#include "report/output/text/table.h"
#include "report/output/text/terminal.h"
#include "report/result/values.h"
#include "report/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static mt_figure time_of(const json_t *object, const char *key)
{
    return mt_duration_text(mt_json_number_at(object, key));
}

static mt_figure amount_of(const json_t *object, const char *key, mt_figure (*text)(uint64_t))
{
    return json_is_integer(json_object_get(object, key)) ? text(mt_json_count_at(object, key))
                                                         : (mt_figure){"-"};
}

static void print_runs(const mt_terminal *terminal, const json_t *diff)
{
    static const char *const ages[] = {"old", "new"};
    static const mt_column columns[] = {
        {"Runs", MT_CELL_WORD, MT_NEEDED},          {"", MT_CELL_LABEL, MT_NEEDED},
        {"ran", MT_CELL_FIGURE, MT_NEEDED},         {"worked", MT_CELL_FIGURE, MT_NEEDED},
        {"memory cost", MT_CELL_FIGURE, MT_NEEDED}, {"copies", MT_CELL_FIGURE, MT_OPTIONAL},
        {"bytes", MT_CELL_FIGURE, MT_OPTIONAL},     {0}};
    mt_text_table table = {.terminal = terminal, .columns = columns};
    for (size_t i = 0; i < MT_COUNT_OF(ages); i++) {
        const json_t *run = json_object_get(diff, ages[i]);
        mt_text_table_add(
            &table, MT_CELLS(ages[i], mt_json_text_at(run, "program"), time_of(run, "wall_ns").text,
                             time_of(run, "active_ns").text, time_of(run, "cost_ns").text,
                             amount_of(run, "copies", mt_count_text).text,
                             amount_of(run, "bytes", mt_bytes_text).text));
    }
    mt_text_table_print(&table);
}

/* A finding's label is its site's, and then its library line. NULL if it has none. */
static char *library_of(const json_t *row)
{
    const char *label = mt_json_text_at(row, "label");
    size_t site_length = strlen(mt_json_text_at(json_object_get(row, "site"), "label"));
    const char *library = label + strnlen(label, site_length);
    return *library ? mt_format("%s", library + strspn(library, " ")) : NULL;
}

static void print_findings(const mt_terminal *terminal, const json_t *diff)
{
    const json_t *rows = json_object_get(diff, "findings");
    /* A lower cost is no achievement in a run that took longer. */
    bool took_longer = mt_json_number_at(json_object_get(diff, "elapsed"), "change_ns") > 0;
    const mt_column columns[] = {
        {"Findings", MT_CELL_WORD, MT_NEEDED},
        {"", MT_CELL_WORD, MT_NEEDED},
        {"", MT_CELL_LABEL, MT_NEEDED},
        {"predicted", MT_CELL_FIGURE, MT_OPTIONAL},
        {took_longer ? "cost fell" : "achieved", MT_CELL_FIGURE, MT_NEEDED},
        {"still open", MT_CELL_FIGURE, MT_OPTIONAL},
        {0}};
    mt_text_table table = {.terminal = terminal, .columns = columns};
    for (size_t i = 0; i < mt_rows_shown(terminal, rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *status = mt_json_text_at(row, "status");
        bool is_gone = strcmp(status, "gone") == 0;
        bool is_new = strcmp(status, "new") == 0;
        bool is_bound = !isnan(mt_json_number_at(row, "predicted_ns")) &&
                        json_is_true(json_object_get(row, "bound"));
        char *predicted =
            mt_format("%s%s", is_bound ? "up to " : "", time_of(row, "predicted_ns").text);
        mt_table_row *added = mt_text_table_add(
            &table, MT_CELLS(status, mt_json_text_at(row, "rule"),
                             mt_json_text_at(json_object_get(row, "site"), "label"), predicted,
                             time_of(row, "achieved_ns").text,
                             is_gone ? "-" : time_of(row, "remaining_ns").text));
        added->style = is_gone ? MT_STYLE_GOOD : is_new ? MT_STYLE_ALERT : MT_STYLE_PLAIN;
        added->note = library_of(row);
        free(predicted);
    }
    mt_text_table_print(&table);
    mt_print_rows_left(terminal, rows);
}

static char *site_name(const json_t *row)
{
    const json_t *before = json_object_get(json_object_get(row, "old"), "site");
    const json_t *after = json_object_get(json_object_get(row, "new"), "site");
    const char *old_label = mt_json_text_at(before, "label");
    const char *new_label = mt_json_text_at(after, "label");
    if (!before || !after)
        return mt_format("%s (%s)", before ? old_label : new_label, before ? "gone" : "new");
    if (strcmp(old_label, new_label) == 0)
        return mt_format("%s", new_label);
    bool same_file = strcmp(basename(mt_json_text_at(before, "file")),
                            basename(mt_json_text_at(after, "file"))) == 0;
    double old_line = mt_json_number_at(before, "line");
    return same_file && old_line > 0 && old_line != mt_json_number_at(after, "line")
               ? mt_format("%s (was line %.0f)", new_label, old_line)
               : mt_format("%s (was %s)", new_label, old_label);
}

static void print_sites(const mt_terminal *terminal, const json_t *rows)
{
    static const mt_column columns[] = {{"Sites", MT_CELL_LABEL, MT_NEEDED},
                                        {"old bytes", MT_CELL_FIGURE, MT_OPTIONAL},
                                        {"new bytes", MT_CELL_FIGURE, MT_OPTIONAL},
                                        {"old cost", MT_CELL_FIGURE, MT_NEEDED},
                                        {"new cost", MT_CELL_FIGURE, MT_NEEDED},
                                        {"change", MT_CELL_FIGURE, MT_NEEDED},
                                        {0}};
    mt_text_table table = {.terminal = terminal, .columns = columns};
    for (size_t i = 0; i < mt_rows_shown(terminal, rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const json_t *before = json_object_get(row, "old");
        const json_t *after = json_object_get(row, "new");
        double change_ns = mt_json_number_at(row, "change_ns");
        char *name = site_name(row);
        char *change =
            mt_format("%s%s", change_ns > 0 ? "+" : "", mt_duration_text(change_ns).text);
        mt_text_table_add(&table, MT_CELLS(name, amount_of(before, "bytes", mt_bytes_text).text,
                                           amount_of(after, "bytes", mt_bytes_text).text,
                                           time_of(before, "cost_ns").text,
                                           time_of(after, "cost_ns").text, change));
        free(name);
        free(change);
    }
    mt_text_table_print(&table);
    mt_print_rows_left(terminal, rows);
}

void mt_render_diff(const mt_terminal *terminal, const json_t *diff)
{
    mt_print_alerts(terminal, diff);
    mt_set_style(terminal, MT_STYLE_BOLD);
    mt_print_prose(terminal, 0, "%s", mt_json_text_at(diff, "verdict"));
    mt_set_style(terminal, MT_STYLE_PLAIN);
    print_runs(terminal, diff);
    print_findings(terminal, diff);
    print_sites(terminal, json_object_get(diff, "sites"));
    mt_print_notes(terminal, diff);
}
