/* The settings: where the trace goes, and what is recorded when. */
#include "tests/capture/checks.h"

#include <sys/stat.h>
#include <unistd.h>

static void the_output_pattern_is_expanded(void **state)
{
    (void)state;
    const outcome *run =
        RUN("uploads 1", .settings = {"MEMTRACE_OUTPUT=%e-%r-%p-%h.mtrace",
                                      "OMPI_COMM_WORLD_RANK=3", "OMPI_COMM_WORLD_SIZE=4"});
    const mt_trace *file = clean_trace(run)->file;
    char name[512];
    (void)snprintf(name, sizeof name, "scenarios-13-3-%d-%s.mtrace", run->pid,
                   mt_trace_fact(file, MT_PROCESS, MT_FACT_HOST));
    assert_string_equal(file->path, run_path(name));
    assert_int_equal(mt_trace_fact_number(file, MT_PROCESS, MT_FACT_RANK, -1), 3);
    assert_int_equal(mt_trace_fact_number(file, MT_PROCESS, MT_FACT_WORLD_SIZE, -1), 4);
}

static void each_launchers_rank_is_read(void **state)
{
    (void)state;
    static const char *const ranks[] = {"PMI_RANK=5", "SLURM_PROCID=5", "RANK=5"};
    for (size_t i = 0; i < COUNT_OF(ranks); i++) {
        const mt_trace *file =
            clean_trace(RUN("uploads 1", .settings = {ranks[i], "WORLD_SIZE=8"}))->file;
        assert_int_equal(mt_trace_fact_number(file, MT_PROCESS, MT_FACT_RANK, -1), 5);
    }
}

static bool are_one_run(launch how)
{
    how.command = "uploads 1";
    uint64_t first = clean_trace(run_program(how))->file->header.run_id;
    return clean_trace(run_program(how))->file->header.run_id == first;
}

#define SLURM_PMIX "PMIX_NAMESPACE=slurm.pmix.7.0"
#define ONE_TASK "SLURM_STEP_NUM_TASKS=1"

static void commands_in_a_slurm_shell_are_separate_runs(void **state)
{
    (void)state;
    assert_false(are_one_run((launch){.settings = {SLURM_PMIX, ONE_TASK}}));
    assert_false(are_one_run((launch){.settings = {"PMI_RANK=0", "PMI_SIZE=1", ONE_TASK}}));
    assert_true(are_one_run((launch){.settings = {SLURM_PMIX, "SLURM_STEP_NUM_TASKS=4"}}));
    /* The ranks of mpirun and of mpiexec, started from that shell. */
    assert_true(are_one_run((launch){.settings = {"PMIX_NAMESPACE=prterun-a-9@1", ONE_TASK}}));
    assert_true(are_one_run((launch){.settings = {"PMI_RANK=0", "PMI_SIZE=4", SLURM_PMIX}}));
}

static void a_later_run_replaces_the_named_output(void **state)
{
    (void)state;
    RUN("uploads 50000", .settings = {"MEMTRACE_OUTPUT=a.mtrace"});
    const outcome *run =
        RUN("uploads 2", .settings = {"MEMTRACE_OUTPUT=a.mtrace"}, .same_folder = true);
    assert_int_equal(copy_calls(clean_trace(run)), 2);
}

static void an_empty_file_is_replaced_and_any_other_is_kept(void **state)
{
    (void)state;
    RUN("-c :>a.mtrace;echo>notes", "/bin/sh");
    const outcome *run =
        RUN("uploads 2", .settings = {"MEMTRACE_OUTPUT=a.mtrace"}, .same_folder = true);
    assert_string_equal(clean_trace(run)->file->path, run_path("a.mtrace"));

    assert_undisturbed(
        RUN("uploads 2", .settings = {"MEMTRACE_OUTPUT=notes"}, .same_folder = true));
    struct stat status;
    assert_int_equal(stat(run_path("notes"), &status), 0);
    assert_int_equal(status.st_size, 1);
}

