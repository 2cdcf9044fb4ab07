/* memtrace try: measures which remedies make a program faster. */
#include "report/result/values.h"
#include "tools/memtrace/analysis.h"
#include "tools/memtrace/launch.h"
#include "tools/memtrace/output.h"
#include "tools/memtrace/try/preconditions.h"
#include "tools/memtrace/try/referee.h"
#include "tools/memtrace/try/summary.h"
#include "tools/memtrace/try/survey.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FORMAT_TEXT,
    FORMAT_JSON
};

enum {
    MIN_RUNS = 2, /* for an interval */
    DEFAULT_RUNS = 20,
    MAX_RUNS = 1000,
};

/* Ends with a plain run, which shows what the program does by itself and warms the caches. */
static bool find_candidates(const mt_arguments *arguments, mt_referee *referee,
                            mt_remedy_set *candidates, json_t *summary)
{
    if (*candidates)
        return mt_referee_run_plainly(referee);
    mt_say("tracing it once, to choose the remedies");
    if (!mt_survey(arguments, referee->trial, candidates, summary, referee->error))
        return false;
    char *ending = referee->trial->wait_status ? mt_trial_ending(referee->trial) : NULL;
    bool ok = mt_referee_run_plainly(referee) &&
              (!ending || mt_fail(referee->error,
                                  "%s %s under the tracer, but not without it; 'memtrace run' "
                                  "shows more, and --with needs no trace",
                                  arguments->operands[0], ending));
    free(ending);
    return ok;
}

static bool hold(mt_referee *referee, mt_contest *contest)
{
    contest->max_turns = referee->max_turns;
    contest->seed = mt_key((uint64_t)getpid(), (uint64_t)referee->trial->wall_ns);
    return mt_referee_hold(referee, contest);
}

static bool try_each(mt_referee *referee, mt_remedy_set candidates, mt_contest *singles)
{
    if (!candidates) {
        mt_series_add(&singles->plain_ns, referee->trial->wall_ns);
        return true;
    }
    for (int remedy = 0; remedy < MT_REMEDY_COUNT; remedy++) {
        if (candidates & MT_REMEDY_BIT(remedy))
            singles->entries[singles->entry_count++].remedies = MT_REMEDY_BIT(remedy);
    }
    char *names = mt_remedies_text(candidates);
    mt_say("trying %s; each turn has a plain run, and one for each remedy without a verdict",
           names);
    free(names);
    return hold(referee, singles);
}

static bool try_together(mt_referee *referee, mt_remedy_set winners, mt_contest *together)
{
    if (__builtin_popcount(winners) < 2)
        return true;
    together->entries[together->entry_count++].remedies = winners;
    char *names = mt_remedies_text(winners);
    mt_say("trying %s together", names);
    free(names);
    return hold(referee, together);
}

static bool any_went_wrong(const mt_contest *contest)
{
    bool any = false;
    for (size_t i = 0; i < contest->entry_count; i++)
        any |= contest->entries[i].reason != NULL;
    return any;
}

/* The user must not be left with the files of a run that went wrong. */
static bool end_on_good_run(mt_referee *referee, bool some_went_wrong)
{
    if (!some_went_wrong || referee->last_was_plain)
        return true;
    mt_say("one more plain run, so that the program's files are its own");
    return mt_referee_run_plainly(referee);
}

static void note_what_was_compared(const mt_referee *referee, json_t *summary)
{
    if (!referee->files.count && referee->printed && mt_printed_varies(referee->printed))
        mt_result_note(summary,
                       mt_format("Standard output varies between plain runs, so only its steady "
                                 "lines were compared. Name a file of results with --same."));
}

static bool measure(const mt_arguments *arguments, mt_referee *referee, mt_remedy_set candidates,
                    json_t *summary)
{
    mt_say("this runs %s several times, up to %zu with each remedy and as often without; whatever "
           "it writes or sends, it will each time",
           arguments->operands[0], referee->max_turns);
    if (referee->trial->withholds_pipe)
        mt_say("its input is empty, since a pipe cannot be read twice; give any as '< FILE'");
    mt_contest singles = {0};
    mt_contest together = {0};
    bool ok = find_candidates(arguments, referee, &candidates, summary) &&
              try_each(referee, candidates, &singles) &&
              try_together(referee, mt_contest_winners(&singles), &together) &&
              end_on_good_run(referee, any_went_wrong(&singles) || any_went_wrong(&together)) &&
              mt_summary_fill(summary, &singles, together.entry_count ? together.entries : NULL,
                              &referee->trial->program, referee->error);
    note_what_was_compared(referee, summary);
    for (size_t i = 0; i < singles.entry_count; i++)
        free(singles.entries[i].reason);
    free(together.entries[0].reason);
    return ok;
}

