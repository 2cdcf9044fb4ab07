/* memtrace diff: what changed between two runs. */
#include "report/import/import.h"
#include "report/output/diff/diff.h"
#include "report/output/text/terminal.h"
#include "report/result/result.h"
#include "report/result/values.h"
#include "report/text.h"
#include "tools/memtrace/analysis.h"
#include "tools/memtrace/output.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    FORMAT_TEXT,
    FORMAT_JSON
};

enum {
    DEFAULT_TOP = 10
};

/* The file at the start of its JSON object; NULL if it holds something else. */
static FILE *open_json(const char *path)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return NULL;
    char head[256] = "";
    size_t start = mt_bom_bytes(head, fread(head, 1, sizeof head - 1, file));
    if (head[start + strspn(head + start, " \t\r\n")] == '{' &&
        fseek(file, (long)start, SEEK_SET) == 0)
        return file;
    fclose(file);
    return NULL;
}

/* A script that rewrites a report may spell the count 500 as 500.0. Returns a new reference. */
static json_t *with_whole_numbers(json_t *value)
{
    double number = json_real_value(value);
    if (json_is_real(value) && number == trunc(number) && fabs(number) < 0x1p63)
        return json_integer((json_int_t)number);
    for (size_t i = 0; i < json_array_size(value); i++)
        json_array_set_new(value, i, with_whole_numbers(json_array_get(value, i)));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        json_object_iter_set_new(value, at, with_whole_numbers(json_object_iter_value(at)));
    return json_incref(value);
}

static json_t *read_saved(const mt_arguments *arguments, const char *path, FILE *file,
                          mt_error *error)
{
    for (const mt_option *filter = (const mt_option[]){MT_FILTER_OPTIONS, {0}}; filter->name;
         filter++) {
        if (mt_option_given(arguments, filter->name)) {
            mt_fail(error, "%s is a finished report, which --%s cannot filter; give its trace",
                    path, filter->name);
            return NULL;
        }
    }
    json_error_t problem;
    json_t *document = json_loadf(file, 0, &problem);
    json_t *result = with_whole_numbers(document);
    json_decref(document);
    if (mt_is_result(result))
        return result;
    char *cause = result ? mt_format("this is not a report that this version can read")
                         : mt_format("line %d: %s", problem.line, problem.text);
    mt_fail(error, "%s: %s; give a trace, or the output of `memtrace report --format json`", path,
            cause);
    free(cause);
    json_decref(result);
    return NULL;
}

static json_t *result_of(const mt_arguments *arguments, const char *path, mt_error *error)
{
    FILE *saved = mt_input_kind_of(path, NULL) == MT_INPUT_CHROME_JSON ? NULL : open_json(path);
    if (saved) {
        json_t *result = read_saved(arguments, path, saved, error);
        fclose(saved);
        return result;
    }
    mt_run *run = mt_open_traces(&path, 1, error);
    if (!run)
        return NULL;
    mt_walk_options options = mt_walk_options_of(arguments, run, 2);
    json_t *result =
        mt_output_allowed(arguments, run, error) ? mt_report_result(&options, NULL, error) : NULL;
    mt_progress_done();
    mt_sites_free(options.sites);
    mt_run_close(run);
    return result;
}

static bool write_diff(const mt_arguments *arguments, const json_t *diff, mt_error *error)
{
    FILE *out = mt_output_open(arguments, NULL, error);
    if (!out)
        return false;
    if (mt_option_choice(arguments, "format") == FORMAT_JSON) {
        mt_print_json(out, diff);
    } else {
        mt_terminal terminal = mt_terminal_on(out, mt_top_option(arguments, DEFAULT_TOP));
        mt_render_diff(&terminal, diff);
    }
    return mt_output_close(arguments, out, true, error);
}

static int judge_budget(const json_t *budget)
{
    const char *status = mt_json_text_at(budget, "status");
    if (strcmp(status, "over") == 0) {
        mt_say("memory cost grew by more than the %g%% that --fail-over allows",
               mt_json_number_at(budget, "limit_percent"));
        return MT_EXIT_OVER_BUDGET;
    }
    if (strcmp(status, "unknown") == 0) {
        mt_say("--fail-over cannot judge these runs: %s", mt_json_text_at(budget, "reason"));
        return MT_EXIT_UNUSABLE;
    }
    return MT_EXIT_OK;
}

static int diff(const mt_arguments *arguments)
{
    if (!mt_window_is_valid(arguments))
        return MT_EXIT_UNUSABLE;
    mt_error error;
    json_t *old_result = result_of(arguments, arguments->operands[0], &error);
    json_t *new_result = old_result ? result_of(arguments, arguments->operands[1], &error) : NULL;
    json_t *outcome =
        new_result ? mt_diff(old_result, new_result, mt_option_real(arguments, "fail-over", NAN))
                   : NULL;
    int status = outcome && write_diff(arguments, outcome, &error)
                     ? judge_budget(json_object_get(outcome, "budget"))
                     : mt_print_error(&error);
    json_decref(outcome);
    json_decref(old_result);
    json_decref(new_result);
    return status;
}

const mt_command mt_command_diff = {
    .name = "diff",
    .group = MT_GROUP_SHARE,
    .operands = "OLD NEW",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Compare two runs, site by site, and hold the saving against the prediction",
    .description = "OLD and NEW are each a trace, a folder with one run's traces, or a saved "
                   "`report --format json`. Sites are matched by their source text, so lines may "
                   "have moved and the program may have been built elsewhere.",
    .options = (const mt_option[]){MT_FORMAT_OPTION("text|json"),
                                   MT_OUTPUT_OPTION,
                                   {"fail-over", 0, MT_OPTION_REAL, "PERCENT",
                                    "Exit 1 if memory cost grew by more and by over 1 ms; 2 if the "
                                    "runs cannot be compared."},
                                   {"top", 'n', MT_OPTION_INTEGER, "N",
                                    "Show N rows of each list as text; 0 for all."},
                                   MT_FILTER_OPTIONS,
                                   MT_REFERENCE_OPTION,
                                   MT_SKIP_OPTION,
                                   {0}},
    .examples =
        (const mt_example[]){
            {"memtrace diff before.mtrace after.mtrace", "Check that a fix worked."},
            {"memtrace diff --fail-over 10 baseline.json traces/",
             "Fail a CI job if moving memory costs over 10% more than it did."},
            {0}},
    .run = diff,
};
