/* Allocations as text: the tables of `memtrace allocs`, and the report's line about them. */
#include "report/output/text/terminal.h"
#include "report/result/values.h"
#include "report/text.h"

#include <stdlib.h>

enum {
    INDENT = 3,
    SITE_COLUMNS = 34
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
    mt_put_wrapped(terminal->out, text, 0, INDENT, MT_COLUMNS);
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
    mt_print_heading(terminal, "%-*s %-8s%9s%10s%10s%10s%15s", INDENT + SITE_COLUMNS, title, "kind",
                     "count", "bytes", "peak", "mean life", "never freed");
    for (size_t i = 0; i < mt_rows_shown(terminal, rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const json_t *site = json_object_get(row, "site");
        char *rest = left_at_the_end(row);
        fprintf(terminal->out, "%*s", INDENT, "");
        mt_print_site(terminal, site ? mt_json_text_at(site, "label") : "all sites", SITE_COLUMNS,
                      true);
        fprintf(terminal->out, " %-8s%9s%10s%10s%10s%15s\n", mt_json_text_at(row, "kind"),
                mt_count_text(mt_json_count_at(row, "count")).text, bytes_at(row, "bytes").text,
                bytes_at(row, "peak_bytes").text,
                mt_duration_text(mt_json_number_at(row, "mean_life_ns")).text, rest);
        free(rest);
    }
    mt_print_rows_left(terminal, rows);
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
        mt_print_prose(terminal, INDENT, "Last at %s: %s (%s); %s. Live then:%s",
                       mt_duration_text(mt_json_number_at(row, "start_ns")).text,
                       mt_json_text_at(row, "api"), bytes_at(row, "bytes").text,
                       mt_json_count_at(row, "unanswered") ? "no later call there succeeded"
                                                           : "a later call there succeeded",
                       json_array_size(live) ? "" : " nothing.");
        for (size_t j = 0; j < json_array_size(live); j++) {
            const json_t *held = json_array_get(live, j);
            fprintf(terminal->out, "%*s", INDENT, "");
            mt_print_site(terminal, mt_json_text_at(json_object_get(held, "site"), "label"),
                          SITE_COLUMNS, true);
            fprintf(terminal->out, " %-8s%9s%10s\n", mt_json_text_at(held, "kind"),
                    mt_count_text(mt_json_count_at(held, "count")).text,
                    bytes_at(held, "bytes").text);
        }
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
