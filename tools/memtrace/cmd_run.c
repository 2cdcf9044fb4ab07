/* memtrace run: traces a program, and reports on it. */
#include "interpose/setting_table.h"
#include "report/reference/reference.h"
#include "report/text.h"
#include "tools/memtrace/analysis.h"
#include "tools/memtrace/calibration.h"
#include "tools/memtrace/cmd_pack.h"
#include "tools/memtrace/cmd_report.h"
#include "tools/memtrace/destination.h"
#include "tools/memtrace/earlier.h"
#include "tools/memtrace/launch.h"
#include "tools/memtrace/survivors.h"

#include <ctype.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

/* The option for each kind of setting. */
#define FORM_text MT_OPTION_FILE, "PATH"
#define FORM_mode MT_OPTION_CHOICE, "full|light"
#define FORM_switch MT_OPTION_FLAG, NULL
#define FORM_size MT_OPTION_TEXT, "SIZE"
#define FORM_seconds MT_OPTION_DURATION, "TIME"
#define FORM_id MT_OPTION_TEXT, "HEX"

typedef struct {
    const char *variable;
    const char *fallback;
    const char *help;
    mt_option_type type;
    const char *value;
} setting;

#define SETTING(NAME, member, reader, fallback, values, help)                                      \
    {"MEMTRACE_" #NAME, fallback, help, FORM_##reader},
static const setting settings[] = {MT_SETTINGS(SETTING)};

static const mt_option own_options[] = {
    {"no-report", 0, MT_OPTION_FLAG, NULL, "Only record and pack."},
    {"no-calibrate", 0, MT_OPTION_FLAG, NULL, "Do not run the reference kernels afterwards."},
    MT_REFERENCE_OPTION,
    MT_SKIP_OPTION,
};

/* The settings' options, then the command's own. */
static mt_option options[MT_COUNT_OF(settings) + MT_COUNT_OF(own_options) + 1];
static struct {
    const setting *setting;
    char name[32];
    char help[256];
} rows[MT_COUNT_OF(options)];

static bool is_on_by_default(const setting *row)
{
    return row->type == MT_OPTION_FLAG && strcmp(row->fallback, "1") == 0;
}

/* MEMTRACE_MAX_SIZE becomes --max-size, and a switch that is on by default --no-NAME. */
__attribute__((constructor)) static void make_options(void)
{
    size_t count = 0;
    for (const setting *row = settings; row < settings + MT_COUNT_OF(settings); row++) {
        const char *name = row->variable + strlen("MEMTRACE_");
        if (strcmp(name, "RUN_ID") == 0 || strcmp(name, "QUIET") == 0)
            continue; /* this command sets them */
        bool negated = is_on_by_default(row);
        char *at = stpcpy(rows[count].name, negated ? "no-" : "");
        for (const char *letter = name; *letter; letter++)
            *at++ = (char)(*letter == '_' ? '-' : tolower(*letter));
        snprintf(rows[count].help, sizeof rows[count].help, "%s%c%s (%s%s).",
                 negated ? "Do not " : "", negated ? tolower(*row->help) : *row->help,
                 row->help + 1, row->variable, negated ? "=0" : "");
        rows[count].setting = row;
        options[count] = (mt_option){rows[count].name, strcmp(name, "OUTPUT") == 0 ? 'o' : 0,
                                     row->type, row->value, rows[count].help};
        count++;
    }
    memcpy(options + count, own_options, sizeof own_options);
}

static void export_settings(const mt_arguments *arguments)
{
    for (size_t i = 0; i < arguments->given.count; i++) {
        const mt_given_option *given = &arguments->given.items[i];
        const setting *row = rows[given->option - options].setting;
        if (!row)
            continue;
        char *value = row->type == MT_OPTION_FLAG ? mt_format("%d", !is_on_by_default(row))
                      : row->type == MT_OPTION_DURATION
                          ? mt_format("%.9f", (double)given->integer / 1e9)
                          : mt_format("%s", given->text);
        setenv(row->variable, value, 1);
        free(value);
    }
}

/* Returns the pattern that finds the run's files. */
static char *prepare(const mt_arguments *arguments, uint64_t *run_id, mt_error *error)
{
    const char *reference_path = mt_option_text(arguments, "reference");
    mt_reference *reference = reference_path ? mt_reference_load(reference_path, error) : NULL;
    if (reference_path && !reference)
        return NULL;
    mt_reference_free(reference);
    export_settings(arguments);
    setenv("MEMTRACE_QUIET", "1", 1);
    return mt_launch_prepare(run_id, error) ? mt_fix_destination(error) : NULL;
}

static void say_where(const mt_run *run)
{
    size_t others = run->traces.count - 1;
    if (others)
        mt_say("the traces are %s and %zu other%s", run->traces.items[0]->path, others,
               mt_plural(others));
    else
        mt_say("the trace is %s", run->traces.items[0]->path);
}

static void say_why_no_trace(const char *program, int wait_status, pid_t survivor)
{
    if (survivor)
        mt_say("%s has ended, but process %d, which it started, is still running and still "
               "traced. Its trace appears when it uses CUDA; run 'memtrace report' on it then",
               program, (int)survivor);
    else if (wait_status)
        mt_say("%s failed (%s %d) before memtrace saw it use CUDA, so there is no trace. If it "
               "works without memtrace, 'memtrace doctor PROGRAM' says what is missing",
               program, WIFSIGNALED(wait_status) ? "signal" : "exit status",
               WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status));
    else
        mt_say("%s left no trace: it did not use CUDA, or the tracer could not reach it; "
               "'memtrace doctor PROGRAM' says what works",
               program);
}

