/* The terminal report: the answer first, then the evidence. */
#include "report/output/text/table.h"
#include "report/output/text/terminal.h"
#include "report/result/values.h"
#include "report/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    INDENT = 3,
    /* Lists that only support the findings get this many rows, unless the user asks for more. */
    MINOR_ROWS = 2,
    /* Both ways, pageable and pinned, and on the device. */
    TRANSFER_ROWS = 5,
    /* A framework puts dozens of frames between the user's line and CUDA. */
    MIN_FOLDED_FRAMES = 6,
};

static mt_figure duration_at(const json_t *object, const char *key)
{
    return mt_duration_text(mt_json_number_at(object, key));
}

static const char *label_of(const json_t *row)
{
    return mt_json_text_at(json_object_get(row, "label") ? row : json_object_get(row, "site"),
                           "label");
}

static char *frame_text(const json_t *frame)
{
    const char *function = mt_json_text_at(frame, "function");
    unsigned long long line = mt_json_count_at(frame, "line");
    if (!line && json_is_null(json_object_get(frame, "offset")))
        return mt_format("%s %s", mt_json_text_at(frame, "module"), function);
    return line ? mt_format("%s:%llu %s", mt_json_text_at(frame, "file"), line, function)
                : mt_format("%s+0x%llx %s", mt_json_text_at(frame, "module"),
                            (unsigned long long)mt_json_count_at(frame, "offset"), function);
}

/* How many frames from `first` on have no line and lie outside the site's own module. */
static size_t library_frames(const json_t *finding, size_t first)
{
    const json_t *stack = json_object_get(finding, "stack");
    const char *own = mt_json_text_at(json_object_get(finding, "site"), "module");
    size_t end = first;
    for (const json_t *frame = NULL; (frame = json_array_get(stack, end)); end++) {
        if (mt_json_count_at(frame, "line") || strcmp(mt_json_text_at(frame, "module"), own) == 0)
            break;
    }
    return end - first;
}

static char *libraries_text(const json_t *stack, size_t first, size_t count)
{
    char *names = mt_format("%s", "");
    for (size_t i = first; i < first + count; i++) {
        const char *module = mt_json_text_at(json_array_get(stack, i), "module");
        const char *name = strrchr(module, '/') ? strrchr(module, '/') + 1 : module;
        if (!strstr(names, name))
            mt_append(&names, "%s%s", *names ? ", " : "", name);
    }
    char *text = mt_format("... %zu frames in %s", count, names);
    free(names);
    return text;
}

static void print_stack(const mt_terminal *terminal, const json_t *finding)
{
    const json_t *stack = json_object_get(finding, "stack");
    mt_set_style(terminal, MT_STYLE_DIM);
    for (size_t i = 0; i < json_array_size(stack);) {
        size_t folded = terminal->top == SIZE_MAX ? 0 : library_frames(finding, i);
        bool folds = folded >= MIN_FOLDED_FRAMES;
        char *text =
            folds ? libraries_text(stack, i, folded) : frame_text(json_array_get(stack, i));
        char *safe = mt_safe_text(text, mt_line_columns(terminal) - (size_t)2 * INDENT);
        fprintf(terminal->out, "%*s%s\n", 2 * INDENT, "", safe);
        free(safe);
        free(text);
        i += folds ? folded : 1;
    }
    mt_set_style(terminal, MT_STYLE_PLAIN);
}

static const char *verb_of(const json_t *fix)
{
    return json_is_true(json_object_get(fix, "bound")) ? "saves up to " : "saves ~";
}

/* The first fix's saving stands in the heading. */
static void print_fix(const mt_terminal *terminal, const json_t *fix, bool is_first)
{
    char *terms = mt_format(
        "%s", json_is_true(json_object_get(fix, "needs_source")) ? "in the source" : "no rebuild");
    if (!is_first && !isnan(mt_json_number_at(fix, "saving_ns")))
        mt_append(&terms, ", %s%s", verb_of(fix), duration_at(fix, "saving_ns").text);
    mt_print_prose(terminal, INDENT, "%s (%s): %s %s", is_first ? "Fix" : "Or", terms,
                   mt_json_text_at(fix, "text"), mt_json_text_at(fix, "caution"));
    free(terms);
}

