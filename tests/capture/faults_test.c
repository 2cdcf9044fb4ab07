/* When something is missing or broken: one warning, an undisturbed program, and a trace that says
 * what it lacks. */
#include "tests/capture/checks.h"
#include "tests/capture/expectation.h"

#include <unistd.h>

#define FULL_DISK PLUGIN_DIR "/libfull_disk_plugin.so"

static void assert_one_warning(const outcome *run, const char *about)
{
    assert_undisturbed(run);
    assert_warnings(run, 1);
    assert_contains(run->errors, about);
}

/* With the wrappers alone, a call is one record, and at most two phases of the tracer's time. */
static void assert_all_accounted_for(const outcome *run, size_t copies)
{
    const recording *trace = only_trace(run);
    size_t kept = copy_calls(trace);
    assert_in_range(kept, 1, copies - 1);
    assert_in_range(trace->file->header.lost_records, copies - kept, 3 * (copies - kept) + 10);
}

static void a_disk_that_fills_up_loses_only_what_it_counts(void **state)
{
    (void)state;
    static const char *const file_systems[] = {NULL, "FULL_DISK_NO_FALLOCATE=1"};
    for (size_t i = 0; i < COUNT_OF(file_systems); i++) {
        const outcome *run =
            RUN("uploads 200000", .preload = FULL_DISK,
                .settings = {WRAPPERS_ONLY, "FULL_DISK_BYTES=600000", file_systems[i]});
        assert_one_warning(run, "No space left on device");
        assert_all_accounted_for(run, 200000);
    }
    assert_one_warning(
        RUN("uploads 100000", .preload = FULL_DISK, .settings = {"FULL_DISK_BYTES=600000"}),
        "No space left on device");
}

static void a_disk_that_is_full_from_the_start_gets_no_file(void **state)
{
    (void)state;
    const outcome *run = RUN("uploads 10", .preload = FULL_DISK, .settings = {"FULL_DISK_BYTES=0"});
    assert_one_warning(run, "No space left on device");
    assert_int_equal(unlink(run_path(EXPECTATIONS_FILE)), 0);
    assert_int_equal(rmdir(run_path("")), 0);
}

/* Growing a file beyond RLIMIT_FSIZE raises SIGXFSZ, which would kill the program. */
static void the_file_size_limit_of_the_process_is_kept(void **state)
{
    (void)state;
    const outcome *run =
        RUN("uploads 200000", .file_limit_bytes = 600000, .settings = {WRAPPERS_ONLY});
    assert_one_warning(run, ".mtrace");
    assert_all_accounted_for(run, 200000);

    assert_one_warning(RUN("uploads 10", .file_limit_bytes = 4096), ".mtrace");
}

static void a_read_only_folder_sends_the_trace_to_tmpdir(void **state)
{
    (void)state;
    const outcome *run = RUN("uploads 3", .read_only_folder = true);
    assert_one_warning(run, "/tmp");
    assert_contains(only_trace(run)->file->path, "/tmp/memtrace.scenarios-13.");
    assert_int_equal(timed_copies(only_trace(run)), 3);
}

static void an_output_that_cannot_be_made_is_named(void **state)
{
    (void)state;
    assert_one_warning(RUN("uploads 3", .settings = {"MEMTRACE_OUTPUT=missing/a.mtrace"}),
                       "missing/a.mtrace");
    assert_one_warning(RUN("uploads 3", .read_only_folder = true, .settings = {"TMPDIR=missing"}),
                       "MEMTRACE_OUTPUT");
}