static void quiet_drops_the_closing_line_and_keeps_warnings(void **state)
{
    (void)state;
    assert_string_equal(RUN("uploads 1", .settings = {"MEMTRACE_QUIET=1"})->errors, "");
    assert_warnings(RUN("uploads 1", .settings = {"MEMTRACE_QUIET=1", "MEMTRACE_MODE=wrong"}), 1);
}

static void recording_can_follow_the_profiler_api(void **state)
{
    (void)state;
    static const launch ways[] = {
        {"profiler_range", "scenarios-13", .settings = {"MEMTRACE_PROFILER_API=1"}},
        {"profiler_range", "scenarios-static", .settings = {"MEMTRACE_PROFILER_API=1"}},
        {"profiler_range", "scenarios-13", .settings = {"MEMTRACE_PROFILER_API=1", WRAPPERS_ONLY}},
    };
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        const recording *trace = clean_trace(run_program(ways[i]));
        assert_int_equal(copy_calls(trace), 8);
        assert_int_equal(COUNT(trace, CALL, call, it->call_class == MT_CALL_COPY && it->bytes == 2),
                         8);
        assert_int_equal(timed_copies(trace), ways[i].settings[1] ? 0 : 8);
        assert_int_equal(sees_at_end(trace), 0);
    }
    assert_int_equal(copy_calls(clean_trace(RUN("profiler_range"))), 17);
}

static bool sees_gpu(const outcome *run)
{
    reload_recordings();
    return sees_at_end(only_trace(run)) & MT_SEES_GPU;
}

static bool does_not_see_gpu(const outcome *run)
{
    return !sees_gpu(run);
}

static void nothing_is_recorded_before_the_delay(void **state)
{
    (void)state;
    const recording *trace = clean_trace(RUN("uploads 5", .settings = {"MEMTRACE_DELAY=3600"}));
    assert_int_equal(copy_calls(trace) + timed_copies(trace), 0);
    assert_true(COUNT(trace, COVERAGE, coverage, it->cause == MT_COVERAGE_USER && !it->sees));
}

static void a_time_has_the_units_of_its_option(void **state)
{
    (void)state;
    static const char *const long_delays[] = {"MEMTRACE_DELAY=5m", "MEMTRACE_DELAY=5min",
                                              "MEMTRACE_DELAY=.5h", "MEMTRACE_DELAY=1e3s"};
    for (size_t i = 0; i < COUNT_OF(long_delays); i++)
        assert_int_equal(copy_calls(clean_trace(RUN("uploads 5", .settings = {long_delays[i]}))),
                         0);
    const outcome *run =
        RUN("uploads 5", .settings = {"MEMTRACE_DELAY=900ns", "MEMTRACE_DURATION=600000ms"});
    assert_int_equal(copy_calls(clean_trace(run)), 5);
}

/* How many of the first five copies fall inside is up to the clock; the last five are not. */
static void recording_starts_after_the_delay(void **state)
{
    (void)state;
    start_program((launch){"uploads 5 wait", .settings = {"MEMTRACE_DELAY=0.2"}});
    wait_until(sees_gpu);
    resume_program();
    assert_in_range(timed_copies(clean_trace(finish_program())), 5, 10);
}

static void recording_stops_after_the_duration(void **state)
{
    (void)state;
    start_program((launch){"uploads 5 wait", .settings = {"MEMTRACE_DURATION=0.2"}});
    wait_until(does_not_see_gpu);
    resume_program();
    const recording *trace = clean_trace(finish_program());
    assert_in_range(copy_calls(trace), 0, 5);
    assert_int_equal(sees_at_end(trace), 0);
}

