/* The gaps as text: totals by cause, the distribution and the largest. */
#include "report/analysis/gaps.h"
#include "report/output/text/terminal.h"
#include "report/result/values.h"
#include "report/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BAR_COLUMNS = 40,
    SITE_COLUMNS = 30,
    LINE_COLUMNS = 64
};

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
    if (json_array_size(rows))
        mt_print_heading(terminal, "%-17s%9s%7s", "By cause", "time", "share");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        int cause = (int)mt_json_number_at(json_array_get(rows, i), "cause");
        double ns = mt_json_number_at(json_array_get(rows, i), "ns");
        fprintf(terminal->out, "   %-14s%9s%6.1f%%   %s\n", mt_gap_cause_names[cause],
                mt_duration_text(ns).text, 100 * ns / mt_json_number_at(gaps, "total_ns"),
                mt_gap_cause_meanings[cause]);
    }
    json_decref(rows);
}

static void print_host_lines(const mt_terminal *terminal, const json_t *gaps)
{
    const json_t *rows = json_object_get(gaps, "host_lines");
    double host_ns = mt_json_number_at(json_object_get(gaps, "by_cause"), "host");
    if (json_array_size(rows))
        mt_print_heading(terminal, "%-17s%9s%7s   %s", "Host, sampled", "time", "share",
                         "Python's main thread was at");
    for (size_t i = 0; i < mt_rows_shown(terminal, rows); i++) {
        const json_t *row = json_array_get(rows, i);
        double ns = mt_json_number_at(row, "host_ns");
        fprintf(terminal->out, "%26s%6.1f%%   ", mt_duration_text(ns).text, 100 * ns / host_ns);
        mt_print_cell(terminal, mt_json_text_at(row, "label"), LINE_COLUMNS, false);
        fputc('\n', terminal->out);
    }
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
    mt_print_heading(terminal, "%-21s%12s%10s", "By length", "gaps", "time");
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
        fprintf(terminal->out, "   %-18s%12s%10s   ", name, mt_count_text((uint64_t)count).text,
                mt_duration_text(mt_json_number_at(bucket, "total_ns")).text);
        for (int j = 0; j < ceil(BAR_COLUMNS * count / mt_json_number_at(gaps, "count")); j++)
            fputc('#', terminal->out);
        fputc('\n', terminal->out);
        free(name);
    }
}

static void print_largest(const mt_terminal *terminal, const json_t *rows)
{
    if (json_array_size(rows))
        mt_print_heading(terminal, "%-12s%10s  %-14s%-*s %s", "Largest", "at", "cause",
                         SITE_COLUMNS, "after", "before");
    for (size_t i = 0; i < mt_rows_shown(terminal, rows); i++) {
        const json_t *row = json_array_get(rows, i);
        fprintf(terminal->out, "   %9s%9.4fs  %-14s",
                mt_duration_text(mt_json_number_at(row, "gap_ns")).text,
                mt_json_number_at(row, "start_ns") / 1e9, mt_json_text_at(row, "cause"));
        mt_print_site(terminal, mt_json_text_at(json_object_get(row, "previous_site"), "label"),
                      SITE_COLUMNS, true);
        fputc(' ', terminal->out);
        mt_print_site(terminal, mt_json_text_at(json_object_get(row, "next_site"), "label"),
                      SITE_COLUMNS, false);
        fputc('\n', terminal->out);
        const json_t *line = json_object_get(row, "host_line");
        if (json_is_object(line) && strcmp(mt_json_text_at(row, "cause"), "host") == 0) {
            fprintf(terminal->out, "%23s%9s at ", "",
                    mt_duration_text(mt_json_number_at(line, "host_ns")).text);
            mt_print_cell(terminal, mt_json_text_at(line, "label"), LINE_COLUMNS, false);
            fputc('\n', terminal->out);
        }
    }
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