static void a_bad_setting_is_named_and_the_run_is_traced(void **state)
{
    (void)state;
    static const char *const settings[] = {
        "MEMTRACE_MODE=fast",      "MEMTRACE_HASH=maybe",
        "MEMTRACE_MAX_SIZE=large", "MEMTRACE_MAX_SIZE=-1",
        "MEMTRACE_DELAY=nan",      "MEMTRACE_DURATION=-5",
        "MEMTRACE_DELAY=1e400",    "MEMTRACE_MAX_SIZE=99999999999999999999G",
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        char name[32] = "";
        memcpy(name, settings[i], strcspn(settings[i], "="));
        print_message("%s\n", settings[i]);
        const outcome *run = RUN("uploads 3", .settings = {settings[i]});
        assert_one_warning(run, name);
        assert_int_equal(timed_copies(only_trace(run)), 3);
    }
}

static void assert_gpu_times_missing(const outcome *run, size_t copies)
{
    assert_one_warning(run, "CUPTI");
    const recording *trace = only_trace(run);
    const mt_coverage *gap = ONLY(trace, COVERAGE, coverage, it->cause == MT_COVERAGE_FAILURE);
    assert_true(gap->wanted & MT_SEES_GPU);
    assert_contains(mt_trace_string(trace->file, gap->reason), "CUPTI");
    assert_false(sees_at_end(trace) & MT_SEES_GPU);
    assert_int_equal(copy_calls(trace), copies);
}

static void without_cupti_the_wrappers_go_on(void **state)
{
    (void)state;
    assert_gpu_times_missing(RUN("uploads 3", .settings = {"MEMTRACE_CUPTI=/missing/libcupti.so"}),
                             3);
    assert_gpu_times_missing(RUN("uploads 3", .settings = {"STANDIN_FAULT=old-driver"}), 3);
}

static void cuda_that_ran_unwatched_leaves_a_trace_that_says_so(void **state)
{
    (void)state;
    assert_gpu_times_missing(
        RUN("uploads 3", "scenarios-static", .settings = {"MEMTRACE_CUPTI=/missing/libcupti.so"}),
        0);
}

static void a_cupti_that_stays_silent_is_noticed(void **state)
{
    (void)state;
    assert_gpu_times_missing(RUN("uploads 3", .settings = {"STANDIN_FAULT=old-cupti"}), 3);
}

static void without_libunwind_calls_are_still_recorded(void **state)
{
    (void)state;
    const outcome *run = RUN("uploads 3", .settings = {"MEMTRACE_LIBUNWIND=/missing/libunwind.so"});
    assert_one_warning(run, "libunwind");
    assert_int_equal(timed_copies(only_trace(run)), 3);
    assert_int_equal(copy_calls(only_trace(run)), 3);
}

static void a_machine_with_no_gpu_gives_the_program_cudas_own_error(void **state)
{
    (void)state;
    const outcome *run = RUN("probe_for_gpu", .no_driver = true);
    assert_status(run, 0);
    assert_string_equal(run->output, "35\ndone\n");
    assert_one_warning(run, "driver");

    run = RUN("probe_for_gpu", .settings = {"STANDIN_FAULT=no-device"});
    assert_status(run, 0);
    assert_string_equal(run->output, "100\ndone\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CAPTURE_TEST(a_disk_that_fills_up_loses_only_what_it_counts),
        CAPTURE_TEST(a_disk_that_is_full_from_the_start_gets_no_file),
        CAPTURE_TEST(the_file_size_limit_of_the_process_is_kept),
        CAPTURE_TEST(a_read_only_folder_sends_the_trace_to_tmpdir),
        CAPTURE_TEST(an_output_that_cannot_be_made_is_named),
        CAPTURE_TEST(a_bad_setting_is_named_and_the_run_is_traced),
        CAPTURE_TEST(without_cupti_the_wrappers_go_on),
        CAPTURE_TEST(cuda_that_ran_unwatched_leaves_a_trace_that_says_so),
        CAPTURE_TEST(a_cupti_that_stays_silent_is_noticed),
        CAPTURE_TEST(without_libunwind_calls_are_still_recorded),
        CAPTURE_TEST(a_machine_with_no_gpu_gives_the_program_cudas_own_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
