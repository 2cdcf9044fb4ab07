#include "tools/memtrace/try/survey.h"

#include "report/result/values.h"
#include "tools/memtrace/analysis.h"
#include "tools/memtrace/calibration.h"
#include "tools/memtrace/destination.h"
#include "tools/memtrace/launch.h"
#include "tools/memtrace/try/candidates.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Returns how many files the folder holds, and removes each if asked to. */
static size_t visit_files(const char *path, bool remove)
{
    DIR *folder = opendir(path);
    size_t count = 0;
    for (const struct dirent *file = NULL; folder && (file = readdir(folder));) {
        if (file->d_name[0] == '.')
            continue;
        count++;
        if (remove)
            unlinkat(dirfd(folder), file->d_name, 0);
    }
    if (folder)
        closedir(folder);
    return count;
}

static bool trace_into(const char *folder, mt_trial *trial, mt_error *error)
{
    char **environment = mt_save_environment();
    char *output = mt_escape_percents(folder);
    setenv("MEMTRACE_OUTPUT", output, 1);
    free(output);
    uint64_t run_id = 0;
    bool ran = mt_launch_prepare(&run_id, error) && mt_trial_run(trial, 0, error);
    mt_restore_environment(environment);
    return ran;
}

/* The node of all GPUs that the run copied with; negative if they have no single one. */
static int gpu_node(const mt_run *run, const json_t *report)
{
    const json_t *processes = json_object_get(report, "processes");
    int64_t common = -1;
    for (size_t i = 0; i < json_array_size(processes) && i < run->traces.count; i++) {
        const json_t *devices = json_object_get(json_array_get(processes, i), "devices");
        for (size_t k = 0; k < json_array_size(devices); k++) {
            int device = (int)mt_json_count_at(json_array_get(devices, k), "device");
            int64_t node =
                mt_trace_fact_number(run->traces.items[i], device, MT_FACT_NUMA_NODE, -1);
            if (node < 0 || (common >= 0 && node != common))
                return -1;
            common = node;
        }
    }
    return (int)common;
}

static void note_what_is_unseen(const mt_run *run, const json_t *report, json_t *summary)
{
    if (!json_is_true(json_object_get(report, "saw_every_call")))
        mt_result_note(summary, mt_format("The trace lacks some calls, so a remedy that helps may "
                                          "not have been tried; name it with --with."));
    int64_t ranks = mt_trace_fact_number(run->traces.items[0], MT_PROCESS, MT_FACT_WORLD_SIZE, 1);
    if (ranks > (int64_t)run->traces.count)
        mt_result_note(summary,
                       mt_format("Only %zu of %lld ranks left a trace. Ranks on other nodes get a "
                                 "remedy only if the launcher passes its variables on.",
                                 run->traces.count, (long long)ranks));
    const json_t *alerts = json_object_get(report, "alerts");
    for (size_t i = 0; i < json_array_size(alerts); i++)
        mt_result_note(summary, mt_format("In the traced run: %s",
                                          json_string_value(json_array_get(alerts, i))));
}

static bool choose(const mt_arguments *arguments, const mt_run *run, mt_program *program,
                   mt_remedy_set *candidates, json_t *summary, mt_error *error)
{
    if (!mt_option_given(arguments, "reference") && !mt_option_given(arguments, "no-calibrate") &&
        !mt_calibrate_for_trace(run->traces.items[0], error))
        mt_print_error(error);
    mt_walk_options options = mt_walk_options_of(arguments, run, 2);
    json_t *report = mt_report_result(&options, NULL, error);
    mt_progress_done();
    mt_sites_free(options.sites);
    if (!report)
        return false;
    *candidates = mt_candidates_of(report, program);
    program->numa_node = gpu_node(run, report);
    if ((*candidates & MT_REMEDY_BIT(MT_REMEDY_NUMA)) && program->numa_node < 0) {
        *candidates &= ~MT_REMEDY_BIT(MT_REMEDY_NUMA);
        mt_result_note(summary, mt_format("numa was not tried, since the GPUs are not on one node. "
                                          "Bind each process to its own GPU's node."));
    }
    note_what_is_unseen(run, report, summary);
    json_decref(report);
    return true;
}

static bool read_folder(const mt_arguments *arguments, const char *folder, mt_program *program,
                        mt_remedy_set *candidates, json_t *summary, mt_error *error)
{
    if (visit_files(folder, false) == 0) {
        mt_result_note(summary,
                       mt_format("%s left no trace: it did not use CUDA, or the tracer could not "
                                 "reach it. 'memtrace doctor PROGRAM' says what works, and --with "
                                 "needs no trace.",
                                 program->words[0]));
        return true;
    }
    mt_run *run = mt_open_traces(&folder, 1, error);
    bool ok = run && choose(arguments, run, program, candidates, summary, error);
    mt_run_close(run);
    return ok;
}

bool mt_survey(const mt_arguments *arguments, mt_trial *trial, mt_remedy_set *candidates,
               json_t *summary, mt_error *error)
{
    /* The path is absolute, since the program may change its folder. */
    char *parent = realpath(mt_temporary_folder(), NULL);
    char *folder = parent ? mt_format("%s/memtrace-try.XXXXXX", parent) : NULL;
    bool ok =
        (folder && mkdtemp(folder)) || mt_fail(error, "cannot write a trace to %s: %s; set TMPDIR",
                                               mt_temporary_folder(), strerror(errno));
    if (ok) {
        ok = trace_into(folder, trial, error) &&
             (trial->wait_status != 0 ||
              read_folder(arguments, folder, &trial->program, candidates, summary, error));
        visit_files(folder, true);
        rmdir(folder);
    }
    free(folder);
    free(parent);
    return ok;
}
