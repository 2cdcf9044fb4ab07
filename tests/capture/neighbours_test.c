/* Sharing a process with other libraries: other runtimes, other profilers. */
#include "tests/capture/checks.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

static void each_module_reaches_its_own_runtime(void **state)
{
    (void)state;
    static const launch ways[] = {
        {"libmodule12_plugin.so libmodule13_plugin.so", .settings = {WRAPPERS_ONLY}},
        {"libmodule13_plugin.so libmodule12_plugin.so", .settings = {WRAPPERS_ONLY}},
        {.command = "libmodule13_plugin.so libmodule12_plugin.so"},
    };
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        launch how = ways[i];
        how.program = "plugin-host";
        const recording *trace = clean_trace(run_program(how));
        for (uint64_t abi = 12; abi <= 13; abi++) {
            const mt_call *copy =
                ONLY(trace, CALL, call, it->call_class == MT_CALL_COPY && it->bytes == abi);
            /* The second module may well be loaded where the first one was. */
            assert_true(stack_enters(trace, copy->stack, abi == 12 ? "module12" : "module13"));
            const mt_call *prefetch =
                ONLY(trace, CALL, call, it->call_class == MT_CALL_PREFETCH && it->bytes == abi);
            assert_int_equal(prefetch->direction, MT_DIR_H2D);
            assert_int_equal(
                COUNT(trace, CALL, call,
                      it->call_class == MT_CALL_STREAM_CREATE && it->stream == prefetch->stream),
                1);
        }
    }
}

/* As a wheel's own copy of libcudart does beside PyTorch's. The module checks where its errors go.
 */
static void a_global_runtime_comes_before_a_modules_own(void **state)
{
    (void)state;
    static const char *const orders[] = {
        "libprivate_plugin.so libmodule13_plugin.so",
        "libmodule13_plugin.so libprivate_plugin.so",
        "global:libcudart.so.13 libprivate_plugin.so",
        "global:libcudart-private.so.13 libmodule13_plugin.so",
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        const outcome *run = RUN(orders[i], "plugin-host", .settings = {WRAPPERS_ONLY});
        assert_int_equal(copy_calls(clean_trace(run)), i < 2 ? 2 : 1);
    }
}

static void a_runtime_outlives_the_module_that_brought_it(void **state)
{
    (void)state;
    const outcome *run = RUN("libmodule13_plugin.so libmodule12_plugin.so libmodule13_plugin.so",
                             "plugin-host", .settings = {WRAPPERS_ONLY});
    assert_int_equal(copy_calls(clean_trace(run)), 3);
}

static void a_program_started_through_the_loader_has_its_own_sites(void **state)
{
    (void)state;
    Dl_info loader;
    assert_true(dladdr((void *)getauxval(AT_BASE), &loader));
    const recording *trace =
        clean_trace(RUN(PROGRAM_DIR "/scenarios-13 uploads 1", loader.dli_fname));
    uint64_t stack = nth_call(trace, MT_CALL_COPY, 0)->stack;
    assert_true(stack_enters(trace, stack, "/scenarios-13"));
    assert_false(stack_enters(trace, stack, "/ld-"));
}

static void the_boost_librarys_remedies_are_a_fact(void **state)
{
    (void)state;
    launch how = {"libmodule13_plugin.so", .program = "plugin-host"};
    assert_null(mt_trace_fact(clean_trace(run_program(how))->file, MT_PROCESS, MT_FACT_BOOST));
    how.preload = "libremedies_plugin.so";
    const char *fact =
        mt_trace_fact(clean_trace(run_program(how))->file, MT_PROCESS, MT_FACT_BOOST);
    assert_non_null(fact);
    assert_string_equal(fact, "staging,pool-keep");
}

static void assert_gave_way(const outcome *run, size_t copies, size_t timed)
{
    assert_undisturbed(run);
    assert_warnings(run, 1);
    const recording *trace = only_trace(run);
    const mt_coverage *yield = ONLY(trace, COVERAGE, coverage, it->cause == MT_COVERAGE_YIELDED);
    assert_true(yield->wanted & MT_SEES_GPU);
    assert_string_not_equal(mt_trace_string(trace->file, yield->reason), "");
    assert_false(sees_at_end(trace) & (MT_SEES_CALLBACKS | MT_SEES_GPU));
    assert_int_equal(copy_calls(trace), copies);
    assert_int_equal(timed_copies(trace), timed);
    assert_int_equal(
        COUNT(trace, CALL, call, it->call_class == MT_CALL_COPY && it->flags & MT_FLAG_TIMED),
        timed);
}