static bool write_summary(const mt_arguments *arguments, const json_t *summary, mt_error *error)
{
    FILE *out = mt_output_open(arguments, NULL, error);
    if (!out)
        return false;
    mt_terminal terminal = mt_terminal_on(out, SIZE_MAX);
    if (mt_option_choice(arguments, "format") == FORMAT_JSON)
        mt_print_json(out, summary);
    else
        mt_render_summary(&terminal, summary);
    return mt_output_close(arguments, out, true, error);
}

static bool try_program(const mt_arguments *arguments, mt_remedy_set named, size_t max_turns,
                        mt_error *error)
{
    mt_trial trial;
    mt_referee referee = {.trial = &trial, .max_turns = max_turns, .error = error};
    for (size_t i = 0; i < arguments->given.count; i++) {
        if (strcmp(arguments->given.items[i].option->name, "same") == 0)
            MT_PUSH(&referee.files)->path = arguments->given.items[i].text;
    }
    referee.printed = mt_option_given(arguments, "ignore-output") ? NULL : mt_printed_new();
    json_t *summary = mt_try_summary_new();
    bool ok = mt_trial_open(&trial, arguments->operands, error) &&
              measure(arguments, &referee, named, summary) && !mt_trial_stop_signal();
    mt_trial_close(&trial);
    if (ok && !write_summary(arguments, summary, error)) {
        /* The measurements took too long to lose. */
        mt_terminal terminal = mt_terminal_on(stderr, SIZE_MAX);
        mt_render_summary(&terminal, summary);
        ok = false;
    }
    json_decref(summary);
    if (referee.printed)
        mt_printed_free(referee.printed);
    free(referee.files.items);
    return ok;
}

static int try_remedies(const mt_arguments *arguments)
{
    mt_error error;
    uint64_t max_turns = mt_option_integer(arguments, "runs", DEFAULT_RUNS);
    if (max_turns < MIN_RUNS || max_turns > MAX_RUNS)
        return mt_usage_error(arguments, "--runs needs a number from %d to %d, not '%s'", MIN_RUNS,
                              MAX_RUNS, mt_option_text(arguments, "runs"));
    const char *list = mt_option_text(arguments, "with");
    mt_remedy_set named = 0;
    if (list && !mt_remedies_parse(list, "--with", MT_NAMEABLE_REMEDIES, &named, &error))
        return mt_usage_error(arguments, "%s", error.text);
    if (mt_try_can_start(arguments, &error) && try_program(arguments, named, max_turns, &error))
        return MT_EXIT_OK;
    int stop_signal = mt_trial_stop_signal();
    if (!stop_signal)
        return mt_print_error(&error);
    mt_say("stopped by signal %d (%s), so nothing is recommended; the program's files may be those "
           "of an unfinished run",
           stop_signal, strsignal(stop_signal));
    return mt_exit_like(W_EXITCODE(0, stop_signal));
}

const mt_command mt_command_try = {
    .name = "try",
    .group = MT_GROUP_START,
    .operands = "-- PROGRAM [ARGUMENT...]",
    .min_operands = 1,
    .max_operands = MT_ANY_NUMBER,
    .runs_program = true,
    .summary = "Measure which remedies make a program faster, without rebuilding it",
    .description =
        "Runs PROGRAM many times. It traces it once to choose remedies, then times it untraced, "
        "with and without each, in turns, until each verdict is clear. A remedy that changes the "
        "exit status, a --same file or the steady part of standard output is never recommended. It "
        "ends with the line to use from now on.",
    .options =
        (const mt_option[]){
            {"runs", 0, MT_OPTION_INTEGER, "N", "At most N runs with each remedy; 20 by default."},
            {"same", 0, MT_OPTION_FILE, "FILE",
             "A file that PROGRAM writes, and that no remedy may change. May be repeated."},
            {"ignore-output", 0, MT_OPTION_FLAG, NULL, "Let a remedy change standard output."},
            {"with", 0, MT_OPTION_TEXT, "LIST",
             "Try these remedies, with commas between them, and do not trace."},
            MT_FORMAT_OPTION("text|json"),
            MT_OUTPUT_OPTION,
            {"no-calibrate", 0, MT_OPTION_FLAG, NULL, "Do not run the reference kernels."},
            MT_REFERENCE_OPTION,
            {0}},
    .examples = (const mt_example[]){{"memtrace try --same result.dat -- ./app input.dat",
                                      "Find what helps, and check that the result stays the same."},
                                     {"memtrace try --runs 5 -- mpirun -n 4 ./solver",
                                      "Time a whole job, with few runs."},
                                     {0}},
    .run = try_remedies,
};