static void print_finding(const mt_terminal *terminal, const json_t *finding, size_t number)
{
    FILE *out = terminal->out;
    bool has_saving = !isnan(mt_json_number_at(finding, "saving_ns"));
    bool has_figure = has_saving || mt_json_number_at(finding, "cost_ns") > 0;
    mt_set_style(terminal, MT_STYLE_BOLD);
    int used = fprintf(out, "%zu. %s", number, mt_json_text_at(finding, "rule"));
    mt_set_style(terminal, MT_STYLE_GOOD);
    if (has_figure)
        used += fprintf(out, "  %s%s", has_saving ? verb_of(finding) : "costs ",
                        duration_at(finding, has_saving ? "saving_ns" : "cost_ns").text);
    if (mt_json_number_at(finding, "saving_per_step_ns") > 0)
        used += fprintf(out, " (%s a step)", duration_at(finding, "saving_per_step_ns").text);
    mt_set_style(terminal, MT_STYLE_PLAIN);
    mt_end_with_site(terminal, label_of(finding), (size_t)used);

    const char *range = mt_json_text_at(finding, "range");
    uint64_t processes = mt_json_count_at(finding, "processes");
    if (*range)
        mt_print_prose(terminal, INDENT, "In the NVTX range \"%s\".", range);
    if (processes > 1)
        mt_print_prose(terminal, INDENT, "In %s processes. In the worst: %s",
                       mt_count_text(processes).text, mt_json_text_at(finding, "evidence"));
    else
        mt_print_prose(terminal, INDENT, "%s", mt_json_text_at(finding, "evidence"));
    const json_t *fixes = json_object_get(finding, "fixes");
    for (size_t i = 0; i < json_array_size(fixes); i++)
        print_fix(terminal, json_array_get(fixes, i), i == 0);
    if (terminal->stacks)
        print_stack(terminal, finding);
}

static bool is_one_time(const json_t *finding)
{
    return json_is_true(json_object_get(finding, "one_time"));
}

/* One-time findings stand apart, but keep the numbers that their savings give them. */
static void print_findings(const mt_terminal *terminal, const mt_terminal *minor,
                           const json_t *result)
{
    const json_t *findings = json_object_get(result, "findings");
    size_t shown = mt_rows_shown(terminal, findings);
    size_t one_time_count = 0;
    for (size_t i = 0; i < shown; i++) {
        one_time_count += is_one_time(json_array_get(findings, i));
        if (!is_one_time(json_array_get(findings, i))) {
            fputc('\n', terminal->out);
            print_finding(terminal, json_array_get(findings, i), i + 1);
        }
    }
    if (one_time_count == 0)
        mt_print_rows_left(terminal, findings);
    if (one_time_count || json_array_size(json_object_get(result, "one_time_costs")))
        mt_print_heading(terminal, "One-time costs");
    mt_print_one_time_costs(minor, result);
    for (size_t i = 0; i < shown; i++) {
        if (is_one_time(json_array_get(findings, i))) {
            fputc('\n', terminal->out);
            print_finding(terminal, json_array_get(findings, i), i + 1);
        }
    }
    if (one_time_count)
        mt_print_rows_left(terminal, findings);
}

static void print_boost(const mt_terminal *terminal, const json_t *result)
{
    const json_t *rows = json_object_get(json_object_get(result, "boost"), "savings");
    if (json_array_size(rows) == 0)
        return;
    char *text = mt_format("With no rebuild, over all lines:");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        mt_append(&text, "%s %s %s%s", i ? "," : "", mt_json_text_at(row, "remedy"), verb_of(row),
                  duration_at(row, "saving_ns").text);
    }
    fputc('\n', terminal->out);
    mt_print_prose(terminal, 0, "%s.", text);
    mt_print_prose(terminal, 0, "Next: memtrace try -- PROGRAM");
    free(text);
}

static void print_waiting(const mt_terminal *terminal, const json_t *rows)
{
    if (json_array_size(rows))
        mt_print_heading(terminal, "Waiting for a kernel, not slow (no saving)");
    for (size_t i = 0; i < mt_rows_shown(terminal, rows); i++) {
        const json_t *row = json_array_get(rows, i);
        char *kernel = mt_safe_text(mt_json_text_at(row, "kernel"), mt_prose_columns(terminal) / 2);
        mt_print_prose(terminal, INDENT, "%s: waiting %s for %s; the copying took %s.",
                       label_of(row), duration_at(row, "wait_ns").text, kernel,
                       duration_at(row, "copy_ns").text);
        free(kernel);
    }
    mt_print_rows_left(terminal, rows);
}

