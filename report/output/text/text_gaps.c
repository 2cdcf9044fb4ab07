/* The gaps as text: totals by cause, the distribution and the largest. */
#include "report/analysis/gaps.h"
#include "report/output/text/table.h"
#include "report/output/text/terminal.h"
#include "report/result/values.h"
#include "report/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The report has one screen, so it names a line only if that explains this much of all gaps. */
#define MIN_TOLD_SHARE 0.1

static void print_causes(const mt_terminal *terminal, const json_t *gaps)
{
    json_t *rows = json_array();
    for (int cause = 0; cause < MT_CAUSE_COUNT; cause++) {
        double ns = mt_json_number_at(json_object_get(gaps, "by_cause"), mt_gap_cause_names[cause]);
        if (ns > 0)
            json_array_append_new(rows, json_pack("{s:i, s:f}", "cause", cause, "ns", ns));
    }
    mt_json_sort(rows, "ns", "ns");
    static const mt_column columns[] = {{"By cause", MT_CELL_WORD, MT_NEEDED},
                                        {"time", MT_CELL_FIGURE, MT_NEEDED},
                                        {"share", MT_CELL_FIGURE, MT_NEEDED},
                                        {"", MT_CELL_PROSE, MT_NEEDED},
                                        {0}};
    mt_text_table table = {.terminal = terminal, .columns = columns};
    for (size_t i = 0; i < json_array_size(rows); i++) {
        int cause = (int)mt_json_number_at(json_array_get(rows, i), "cause");
        double ns = mt_json_number_at(json_array_get(rows, i), "ns");
        mt_text_table_add(
            &table, MT_CELLS(mt_gap_cause_names[cause], mt_duration_text(ns).text,
                             mt_percent_text(ns / mt_json_number_at(gaps, "total_ns"), 1).text,
                             mt_gap_cause_meanings[cause]));
    }
    mt_text_table_print(&table);
    json_decref(rows);
}

static void print_host_lines(const mt_terminal *terminal, const json_t *gaps)
{
    const json_t *rows = json_object_get(gaps, "host_lines");
    double host_ns = mt_json_number_at(json_object_get(gaps, "by_cause"), "host");
    static const mt_column columns[] = {{"Host, sampled", MT_CELL_WORD, MT_NEEDED},
                                        {"time", MT_CELL_FIGURE, MT_NEEDED},
                                        {"share", MT_CELL_FIGURE, MT_NEEDED},
                                        {"Python's main thread was at", MT_CELL_LABEL, MT_NEEDED},
                                        {0}};
    mt_text_table table = {.terminal = terminal, .columns = columns};
    for (size_t i = 0; i < mt_rows_shown(terminal, rows); i++) {
        const json_t *row = json_array_get(rows, i);
        double ns = mt_json_number_at(row, "host_ns");
        mt_text_table_add(&table, MT_CELLS("", mt_duration_text(ns).text,
                                           mt_percent_text(ns / host_ns, 1).text,
                                           mt_json_text_at(row, "label")));
    }
    mt_text_table_print(&table);
}

void mt_print_top_host_line(const mt_terminal *terminal, const json_t *result)
{
    const json_t *gaps = json_object_get(result, "gaps");
    const json_t *line = json_array_get(json_object_get(gaps, "host_lines"), 0);
    double ns = mt_json_number_at(line, "host_ns");
    if (ns >= MIN_TOLD_SHARE * mt_json_number_at(gaps, "total_ns"))
        mt_print_prose(terminal, 3, "Of the host's, %s went to %s.", mt_duration_text(ns).text,
                       mt_json_text_at(line, "label"));
}

