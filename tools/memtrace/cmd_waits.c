/* memtrace waits: the lines at which threads waited for the GPU, or held others up. */
#include "report/analysis/waits.h"
#include "report/output/text/rows.h"
#include "tools/memtrace/analysis.h"

#include <math.h>

enum {
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_JSON
};
enum {
    DEFAULT_LINES = 10
};

static const char *const columns[] = {"pid",           "rank",         "label",
                                      "file",          "line",         "function",
                                      "library_file",  "library_line", "count",
                                      "timed_count",   "wait_ns",      "hidden_ns",
                                      "idle_ns",       "on_others_ns", "longest_ns",
                                      "hidden",        "api",          "kernel",
                                      "blocked_count", "blocked_ns",   "blocked_victim",
                                      "queued_count",  "queued_ns",    "queued_victim"};

static void write_place(mt_rows *rows, const mt_process *process, const mt_place *place)
{
    const mt_frame *frame = &place->site->frame;
    const mt_frame *library = mt_sites_origin_library(process->sites, place->origin);
    int64_t rank = mt_trace_fact_number(process->trace, MT_PROCESS, MT_FACT_RANK, -1);
    mt_cell_number(rows, (int64_t)process->trace->header.pid, true);
    mt_cell_number(rows, rank, rank >= 0);
    mt_cell_text(rows, mt_place_label(process, place));
    mt_cell_text(rows, frame->file);
    mt_cell_number(rows, (int64_t)frame->line, frame->line);
    mt_cell_text(rows, frame->function);
    mt_cell_text(rows, library ? library->file : NULL);
    mt_cell_number(rows, library ? (int64_t)library->line : 0, library && library->line);
}

static void write_victims(mt_rows *rows, const mt_process *process, uint64_t count, double ns,
                          const mt_place *worst)
{
    mt_cell_number(rows, (int64_t)count, true);
    mt_cell_number(rows, llround(ns), true);
    mt_cell_text(rows, worst ? mt_place_label(process, worst) : NULL);
}

static void write_rows(void *context, mt_process *process)
{
    mt_rows *rows = context;
    const mt_place_waits *waits = NULL;
    for (size_t i = 0; (waits = mt_waits_at(process->waits, i)); i++) {
        if (!waits->place)
            continue;
        write_place(rows, process, waits->place);
        mt_cell_number(rows, (int64_t)waits->count, true);
        mt_cell_number(rows, (int64_t)waits->timed_count, true);
        mt_cell_number(rows, llround(waits->wait_ns), true);
        mt_cell_number(rows, llround(waits->hidden_ns), true);
        mt_cell_number(rows, llround(waits->idle_ns), waits->timed_count);
        mt_cell_number(rows, llround(waits->on_others_ns), waits->timed_count);
        mt_cell_number(rows, llround(waits->longest_ns), true);
        mt_cell_number(rows, waits->is_hidden, waits->count);
        mt_cell_text(rows, mt_sites_name(process->sites, process->trace, waits->api));
        mt_cell_text(rows, mt_sites_name(process->sites, process->trace, waits->kernel));
        write_victims(rows, process, waits->blocked_count, waits->blocked_ns, waits->victim);
        write_victims(rows, process, waits->queued_count, waits->queued_ns, waits->queue_victim);
    }
}

static bool write_waits(const mt_arguments *arguments, mt_run *run, FILE *out, mt_error *error)
{
    size_t format = mt_option_choice(arguments, "format");
    if (format == FORMAT_CSV) {
        mt_say_filter(arguments, NULL);
        mt_rows rows = mt_rows_begin(out, false, columns, MT_COUNT_OF(columns));
        mt_visitor visitor = {.context = &rows, .end = write_rows};
        return mt_visit_run(arguments, run, &visitor, out, error);
    }
    const mt_section *sections[] = {&mt_section_coverage, &mt_section_waits};
    mt_summary_view view = {sections, 2, mt_render_waits, DEFAULT_LINES};
    return mt_write_summary(arguments, run, &view, format == FORMAT_JSON, out, error);
}

static int waits(const mt_arguments *arguments)
{
    return mt_analyse_traces(arguments, write_waits);
}

const mt_command mt_command_waits = {
    .name = "waits",
    .group = MT_GROUP_TABLES,
    .operands = "[TRACE...]",
    .max_operands = MT_ANY_NUMBER,
    .summary = "Show the lines that waited for the GPU, and its idle time after them",
    .description = "For each line: how often it waited for earlier GPU work, for how long, and how "
                   "long the GPU then went without a kernel. A wait is hidden if it is part of a "
                   "memory call. Lines that held up other threads or streams are listed with "
                   "their victims. Text and JSON sum over the processes; CSV has a row for each "
                   "process and line.",
    .options = (const mt_option[]){MT_FORMAT_OPTION("text|csv|json"),
                                   MT_OUTPUT_OPTION,
                                   {"top", 'n', MT_OPTION_INTEGER, "N",
                                    "Show N lines of each list as text; 0 shows all."},
                                   MT_FILTER_OPTIONS,
                                   MT_SKIP_OPTION,
                                   {0}},
    .examples =
        (const mt_example[]){
            {"memtrace waits --from 10s", "Find what stalls the loop after start-up."}, {0}},
    .run = waits,
};