static void print_checked(const mt_terminal *terminal, const json_t *rows)
{
    if (json_array_size(rows))
        mt_print_heading(terminal, "Checked, and not worth changing");
    for (size_t i = 0; i < mt_rows_shown(terminal, rows); i++) {
        const json_t *row = json_array_get(rows, i);
        mt_print_prose(terminal, INDENT, "%s, %s: %s", mt_json_text_at(row, "rule"), label_of(row),
                       mt_json_text_at(row, "text"));
    }
    mt_print_rows_left(terminal, rows);
}

static void print_transfers(const mt_terminal *full, const json_t *rows)
{
    mt_terminal shorter = *full;
    shorter.top = MT_MAX(full->top, TRANSFER_ROWS);
    const mt_terminal *terminal = &shorter;
    static const mt_column columns[] = {
        {"Transfers", MT_CELL_WORD, MT_NEEDED},  {"copies", MT_CELL_FIGURE, MT_NEEDED},
        {"bytes", MT_CELL_FIGURE, MT_OPTIONAL},  {"time", MT_CELL_FIGURE, MT_NEEDED},
        {"achieved", MT_CELL_FIGURE, MT_NEEDED}, {"attainable", MT_CELL_FIGURE, MT_OPTIONAL},
        {"percent", MT_CELL_FIGURE, MT_NEEDED},  {0}};
    mt_text_table table = {.terminal = terminal, .columns = columns};
    bool any_partial = false;
    for (size_t i = 0; i < mt_rows_shown(terminal, rows); i++) {
        const json_t *row = json_array_get(rows, i);
        uint64_t timed_count = mt_json_count_at(row, "timed_count");
        bool partial = timed_count && timed_count < mt_json_count_at(row, "count");
        any_partial |= partial;
        char *name = mt_format("%s %s to %s", mt_json_text_at(row, "direction"),
                               mt_json_text_at(row, "src_kind"), mt_json_text_at(row, "dst_kind"));
        char *time = mt_format("%s%s", duration_at(row, "time_ns").text, partial ? "*" : "");
        mt_text_table_add(
            &table,
            MT_CELLS(name, mt_count_text(mt_json_count_at(row, "count")).text,
                     mt_bytes_text(mt_json_count_at(row, "bytes")).text, time,
                     mt_rate_text(mt_json_number_at(row, "achieved_bytes_per_s"), 1e9).text,
                     mt_rate_text(mt_json_number_at(row, "attainable_bytes_per_s"), 1e9).text,
                     mt_percent_text(mt_json_number_at(row, "percent") / 100, 0).text));
        free(name);
        free(time);
    }
    mt_text_table_print(&table);
    mt_print_rows_left(terminal, rows);
    if (any_partial)
        mt_print_prose(terminal, INDENT, "* Only of the copies that have times.");
}

/* "Title: a 3 ms, b 1 ms", largest first, from the keys of `parts` that end in `suffix`. */
static void print_breakdown(const mt_terminal *terminal, const char *title, json_t *parts,
                            const char *suffix)
{
    json_t *rows = json_array();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(parts, key, value)
    {
        size_t length = strlen(key) - MT_MIN(strlen(key), strlen(suffix));
        if (strcmp(key + length, suffix) == 0 && json_number_value(value) > 0)
            json_array_append_new(rows, json_pack("{s:s%, s:O}", "name", key, length, "ns", value));
    }
    mt_json_sort(rows, "ns", "ns");
    char *text = mt_format("%s:", title);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        char *longer = mt_format("%s%s %s %s", text, i ? "," : "", mt_json_text_at(row, "name"),
                                 duration_at(row, "ns").text);
        free(text);
        text = longer;
    }
    if (json_array_size(rows))
        mt_put_wrapped(terminal->out, text, 0, INDENT, mt_prose_columns(terminal));
    free(text);
    json_decref(rows);
}

