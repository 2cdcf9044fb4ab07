/* memtrace gaps: the time between transfers, and its causes. */
#include "report/output/text/rows.h"
#include "report/output/text/terminal.h"
#include "report/result/result.h"
#include "tools/memtrace/analysis.h"

enum {
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_JSON
};
enum {
    DEFAULT_LARGEST = 10
};

#define CAUSE_COLUMN(NAME, name, meaning) name "_ns",
static const char *const columns[] = {
    "pid",         "device",        "start_ns",  "gap_ns",
    "gap_cause",   "previous_site", "next_site", MT_GAP_CAUSES(CAUSE_COLUMN) "host_line",
    "host_line_ns"};

typedef struct {
    const mt_process *process;
    mt_rows rows;
} table;

static void begin(void *context, mt_process *process)
{
    table *state = context;
    state->process = process;
}

static void write_row(void *context, const mt_transfer *transfer)
{
    table *state = context;
    mt_rows *rows = &state->rows;
    const mt_gap *gap = transfer->gap;
    if (!gap->exists)
        return;
    mt_cell_number(rows, (int64_t)state->process->trace->header.pid, true);
    mt_cell_number(rows, (int64_t)transfer->device, true);
    mt_cell_number(rows, mt_process_time_ns(state->process, transfer->start_ns - gap->total_ns),
                   true);
    mt_cell_number(rows, (int64_t)gap->total_ns, true);
    mt_cell_text(rows, gap->total_ns ? mt_gap_cause_names[mt_gap_main_cause(gap)] : NULL);
    mt_cell_text(rows, gap->after ? gap->after->site->label : NULL);
    mt_cell_text(rows, transfer->place->site->label);
    for (int cause = 0; cause < MT_CAUSE_COUNT; cause++)
        mt_cell_number(rows, (int64_t)gap->shares_ns[cause], true);
    const mt_line_time *line = gap->host_line_count ? gap->host_lines : NULL;
    mt_cell_text(rows, line ? mt_sites_origin_label(state->process->sites, line->origin) : NULL);
    mt_cell_number(rows, line ? (int64_t)line->ns : 0, line != NULL);
}

static bool write_gaps(const mt_arguments *arguments, mt_run *run, FILE *out, mt_error *error)
{
    size_t format = mt_option_choice(arguments, "format");
    if (format == FORMAT_CSV) {
        mt_say_filter(arguments, NULL);
        table state = {.rows = mt_rows_begin(out, false, columns, MT_COUNT_OF(columns))};
        mt_visitor visitor = {.context = &state, .begin = begin, .transfer = write_row};
        return mt_visit_run(arguments, run, &visitor, out, error);
    }
    const mt_section *sections[] = {&mt_section_coverage, &mt_section_gaps};
    mt_summary_view view = {sections, 2, mt_render_gaps, DEFAULT_LARGEST};
    return mt_write_summary(arguments, run, &view, format == FORMAT_JSON, out, error);
}

static int gaps(const mt_arguments *arguments)
{
    return mt_analyse_traces(arguments, write_gaps);
}

const mt_command mt_command_gaps = {
    .name = "gaps",
    .group = MT_GROUP_TABLES,
    .operands = "[TRACE...]",
    .max_operands = MT_ANY_NUMBER,
    .summary = "Show the gaps between transfers, and what caused them",
    .description = "A gap is a transfer's start minus the latest end of the transfers before it on "
                   "its device. Text and JSON give the totals by cause, the distribution and the "
                   "largest gaps with the lines on both sides. For Python they also name the lines "
                   "where `host` time went. CSV has a row for each gap.",
    .options = (const mt_option[]){MT_FORMAT_OPTION("text|csv|json"),
                                   MT_OUTPUT_OPTION,
                                   {"top", 'n', MT_OPTION_INTEGER, "N",
                                    "Show the N largest gaps as text, up to 50."},
                                   MT_FILTER_OPTIONS,
                                   MT_SKIP_OPTION,
                                   {0}},
    .examples =
        (const mt_example[]){{"memtrace gaps --device 1", "Explain the second GPU's gaps."}, {0}},
    .run = gaps,
};
