/* memtrace dump: a trace's records as they are, one a line. */
#include "report/text.h"
#include "tools/memtrace/command.h"
#include "tools/memtrace/output.h"
#include "trace/merge.h"

#include <inttypes.h>
#include <string.h>

static void print_quoted(FILE *out, const char *text)
{
    fputc('"', out);
    mt_put_safe(out, text);
    fputc('"', out);
}

static void print_header(FILE *out, const mt_trace *trace)
{
    const mt_file_header *header = &trace->header;
    fputs("trace ", out);
    print_quoted(out, trace->path);
    fprintf(out,
            " version=%u run_id=%016" PRIx64 " pid=%" PRIu64 " start_ns=%" PRIu64
            " wall_ns=%" PRIu64 " alive_ns=%" PRIu64 " end_ns=%" PRIu64 " chunk_count=%" PRIu64
            " lost_records=%" PRIu64 "\n",
            header->version, header->run_id, header->pid, header->start_ns, header->wall_ns,
            header->alive_ns, header->end_ns, header->chunk_count, header->lost_records);
}

static void print_definition(FILE *out, const mt_definition *definition)
{
    static const char *const names[MT_DEFINE_COUNT] = {"string", "module", "stack",
                                                       "fact",   "source", "reference"};
    fputs(names[definition->type], out);
    for (size_t i = 0; i < definition->number_count; i++)
        fprintf(out, " %" PRIu64, definition->numbers[i]);
    for (size_t i = 0; i < definition->text_count; i++) {
        fputc(' ', out);
        print_quoted(out, definition->texts[i]);
    }
    fputc('\n', out);
}

typedef enum {
    DECIMAL,
    HEX,
    STRING,
    NAMED,
} field_style;

typedef struct {
    const char *field;
    field_style style;
    const char *(*name_of)(uint64_t value);
} field_format;

static const field_format *format_of(const char *field)
{
    static const field_format formats[] = {
        {"dst", HEX, NULL},
        {"src", HEX, NULL},
        {"address", HEX, NULL},
        {"handle", HEX, NULL},
        {"hash", HEX, NULL},
        {"flags", HEX, NULL},
        {"sees", HEX, NULL},
        {"wanted", HEX, NULL},
        {"api", STRING, NULL},
        {"name", STRING, NULL},
        {"range", STRING, NULL},
        {"reason", STRING, NULL},
        {"call_class", NAMED, mt_call_class_name},
        {"direction", NAMED, mt_direction_name},
        {"src_kind", NAMED, mt_kind_name},
        {"dst_kind", NAMED, mt_kind_name},
        {NULL, DECIMAL, NULL},
    };
    const field_format *format = formats;
    while (format->field && strcmp(format->field, field) != 0)
        format++;
    return format;
}

static void print_event(FILE *out, const mt_trace *trace, const mt_event *event)
{
    const mt_event_layout *layout = &mt_event_layouts[event->type];
    fputs(layout->name, out);
    for (size_t i = 0; i < layout->field_count; i++) {
        uint64_t value = event->fields[i];
        if (value == 0)
            continue;
        const field_format *format = format_of(layout->field_names[i]);
        fprintf(out, " %s=", layout->field_names[i]);
        if (format->style == STRING)
            print_quoted(out, mt_trace_string(trace, value));
        else if (format->style == NAMED)
            fputs(format->name_of(value), out);
        else
            fprintf(out, format->style == HEX ? "0x%" PRIx64 : "%" PRIu64, value);
    }
    fputc('\n', out);
}

static bool print_trace(FILE *out, mt_trace *trace, mt_error *error)
{
    print_header(out, trace);
    for (int type = 0; type < MT_DEFINE_COUNT; type++) {
        for (size_t i = 0; i < trace->definitions[type].count; i++)
            print_definition(out, &trace->definitions[type].items[i]);
    }
    mt_merge *merge = mt_merge_open(trace, error);
    if (!merge)
        return false;
    for (const mt_event *event = NULL; !ferror(out) && (event = mt_merge_next(merge));)
        print_event(out, trace, event);
    if (trace->cut)
        mt_say("%s: the file is cut short; what is whole was read", trace->path);
    if (trace->damaged_chunks)
        mt_say("%s: left out %" PRIu64 " damaged chunk%s", trace->path, trace->damaged_chunks,
               mt_plural(trace->damaged_chunks));
    return mt_merge_close(merge, error);
}

static int dump(const mt_arguments *arguments)
{
    mt_error error;
    mt_run *run = mt_open_traces(arguments->operands, arguments->operand_count, &error);
    FILE *out = run ? mt_output_open(arguments, run, &error) : NULL;
    bool ok = out != NULL;
    for (size_t i = 0; ok && i < run->traces.count; i++)
        ok = print_trace(out, run->traces.items[i], &error);
    ok = out && mt_output_close(arguments, out, ok, &error);
    mt_run_close(run);
    return ok ? MT_EXIT_OK : mt_print_error(&error);
}

const mt_command mt_command_dump = {
    .name = "dump",
    .group = MT_GROUP_TABLES,
    .operands = "[TRACE...]",
    .max_operands = MT_ANY_NUMBER,
    .summary = "Print a trace's raw records",
    .description = "Prints each trace's header, its definitions, and then its events in order of "
                   "start time, one a line. Fields that are 0 are left out.",
    .options = (const mt_option[]){MT_OUTPUT_OPTION, {0}},
    .examples = (const mt_example[]){{"memtrace dump app.mtrace | grep cudaMalloc",
                                      "Show each allocation call as it was recorded."},
                                     {0}},
    .run = dump,
};
