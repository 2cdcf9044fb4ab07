/* memtrace transfers: a row for each copy. */
#include "report/output/text/rows.h"
#include "report/output/text/table.h"
#include "report/output/text/terminal.h"
#include "report/text.h"
#include "tools/memtrace/analysis.h"

#include <inttypes.h>

enum {
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_JSON
};

static const char *const columns[] = {"pid",           "start_ns",
                                      "duration_ns",   "gap_ns",
                                      "gap_cause",     "bytes",
                                      "direction",     "src_kind",
                                      "dst_kind",      "api",
                                      "call_ns",       "device",
                                      "stream",        "file",
                                      "line",          "function",
                                      "module",        "offset",
                                      "rank",          "thread",
                                      "src",           "dst",
                                      "call_start_ns", "wait_ns",
                                      "timing",        "shares_operation",
                                      "range"};

typedef struct {
    const mt_process *process;
    int64_t rank;
    bool many_processes;
    mt_terminal terminal;
    mt_text_table text;
    mt_rows rows;
} table;

static void begin(void *context, mt_process *process)
{
    table *state = context;
    state->process = process;
    state->rank = mt_trace_fact_number(process->trace, MT_PROCESS, MT_FACT_RANK, -1);
}

static const char *cause_of(const mt_gap *gap)
{
    return gap->total_ns ? mt_gap_cause_names[mt_gap_main_cause(gap)] : "";
}

static void write_row(void *context, const mt_transfer *transfer)
{
    static const char *const timings[] = {"gpu", "host", ""};
    static const mt_step no_step;
    table *state = context;
    mt_rows *rows = &state->rows;
    const mt_process *process = state->process;
    bool has_call = transfer->call;
    const mt_step *step = has_call ? transfer->call : &no_step;
    const mt_call *call = &step->event.call;
    const mt_site *site = transfer->place->site;
    mt_cell_number(rows, (int64_t)process->trace->header.pid, true);
    mt_cell_number(rows, mt_process_time_ns(process, transfer->start_ns), true);
    mt_cell_number(rows, (int64_t)transfer->duration_ns, transfer->timing != MT_NOT_TIMED);
    mt_cell_number(rows, (int64_t)transfer->gap->total_ns, transfer->gap->exists);
    mt_cell_text(rows, cause_of(transfer->gap));
    mt_cell_number(rows, (int64_t)transfer->bytes, true);
    mt_cell_text(rows, mt_direction_name(transfer->direction));
    mt_cell_text(rows, mt_kind_name(transfer->src_kind));
    mt_cell_text(rows, mt_kind_name(transfer->dst_kind));
    mt_cell_text(rows, mt_trace_string(process->trace, call->api));
    mt_cell_number(rows, (int64_t)call->duration_ns, has_call);
    mt_cell_number(rows, (int64_t)transfer->device, true);
    mt_cell_number(rows, (int64_t)transfer->stream, transfer->has_stream);
    mt_cell_text(rows, site->frame.file);
    mt_cell_number(rows, (int64_t)site->frame.line, site->frame.line > 0);
    /* Without line data, only the label tells two calls apart. */
    mt_cell_text(rows,
                 site->frame.line || !*site->frame.module ? site->frame.function : site->label);
    mt_cell_text(rows, site->frame.module);
    mt_cell_number(rows, (int64_t)site->frame.offset, mt_frame_has_offset(&site->frame));
    mt_cell_number(rows, state->rank, state->rank >= 0);
    mt_cell_number(rows, (int64_t)call->thread, has_call);
    mt_cell_address(rows, transfer->src);
    mt_cell_address(rows, transfer->dst);
    mt_cell_number(rows, mt_process_time_ns(process, call->start_ns), has_call);
    mt_cell_number(rows, (int64_t)transfer->measured->wait_ns, step->timed);
    mt_cell_text(rows, timings[transfer->timing]);
    mt_cell_number(rows, transfer->repeats_op, true);
    mt_cell_text(rows, mt_trace_string(process->trace, call->range));
}

