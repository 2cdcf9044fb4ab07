/* memtrace export: the events, for other tools. */
#include "report/output/export/database.h"
#include "report/output/export/perfetto.h"
#include "tools/memtrace/analysis.h"
#include "tools/memtrace/draft.h"

#include <sys/stat.h>

enum {
    FORMAT_PERFETTO,
    FORMAT_SQLITE
};

#define NOT_PLAIN "cannot write %s: a database has to be a plain file"

static bool write_perfetto(const mt_arguments *arguments, mt_run *run, FILE *out, mt_error *error)
{
    mt_say_filter(arguments, NULL);
    mt_filter filter = mt_filter_of(arguments);
    mt_visitor visitor = mt_perfetto_begin(out, &filter);
    bool ok = mt_visit_run(arguments, run, &visitor, out, error);
    mt_perfetto_end(&visitor);
    return ok;
}

/* SQLite opens the draft by its name. */
static bool write_database(const mt_arguments *arguments, mt_run *run, FILE *out, mt_error *error)
{
    (void)out;
    const char *name = mt_option_text(arguments, "output");
    if (!mt_draft_path())
        return mt_fail(error, NOT_PLAIN, name);
    mt_say_filter(arguments, NULL);
    mt_walk_options options = mt_walk_options_of(arguments, run, 2);
    json_t *result = mt_export_database(&options, mt_draft_path(), name, error);
    mt_progress_done();
    mt_say_caveats(result);
    json_decref(result);
    mt_sites_free(options.sites);
    return result != NULL;
}

static int export_sqlite(const mt_arguments *arguments)
{
    const char *path = mt_option_text(arguments, "output");
    if (!path || (path[0] == '-' && !path[1]))
        return mt_usage_error(arguments, "a database needs a file; name it with -o");
    /* Said before it is opened, because opening a pipe waits for its reader. */
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return mt_usage_error(arguments, NOT_PLAIN, path);
    return mt_analyse_traces(arguments, write_database);
}

static int export(const mt_arguments *arguments)
{
    if (!mt_option_given(arguments, "format"))
        return mt_usage_error(arguments, "choose --format perfetto or --format sqlite");
    return mt_option_choice(arguments, "format") == FORMAT_SQLITE
               ? export_sqlite(arguments)
               : mt_analyse_traces(arguments, write_perfetto);
}

const mt_command mt_command_export = {
    .name = "export",
    .group = MT_GROUP_SHARE,
    .operands = "[TRACE...]",
    .max_operands = MT_ANY_NUMBER,
    .summary = "Write every call, copy, kernel and gap for Perfetto or SQLite",
    .description =
        "Perfetto gets Trace Event JSON, with a track for each thread and stream. SQLite "
        "gets tables of transfers, calls, kernels and gaps, and the report. Both grow "
        "with the run, so cut a long one with --from and --to.",
    .options = (const mt_option[]){{"format", 'f', MT_OPTION_CHOICE, "perfetto|sqlite",
                                    "The tool that will read it; required."},
                                   MT_OUTPUT_OPTION,
                                   MT_FILTER_OPTIONS,
                                   MT_REFERENCE_OPTION,
                                   MT_SKIP_OPTION,
                                   {0}},
    .examples = (const mt_example[]){{"memtrace export --format perfetto -o run.json --to 2s",
                                      "Write the newest run's first two seconds for Perfetto."},
                                     {"memtrace export --format sqlite -o run.db traces/",
                                      "Put all ranks into one database."},
                                     {0}},
    .run = export,
};
