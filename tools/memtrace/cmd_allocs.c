/* memtrace allocs: what was allocated where, for how long, and what was live when memory ran out.
 */
#include "report/output/text/rows.h"
#include "report/output/text/terminal.h"
#include "report/result/result.h"
#include "report/result/selected_heap.h"
#include "tools/memtrace/analysis.h"

enum {
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_JSON
};
enum {
    DEFAULT_SITES = 20
};

static const char *const columns[] = {"pid",  "start_ns", "lifetime_ns", "fate",    "bytes",
                                      "kind", "address",  "api",         "call_ns", "device",
                                      "file", "line",     "function"};

typedef struct {
    const mt_process *process;
    mt_selected_heap *heap;
    mt_rows rows;
} table;

/* `lifetime_ns` is negative if the allocation did not end. */
static void write_row(table *state, const mt_place *place, const mt_allocation *call,
                      const char *fate, int64_t lifetime_ns)
{
    mt_rows *rows = &state->rows;
    const mt_frame *frame = &place->site->frame;
    mt_cell_number(rows, (int64_t)state->process->trace->header.pid, true);
    mt_cell_number(rows, mt_process_time_ns(state->process, call->start_ns), true);
    mt_cell_number(rows, lifetime_ns, lifetime_ns >= 0);
    mt_cell_text(rows, fate);
    mt_cell_number(rows, (int64_t)MT_MIN(call->bytes, (uint64_t)INT64_MAX), true);
    mt_cell_text(rows, mt_kind_name(call->dst_kind));
    mt_cell_address(rows, call->dst);
    mt_cell_text(rows, mt_trace_string(state->process->trace, call->api));
    mt_cell_number(rows, (int64_t)call->duration_ns, !(call->flags & MT_FLAG_CARRIED));
    mt_cell_number(rows, (int64_t)call->device, true);
    mt_cell_text(rows, frame->file);
    mt_cell_number(rows, (int64_t)frame->line, frame->line);
    mt_cell_text(rows, *frame->function ? frame->function : place->site->label);
}

static void closed(void *context, mt_block *block, mt_fate fate, uint64_t end_ns)
{
    bool ended = fate == MT_FATE_FREED || fate == MT_FATE_RESET;
    write_row(context, block->place, &block->call, mt_fate_names[fate],
              ended ? (int64_t)(end_ns - block->call.start_ns) : -1);
}

static void begin(void *context, mt_process *process)
{
    table *state = context;
    state->process = process;
    state->heap = mt_selected_heap_new(process, (mt_heap_listener){state, NULL, closed});
}

static void take_step(void *context, const mt_step *step)
{
    table *state = context;
    const mt_call *call = &step->event.call;
    mt_selected_heap_step(state->heap, step);
    if (step->event.type != MT_EVENT_CALL || call->call_class != MT_CALL_ALLOC || !call->result ||
        !step->selected)
        return;
    mt_allocation failed = mt_allocation_of(call);
    failed.dst = 0;
    write_row(state, step->place, &failed, mt_ran_out_of_memory(step) ? "out-of-memory" : "failed",
              -1);
}

static void end(void *context, mt_process *process)
{
    (void)process;
    table *state = context;
    mt_selected_heap_close(state->heap);
}

static bool write_allocs(const mt_arguments *arguments, mt_run *run, FILE *out, mt_error *error)
{
    size_t format = mt_option_choice(arguments, "format");
    if (format == FORMAT_CSV) {
        mt_say_filter(arguments, NULL);
        table state = {.rows = mt_rows_begin(out, false, columns, MT_COUNT_OF(columns))};
        mt_visitor visitor = {&state, begin, take_step, NULL, end, MT_BULK, NULL};
        return mt_visit_run(arguments, run, &visitor, out, error);
    }
    const mt_section *sections[] = {&mt_section_coverage, &mt_section_processes,
                                    &mt_section_allocations, &mt_section_out_of_memory};
    mt_summary_view view = {sections, 4, mt_render_allocations, DEFAULT_SITES};
    return mt_write_summary(arguments, run, &view, format == FORMAT_JSON, out, error);
}

static int allocs(const mt_arguments *arguments)
{
    return mt_analyse_traces(arguments, write_allocs);
}

const mt_command mt_command_allocs = {
    .name = "allocs",
    .group = MT_GROUP_TABLES,
    .operands = "[TRACE...]",
    .max_operands = MT_ANY_NUMBER,
    .summary = "Show live and peak memory by kind and site, and what was never freed",
    .description = "Text and JSON give counts, peaks, lifetimes and what was left at the end, by "
                   "kind and by site, and each call that ran out of memory with what was live "
                   "then. CSV has a row for each allocation.",
    .options = (const mt_option[]){MT_FORMAT_OPTION("text|csv|json"),
                                   MT_OUTPUT_OPTION,
                                   {"top", 'n', MT_OPTION_INTEGER, "N",
                                    "Show the N sites with the highest peaks as text; 0 for all."},
                                   MT_FILTER_OPTIONS,
                                   MT_SKIP_OPTION,
                                   {0}},
    .examples = (const mt_example[]){{"memtrace allocs --skip 'my_malloc*'",
                                      "Count allocations at the callers of your own wrapper."},
                                     {0}},
    .run = allocs,
};