static void print_distribution(const mt_terminal *terminal, const json_t *gaps)
{
    const json_t *buckets = json_object_get(gaps, "distribution");
    static const mt_column columns[] = {{"By length", MT_CELL_WORD, MT_NEEDED},
                                        {"gaps", MT_CELL_FIGURE, MT_NEEDED},
                                        {"time", MT_CELL_FIGURE, MT_NEEDED},
                                        {"", MT_CELL_WORD, MT_NEEDED},
                                        {0}};
    mt_text_table table = {.terminal = terminal, .columns = columns};
    static const char full_bar[] = "########################################";
    /* The other columns take up to half of a page. */
    size_t bar_columns = MT_MIN(strlen(full_bar), mt_line_columns(terminal) - MT_PAGE_COLUMNS / 2);
    for (size_t i = 0; i < json_array_size(buckets); i++) {
        const json_t *bucket = json_array_get(buckets, i);
        double count = mt_json_number_at(bucket, "count");
        mt_figure from = mt_duration_text(mt_json_number_at(bucket, "from_ns"));
        mt_figure below = mt_duration_text(mt_json_number_at(bucket, "below_ns"));
        if (count == 0)
            continue;
        char *name = i == 0   ? mt_format("none (overlap)")
                     : i == 1 ? mt_format("under %s", below.text)
                     : i + 1 == json_array_size(buckets)
                         ? mt_format("%s and more", from.text)
                         : mt_format("%s to %s", from.text, below.text);
        double share = fmin(count / mt_json_number_at(gaps, "count"), 1);
        const char *bar = strchr(full_bar, '\0') - (size_t)ceil((double)bar_columns * share);
        mt_text_table_add(
            &table, MT_CELLS(name, mt_count_text((uint64_t)count).text,
                             mt_duration_text(mt_json_number_at(bucket, "total_ns")).text, bar));
        free(name);
    }
    mt_text_table_print(&table);
}

static void print_largest(const mt_terminal *terminal, const json_t *rows)
{
    static const mt_column columns[] = {
        {"Largest", MT_CELL_WORD, MT_NEEDED}, {"at", MT_CELL_FIGURE, MT_OPTIONAL},
        {"cause", MT_CELL_WORD, MT_NEEDED},   {"after", MT_CELL_LABEL, MT_NEEDED},
        {"before", MT_CELL_LABEL, MT_NEEDED}, {0}};
    mt_text_table table = {.terminal = terminal, .columns = columns};
    for (size_t i = 0; i < mt_rows_shown(terminal, rows); i++) {
        const json_t *row = json_array_get(rows, i);
        char *start = mt_format("%.4fs", mt_json_number_at(row, "start_ns") / 1e9);
        mt_table_row *added = mt_text_table_add(
            &table, MT_CELLS(mt_duration_text(mt_json_number_at(row, "gap_ns")).text, start,
                             mt_json_text_at(row, "cause"), mt_json_text_at(row, "previous_label"),
                             mt_json_text_at(row, "next_label")));
        free(start);
        const json_t *line = json_object_get(row, "host_line");
        if (json_is_object(line) && strcmp(mt_json_text_at(row, "cause"), "host") == 0)
            added->note =
                mt_format("%s at %s", mt_duration_text(mt_json_number_at(line, "host_ns")).text,
                          mt_json_text_at(line, "label"));
    }
    mt_text_table_print(&table);
}

void mt_render_gaps(const mt_terminal *terminal, const json_t *result)
{
    const json_t *gaps = json_object_get(result, "gaps");
    uint64_t count = (uint64_t)json_integer_value(json_object_get(gaps, "count"));
    mt_print_alerts(terminal, result);
    if (count == 0) {
        mt_print_prose(terminal, 0, "No gaps: no device has two transfers with times.");
    } else {
        mt_print_prose(terminal, 0, "%s gap%s between transfers, %s in all.",
                       mt_count_text(count).text, mt_plural(count),
                       mt_duration_text(mt_json_number_at(gaps, "total_ns")).text);
        print_causes(terminal, gaps);
        print_host_lines(terminal, gaps);
        print_distribution(terminal, gaps);
        print_largest(terminal, json_object_get(gaps, "largest"));
    }
    mt_print_notes(terminal, result);
}