static void light_mode_keeps_every_copy_and_times_only_some(void **state)
{
    (void)state;
    start_program(
        (launch){"uploads 2500 wait", "scenarios-static", .settings = {"MEMTRACE_MODE=light"}});
    wait_until(does_not_see_gpu);
    resume_program();
    const recording *trace = clean_trace(finish_program());
    assert_string_equal(mt_trace_fact(trace->file, MT_PROCESS, MT_FACT_MODE), "light");
    assert_int_equal(COUNT(trace, CALL, call,
                           it->call_class == MT_CALL_COPY && it->stack &&
                               it->src_kind == MT_KIND_PAGEABLE && it->dst_kind == MT_KIND_DEVICE),
                     5000);
    assert_true(COUNT(trace, COVERAGE, coverage, it->sees & MT_SEES_GPU));
    assert_true(COUNT(trace, COVERAGE, coverage,
                      it->cause == MT_COVERAGE_SAMPLING && !(it->sees & MT_SEES_GPU) &&
                          it->sees & MT_SEES_CALLBACKS));
    /* A call says whether to expect its GPU record. Only one that a switch overtakes may err. */
    size_t switches = COUNT(trace, COVERAGE, coverage, it->cause == MT_COVERAGE_SAMPLING);
    size_t flagged =
        COUNT(trace, CALL, call, it->call_class == MT_CALL_COPY && it->flags & MT_FLAG_TIMED);
    assert_true(flagged <= timed_copies(trace) + switches);
}

static void a_window_that_closes_during_a_launch_spoils_no_later_call(void **state)
{
    (void)state;
    start_program((launch){"held_launch", "scenarios-static", .settings = {"MEMTRACE_MODE=light"}});
    wait_until(does_not_see_gpu);
    resume_program();
    const recording *trace = clean_trace(finish_program());
    assert_int_not_equal(nth_call(trace, MT_CALL_COPY, 1)->correlation,
                         nth_call(trace, MT_CALL_COPY, 2)->correlation);
}

static void a_limit_too_small_for_retention_stops_the_trace(void **state)
{
    (void)state;
    const outcome *run = RUN("uploads 300000", .settings = {"MEMTRACE_MAX_SIZE=1M", WRAPPERS_ONLY});
    assert_undisturbed(run);
    assert_warnings(run, 1);
    assert_contains(run->errors, "MEMTRACE_MAX_SIZE");
    const recording *trace = only_trace(run);
    struct stat status;
    assert_int_equal(stat(trace->file->path, &status), 0);
    assert_in_range(status.st_size, 1, 1 << 20);
    assert_true(copy_calls(trace) + trace->file->header.lost_records >= 300000);
}

static void a_run_past_the_limit_keeps_exact_totals_even_if_killed(void **state)
{
    (void)state;
    const char *modes[] = {"MEMTRACE_MODE=full", "MEMTRACE_MODE=light"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        const outcome *run =
            RUN("uploads 400000 kill", .settings = {"MEMTRACE_MAX_SIZE=2M", modes[i]});
        const recording *trace = only_trace(run);
        struct stat status;
        assert_int_equal(stat(trace->file->path, &status), 0);
        assert_in_range(status.st_size, 1, 2 << 20);
        assert_int_equal(COUNT(trace, COVERAGE, coverage, it->cause == MT_COVERAGE_REMOVED), 1);
        size_t copies = copy_calls(trace);
        EACH (trace, TOTAL, total)
            copies += it->call_class == MT_CALL_COPY ? it->count : 0;
        assert_int_equal(copies, 400000);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CAPTURE_TEST(the_output_pattern_is_expanded),
        CAPTURE_TEST(each_launchers_rank_is_read),
        CAPTURE_TEST(commands_in_a_slurm_shell_are_separate_runs),
        CAPTURE_TEST(a_later_run_replaces_the_named_output),
        CAPTURE_TEST(an_empty_file_is_replaced_and_any_other_is_kept),
        CAPTURE_TEST(quiet_drops_the_closing_line_and_keeps_warnings),
        CAPTURE_TEST(recording_can_follow_the_profiler_api),
        CAPTURE_TEST(nothing_is_recorded_before_the_delay),
        CAPTURE_TEST(a_time_has_the_units_of_its_option),
        CAPTURE_TEST(recording_starts_after_the_delay),
        CAPTURE_TEST(recording_stops_after_the_duration),
        CAPTURE_TEST(light_mode_keeps_every_copy_and_times_only_some),
        CAPTURE_TEST(a_window_that_closes_during_a_launch_spoils_no_later_call),
        CAPTURE_TEST(a_limit_too_small_for_retention_stops_the_trace),
        CAPTURE_TEST(a_run_past_the_limit_keeps_exact_totals_even_if_killed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