static void print_times(const mt_terminal *terminal, const json_t *result)
{
    const json_t *gaps = json_object_get(result, "gaps");
    char *title = mt_format("Gaps between transfers, %s", duration_at(gaps, "total_ns").text);
    if (json_array_size(json_object_get(result, "sites")))
        fputc('\n', terminal->out);
    print_breakdown(terminal, "Held up by", json_object_get(result, "totals"), "_cost_ns");
    print_breakdown(terminal, title, json_object_get(gaps, "by_cause"), "");
    mt_print_top_host_line(terminal, result);
    print_breakdown(terminal, "Inside blocking copies", json_object_get(result, "blocking"), "_ns");
    free(title);
}

static void add_process(mt_text_table *table, const json_t *row)
{
    const json_t *devices = json_object_get(row, "devices");
    const json_t *rank = json_object_get(row, "rank");
    for (size_t i = 0; i < MT_MAX(json_array_size(devices), 1); i++) {
        const json_t *device = json_array_get(devices, i);
        char *pid = mt_format("%llu", (unsigned long long)mt_json_count_at(row, "pid"));
        mt_text_table_add(
            table,
            MT_CELLS(json_is_integer(rank) ? mt_count_text(mt_json_count_at(row, "rank")).text
                                           : "-",
                     pid, mt_json_text_at(row, "host"),
                     device ? mt_count_text(mt_json_count_at(device, "device")).text : "-",
                     mt_count_text(mt_json_count_at(device, "copies")).text,
                     mt_bytes_text(mt_json_count_at(device, "bytes")).text,
                     i ? "" : duration_at(row, "wall_ns").text,
                     i ? "" : duration_at(row, "cost_ns").text,
                     i ? "" : duration_at(row, "saving_ns").text));
        free(pid);
    }
}

static void print_processes(mt_terminal terminal, const json_t *all_rows)
{
    enum {
        ROWS_OF_ONE_NODE = 8
    };
    if (json_array_size(all_rows) < 2)
        return;
    terminal.top = MT_MAX(terminal.top, ROWS_OF_ONE_NODE);
    json_t *rows = json_array();
    json_array_extend(rows, (json_t *)all_rows);
    if (json_array_size(rows) > terminal.top)
        mt_json_sort(rows, "cost_ns", "wall_ns");
    static const mt_column columns[] = {
        {"Ranks", MT_CELL_WORD, MT_NEEDED},      {"pid", MT_CELL_WORD, MT_NEEDED},
        {"host", MT_CELL_LABEL, MT_OPTIONAL},    {"device", MT_CELL_FIGURE, MT_NEEDED},
        {"copies", MT_CELL_FIGURE, MT_OPTIONAL}, {"bytes", MT_CELL_FIGURE, MT_OPTIONAL},
        {"ran", MT_CELL_FIGURE, MT_OPTIONAL},    {"held up", MT_CELL_FIGURE, MT_NEEDED},
        {"saving", MT_CELL_FIGURE, MT_NEEDED},   {0}};
    mt_text_table table = {.terminal = &terminal, .columns = columns};
    for (size_t i = 0; i < mt_rows_shown(&terminal, rows); i++)
        add_process(&table, json_array_get(rows, i));
    mt_text_table_print(&table);
    mt_print_rows_left(&terminal, rows);
    json_decref(rows);
}

void mt_render_report(const mt_terminal *terminal, const json_t *result)
{
    mt_print_alerts(terminal, result);
    mt_set_style(terminal, MT_STYLE_BOLD);
    mt_print_prose(terminal, 0, "%s", mt_json_text_at(result, "verdict"));
    mt_set_style(terminal, MT_STYLE_PLAIN);
    mt_print_steady(terminal, result);

    mt_terminal minor = *terminal;
    minor.top = terminal->top <= MT_DEFAULT_TOP ? MT_MIN(terminal->top, MINOR_ROWS) : terminal->top;
    print_findings(terminal, &minor, result);
    print_boost(terminal, result);
    print_waiting(&minor, json_object_get(result, "waiting"));
    print_checked(&minor, json_object_get(result, "checked"));
    print_transfers(terminal, json_object_get(result, "transfers"));
    mt_print_managed(&minor, result);
    print_processes(*terminal, json_object_get(result, "processes"));
    print_times(terminal, result);
    mt_print_allocation_summary(terminal, result);
    const json_t *reference = json_object_get(result, "reference");
    if (json_is_object(reference))
        mt_print_prose(terminal, 0, "Reference: %s (%s).", mt_json_text_at(reference, "origin"),
                       mt_json_text_at(reference, "gpu"));
    mt_print_notes(terminal, result);
}