static void explain(const mt_arguments *arguments, const char *pattern, uint64_t run_id,
                    int wait_status)
{
    mt_error error;
    /* First, so that one which ends just now has left its trace by the next line. */
    pid_t survivor = mt_find_survivor(run_id);
    mt_run *run = mt_run_open_by_id(pattern, run_id, &error);
    if (!run) {
        if (error.text[0])
            mt_print_error(&error);
        else
            say_why_no_trace(arguments->operands[0], wait_status, survivor);
        return;
    }
    if (!mt_option_given(arguments, "reference") && !mt_option_given(arguments, "no-calibrate") &&
        !mt_calibrate_for_trace(run->traces.items[0], &error))
        mt_print_error(&error);
    mt_pack_run(arguments, run, false);
    mt_run_close(run);

    /* Opened again, the traces give their packed lines, and no binary is read twice. */
    run = mt_run_open_by_id(pattern, run_id, &error);
    if (!run || (!mt_option_given(arguments, "no-report") &&
                 !mt_report_run(arguments, run, stderr, &error)))
        mt_print_error(&error);
    if (run)
        say_where(run);
    mt_run_close(run);
}

static int run(const mt_arguments *arguments)
{
    mt_error error;
    uint64_t run_id = 0;
    char **environment = mt_save_environment();
    const char *output = mt_option_text(arguments, "output");
    mt_earlier_trace earlier = mt_find_earlier_trace(output ? output : getenv("MEMTRACE_OUTPUT"));
    char *pattern = prepare(arguments, &run_id, &error);
    int wait_status = 0;
    bool ran = pattern && mt_launch((char *const *)arguments->operands, &wait_status, &error);
    /* The reference kernels must not run under the tracer, or with this run's settings. */
    mt_restore_environment(environment);
    /* A closed stderr must not change the exit status. */
    signal(SIGPIPE, SIG_IGN);
    /* A command that was refused changes nothing. */
    if (pattern)
        mt_retire_earlier_trace(&earlier);
    free(earlier.path);
    if (ran)
        explain(arguments, pattern, run_id, wait_status);
    else
        mt_print_error(&error);
    int status = pattern ? mt_exit_like(wait_status) : MT_EXIT_UNUSABLE;
    free(pattern);
    return status;
}

const mt_command mt_command_run = {
    .name = "run",
    .group = MT_GROUP_START,
    .operands = "-- PROGRAM [ARGUMENT...]",
    .min_operands = 1,
    .max_operands = MT_ANY_NUMBER,
    .runs_program = true,
    .summary = "Trace a program and report on it",
    .description =
        "Runs PROGRAM and every process it starts under the tracer. Afterwards it calibrates if "
        "this machine has no reference yet, packs the traces and reports on standard error. The "
        "program keeps its input, its output and its signals, and memtrace exits as it did.",
    .options = options,
    .examples =
        (const mt_example[]){
            {"memtrace run -o before.mtrace -- ./app input.dat", "Keep the trace under a name."},
            {"memtrace run --mode light --delay 30s -- python train.py",
             "Watch a long job cheaply, leaving out its start."},
            {"memtrace run -o traces/ -- mpirun -n 4 ./solver", "One report for all ranks."},
            {0}},
    .run = run,
};