static mt_figure seconds_text(int64_t ns)
{
    mt_figure figure;
    snprintf(figure.text, sizeof figure.text, "%.6f", (double)ns / 1e9);
    return figure;
}

static void begin_text(void *context, mt_process *process)
{
    table *state = context;
    begin(context, process);
    if (state->many_processes)
        mt_print_heading(&state->terminal, "Process %" PRIu64, process->trace->header.pid);
    static const mt_column titles[] = {
        {"start (s)", MT_CELL_FIGURE, MT_NEEDED}, {"time", MT_CELL_FIGURE, MT_OPTIONAL},
        {"gap", MT_CELL_FIGURE, MT_OPTIONAL},     {"cause", MT_CELL_WORD, MT_OPTIONAL},
        {"bytes", MT_CELL_FIGURE, MT_NEEDED},     {"way", MT_CELL_WORD, MT_NEEDED},
        {"site", MT_CELL_LABEL, MT_NEEDED},       {0}};
    state->text = (mt_text_table){.terminal = &state->terminal, .columns = titles};
    mt_figure end = seconds_text(mt_process_time_ns(process, process->trace->last_ns));
    mt_text_table_begin(&state->text, MT_CELLS(end.text, "0.123 s", "0.123 s", "blocking-call",
                                               "1023 KiB", "h2h pageable>pageable", ""));
}

static void print_row(void *context, const mt_transfer *transfer)
{
    table *state = context;
    char way[32];
    snprintf(way, sizeof way, "%s %s>%s", mt_direction_name(transfer->direction),
             mt_kind_name(transfer->src_kind), mt_kind_name(transfer->dst_kind));
    mt_text_table_print_row(
        &state->text,
        MT_CELLS(
            seconds_text(mt_process_time_ns(state->process, transfer->start_ns)).text,
            transfer->timing == MT_NOT_TIMED ? "-"
                                             : mt_duration_text((double)transfer->duration_ns).text,
            transfer->gap->exists ? mt_duration_text((double)transfer->gap->total_ns).text : "-",
            cause_of(transfer->gap), mt_bytes_text(transfer->bytes).text, way,
            transfer->place->site->label));
}

static bool write_table(const mt_arguments *arguments, mt_run *run, FILE *out, mt_error *error)
{
    size_t format = mt_option_choice(arguments, "format");
    table state = {.many_processes = run->traces.count > 1,
                   .terminal = mt_terminal_on(out, SIZE_MAX)};
    mt_visitor visitor = {.context = &state, .begin = begin_text, .transfer = print_row};
    mt_say_filter(arguments, format == FORMAT_TEXT ? &state.terminal : NULL);
    if (format != FORMAT_TEXT) {
        state.rows = mt_rows_begin(out, format == FORMAT_JSON, columns, MT_COUNT_OF(columns));
        visitor = (mt_visitor){.context = &state, .begin = begin, .transfer = write_row};
    }
    bool ok = mt_visit_run(arguments, run, &visitor, out, error);
    mt_rows_end(&state.rows);
    return ok;
}

static int transfers(const mt_arguments *arguments)
{
    return mt_analyse_traces(arguments, write_table);
}

const mt_command mt_command_transfers = {
    .name = "transfers",
    .group = MT_GROUP_TABLES,
    .operands = "[TRACE...]",
    .max_operands = MT_ANY_NUMBER,
    .summary = "List every copy, with its memory kinds, the gap before it and its line",
    .description = "Prints a row for each copy, process by process, in order of start. Times count "
                   "from the start of the run. Page migrations are not copies.",
    .options = (const mt_option[]){MT_FORMAT_OPTION("text|csv|json"),
                                   MT_OUTPUT_OPTION,
                                   MT_FILTER_OPTIONS,
                                   MT_SKIP_OPTION,
                                   {0}},
    .examples = (const mt_example[]){{"memtrace transfers --format csv -o copies.csv",
                                      "Write the newest run's copies for a spreadsheet."},
                                     {0}},
    .run = transfers,
};
