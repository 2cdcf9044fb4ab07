/* memtrace report: the answer, and its evidence. */
#include "tools/memtrace/cmd_report.h"

#include "report/output/html/html.h"
#include "report/output/text/terminal.h"
#include "report/result/result.h"
#include "tools/memtrace/analysis.h"

enum {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_HTML
};

bool mt_report_run(const mt_arguments *arguments, mt_run *run, FILE *out, mt_error *error)
{
    mt_walk_options options = mt_walk_options_of(arguments, run, 2);
    size_t format = mt_option_choice(arguments, "format");
    json_t *result = format == FORMAT_HTML ? mt_charted_result(&options, error)
                                           : mt_report_result(&options, NULL, error);
    mt_progress_done();
    mt_sites_free(options.sites);
    if (!result)
        return false;
    if (format == FORMAT_HTML) {
        mt_render_html(out, result);
    } else if (format == FORMAT_JSON) {
        mt_print_json(out, result);
    } else {
        mt_terminal terminal = mt_terminal_on(out, mt_top_option(arguments, MT_DEFAULT_TOP));
        terminal.stacks = mt_option_given(arguments, "stacks");
        mt_render_report(&terminal, result);
    }
    json_decref(result);
    return true;
}

static int report(const mt_arguments *arguments)
{
    return mt_analyse_traces(arguments, mt_report_run);
}

const mt_command mt_command_report = {
    .name = "report",
    .group = MT_GROUP_START,
    .operands = "[TRACE...]",
    .max_operands = MT_ANY_NUMBER,
    .summary = "Say where moving memory costs time, why, and what each fix would save",
    .description = "Holds the traces against the machine's reference and ranks the fixes by the "
                   "time they would save. A TRACE is a file or a folder; without one, it takes the "
                   "newest run in this folder, with all its processes. It never touches a GPU.",
    .options =
        (const mt_option[]){
            MT_FORMAT_OPTION("text|json|html"),
            MT_OUTPUT_OPTION,
            {"top", 'n', MT_OPTION_INTEGER, "N", "Show N rows of each list as text; 0 for all."},
            {"stacks", 0, MT_OPTION_FLAG, NULL, "Show the whole call stack of each finding."},
            MT_FILTER_OPTIONS,
            MT_REFERENCE_OPTION,
            MT_SKIP_OPTION,
            {0}},
    .examples =
        (const mt_example[]){{"memtrace report", "Report on the newest run in this folder."},
                             {"memtrace report --from 10s --top 0 --stacks traces/",
                              "Leave out the first ten seconds, and show everything."},
                             {"memtrace report --format html -o report.html",
                              "Write a page with a timeline, to look at and to send on."},
                             {0}},
    .run = report,
};
