#include "tools/memtrace/analysis.h"

#include "report/result/filter.h"
#include "report/result/result.h"
#include "tools/memtrace/output.h"

#include <stdlib.h>
#include <unistd.h>

/* A smaller run is read before a progress line could be. */
enum {
    MIN_PROGRESS_BYTES = 16 << 20
};

static int pass_count;
static int percent_shown = -1;

static void show_progress(double passes)
{
    int percent = MT_MIN((int)(100 * passes / pass_count), 99);
    if (percent != percent_shown)
        fprintf(stderr, "\rmemtrace: reading the trace, %d%%", percent);
    percent_shown = percent;
}

void mt_progress_done(void)
{
    if (percent_shown >= 0)
        fputs("\r\033[K", stderr);
    percent_shown = -1;
}

mt_filter mt_filter_of(const mt_arguments *arguments)
{
    return (mt_filter){.by_device = mt_option_given(arguments, "device"),
                       .by_stream = mt_option_given(arguments, "stream"),
                       .by_rank = mt_option_given(arguments, "rank"),
                       .device = mt_option_integer(arguments, "device", 0),
                       .stream = mt_option_integer(arguments, "stream", 0),
                       .rank = mt_option_integer(arguments, "rank", 0),
                       .from_ns = MT_MIN(mt_option_ns(arguments, "from", 0), MT_MAX_NS),
                       .to_ns = MT_MIN(mt_option_ns(arguments, "to", 0), MT_MAX_NS)};
}

void mt_say_filter(const mt_arguments *arguments, const mt_terminal *terminal)
{
    mt_filter filter = mt_filter_of(arguments);
    char *text = mt_filter_text(&filter);
    if (text && terminal)
        mt_print_prose(terminal, 0, "%s", text);
    else if (text)
        mt_say("%s", text);
    free(text);
}

mt_walk_options mt_walk_options_of(const mt_arguments *arguments, const mt_run *run, int passes)
{
    uint64_t run_bytes = 0;
    for (size_t i = 0; i < run->traces.count; i++)
        run_bytes += run->traces.items[i]->event_bytes;
    pass_count = passes;
    return (mt_walk_options){.run = run,
                             .sites = mt_open_sites(arguments),
                             .filter = mt_filter_of(arguments),
                             .reference_path = mt_option_text(arguments, "reference"),
                             .progress =
                                 passes && run_bytes > MIN_PROGRESS_BYTES && isatty(STDERR_FILENO)
                                     ? show_progress
                                     : NULL};
}

size_t mt_top_option(const mt_arguments *arguments, size_t fallback)
{
    uint64_t top = mt_option_integer(arguments, "top", fallback);
    return top ? top : SIZE_MAX;
}

void mt_print_json(FILE *out, const json_t *document)
{
    json_dumpf(document, out, JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
    fputc('\n', out);
}

void mt_say_caveats(const json_t *result)
{
    static const char *const keys[] = {"alerts", "notes"};
    for (size_t k = 0; k < MT_COUNT_OF(keys); k++) {
        const json_t *sentences = json_object_get(result, keys[k]);
        for (size_t i = 0; i < json_array_size(sentences); i++)
            mt_say("%s", json_string_value(json_array_get(sentences, i)));
    }
}

bool mt_visit_run(const mt_arguments *arguments, const mt_run *run, const mt_visitor *visitor,
                  FILE *out, mt_error *error)
{
    mt_section own = {.visitor = *visitor};
    const mt_section *sections[] = {&mt_section_coverage, &own};
    mt_walk_options options = mt_walk_options_of(arguments, run, !isatty(fileno(out)));
    json_t *result = mt_partial_result(&options, sections, 2, error);
    mt_progress_done();
    mt_sites_free(options.sites);
    mt_say_caveats(result);
    json_decref(result);
    return result != NULL;
}

bool mt_window_is_valid(const mt_arguments *arguments)
{
    if (!mt_option_given(arguments, "to") ||
        mt_option_ns(arguments, "to", 0) > mt_option_ns(arguments, "from", 0))
        return true;
    mt_usage_error(arguments, "--to must be later than --from");
    return false;
}

bool mt_write_summary(const mt_arguments *arguments, const mt_run *run, const mt_summary_view *view,
                      bool as_json, FILE *out, mt_error *error)
{
    mt_walk_options options = mt_walk_options_of(arguments, run, 1);
    json_t *result = mt_partial_result(&options, view->sections, view->section_count, error);
    mt_progress_done();
    mt_sites_free(options.sites);
    if (!result)
        return false;
    mt_terminal terminal = mt_terminal_on(out, mt_top_option(arguments, view->default_top));
    if (as_json)
        mt_print_json(out, result);
    else
        view->render(&terminal, result);
    json_decref(result);
    return true;
}

int mt_analyse_traces(const mt_arguments *arguments,
                      bool (*write)(const mt_arguments *arguments, mt_run *run, FILE *out,
                                    mt_error *error))
{
    if (!mt_window_is_valid(arguments))
        return MT_EXIT_UNUSABLE;
    mt_error error;
    mt_run *run = mt_run_open(arguments->operands, arguments->operand_count, &error);
    FILE *out = run ? mt_output_open(arguments, run, &error) : NULL;
    bool ok = out && write(arguments, run, out, &error);
    mt_progress_done();
    ok = out && mt_output_close(arguments, out, ok, &error);
    mt_run_close(run);
    return ok ? MT_EXIT_OK : mt_print_error(&error);
}