/* The program itself checks that its profiler saw all its calls and copies. */
static void a_profiler_that_starts_later_takes_over(void **state)
{
    (void)state;
    assert_gave_way(RUN("own_profiler 1"), 12, 3);
    assert_gave_way(RUN("own_profiler 1 dlsym"), 12, 3);
    assert_gave_way(RUN("own_profiler 1", "scenarios-static"), 3, 3);
    assert_gave_way(RUN("own_profiler 1", .settings = {"MEMTRACE_MODE=light"}), 12, 3);
}

static void a_profiler_that_started_first_is_left_alone(void **state)
{
    (void)state;
    assert_gave_way(RUN("own_profiler 0"), 9, 0);
}

static void another_tools_injection_is_respected(void **state)
{
    (void)state;
    const outcome *run = RUN(
        "uploads 3", .settings = {"CUDA_INJECTION64_PATH=" PLUGIN_DIR "/libprofiler_plugin.so"});
    assert_contains(run->output, "injected 0\n");
    assert_gave_way(run, 3, 0);
}

/* Loading another version beside it would break the program's own use of CUPTI. */
static void the_cupti_that_the_process_has_is_preferred(void **state)
{
    (void)state;
    const recording *trace =
        clean_trace(RUN("uploads 3", .preload = STANDIN_DIR "/cupti12/libcupti.so.12"));
    assert_int_equal(mt_trace_fact_number(trace->file, MT_PROCESS, MT_FACT_CUPTI_VERSION, 0), 28);
    assert_int_equal(timed_copies(trace), 3);
}

/* It binds to the wrapper for CUDA 12, and passes the arguments of CUDA 13. */
static void a_caller_without_symbol_versions_gets_the_abi_of_its_runtime(void **state)
{
    (void)state;
    const recording *trace = clean_trace(RUN("libunversioned_plugin.so", "plugin-host",
                                             .preload = STANDIN_DIR "/cudart13/libcudart.so.13"));
    assert_int_equal(nth_call(trace, MT_CALL_PREFETCH, 0)->direction, MT_DIR_H2D);
    assert_int_equal(nth_call(trace, MT_CALL_PREFETCH, 0)->stream,
                     nth_call(trace, MT_CALL_STREAM_CREATE, 0)->stream);
}

static void cupti_is_found_in_the_python_environment_of_a_module(void **state)
{
    (void)state;
    RUN("no_cuda");
    assert_int_equal(mkdir(run_path("site-packages"), 0700), 0);
    assert_int_equal(mkdir(run_path("site-packages/nvidia"), 0700), 0);
    assert_int_equal(mkdir(run_path("site-packages/nvidia/cuda_cupti"), 0700), 0);
    assert_int_equal(
        symlink(STANDIN_DIR "/cupti12", run_path("site-packages/nvidia/cuda_cupti/lib")), 0);
    assert_int_equal(symlink(PLUGIN_DIR, run_path("site-packages/framework")), 0);
    const recording *trace = clean_trace(
        RUN("./site-packages/framework/libmodule12_plugin.so", "plugin-host", .same_folder = true));
    assert_int_equal(mt_trace_fact_number(trace->file, MT_PROCESS, MT_FACT_CUPTI_VERSION, 0), 28);
    assert_int_equal(timed_copies(trace), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CAPTURE_TEST(each_module_reaches_its_own_runtime),
        CAPTURE_TEST(a_global_runtime_comes_before_a_modules_own),
        CAPTURE_TEST(a_runtime_outlives_the_module_that_brought_it),
        CAPTURE_TEST(a_program_started_through_the_loader_has_its_own_sites),
        CAPTURE_TEST(the_boost_librarys_remedies_are_a_fact),
        CAPTURE_TEST(a_profiler_that_starts_later_takes_over),
        CAPTURE_TEST(a_profiler_that_started_first_is_left_alone),
        CAPTURE_TEST(another_tools_injection_is_respected),
        CAPTURE_TEST(the_cupti_that_the_process_has_is_preferred),
        CAPTURE_TEST(a_caller_without_symbol_versions_gets_the_abi_of_its_runtime),
        CAPTURE_TEST(cupti_is_found_in_the_python_environment_of_a_module),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
