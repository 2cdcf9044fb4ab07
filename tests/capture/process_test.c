/* One file for each process that uses CUDA, and a process that is otherwise left alone. */
#include "tests/capture/checks.h"

#include <stdlib.h>
#include <unistd.h>

static void assert_no_sign_of_memtrace(const outcome *run, const char *output)
{
    assert_status(run, 0);
    assert_string_equal(run->output, output);
    assert_string_equal(run->errors, "");
    assert_int_equal(rmdir(run_path("")), 0);
    assert_int_equal(run->recording_count, 0);
}

static void a_process_without_cuda_writes_and_prints_nothing(void **state)
{
    (void)state;
    assert_no_sign_of_memtrace(RUN("no_cuda", .settings = {"MEMTRACE_MODE=wrong"}), "done\n");
    assert_no_sign_of_memtrace(RUN("counts_gpus"), "done\n");
    assert_no_sign_of_memtrace(RUN("-c /bin/true;/bin/echo", "/bin/sh"), "\n");
}

static void probes_do_not_find_a_cuda_that_is_not_there(void **state)
{
    (void)state;
    const outcome *run = RUN(NULL, "plugin-host");
    assert_status(run, 0);
    assert_string_equal(run->output, "done\n");
    assert_int_equal(run->recording_count, 0);
}

static void forked_children_leave_the_trace_and_cupti_alone(void **state)
{
    (void)state;
    static const char *const programs[] = {"scenarios-13", "scenarios-static"};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        const outcome *run = RUN("forked_workers", programs[i]);
        const recording *trace = clean_trace(run);
        assert_int_equal(COUNT(trace, CALL, call, it->call_class == MT_CALL_COPY), 10);
        assert_int_equal(timed_copies(trace), 10);
        assert_ptr_equal(strchr(run->errors, '\n'), strrchr(run->errors, '\n'));
    }
}

static void a_child_forked_during_a_call_can_still_use_the_loader(void **state)
{
    (void)state;
    assert_true(copy_calls(clean_trace(RUN("fork_while_copying 200"))));
}

/* The run left traces of 1, 2 and so on up to `count` copies. */
static void assert_numbered_traces(const outcome *run, size_t count)
{
    assert_undisturbed(run);
    assert_int_equal(run->recording_count, count);
    uint64_t seen = 0;
    for (const recording *trace = run->recordings; trace < run->recordings + count; trace++) {
        seen |= UINT64_C(1) << copy_calls(trace);
        assert_int_equal(trace->file->header.run_id, run->recordings->file->header.run_id);
        assert_int_equal(nth_call(trace, MT_CALL_COPY, 0)->thread, trace->file->header.pid);
    }
    assert_int_equal(seen, (UINT64_C(2) << count) - 2);
}

static void children_that_start_cuda_get_their_own_files(void **state)
{
    (void)state;
    assert_numbered_traces(RUN("fork_then_cuda 4"), 4);
    assert_numbered_traces(RUN("fork_then_cuda 4", "scenarios-static"), 4);
    assert_numbered_traces(RUN("spawn", "scenarios-static"), 2);
}

static void two_processes_never_share_a_file(void **state)
{
    (void)state;
    for (int round = 0; round < 20; round++)
        assert_numbered_traces(RUN("fork_then_cuda 12", .settings = {"MEMTRACE_OUTPUT=a.mtrace"}),
                               12);
    assert_numbered_traces(RUN("spawn", .settings = {"MEMTRACE_OUTPUT=a.mtrace"}), 2);
}

static void exec_does_not_overwrite_the_trace_of_the_same_pid(void **state)
{
    (void)state;
    assert_numbered_traces(RUN("replace_self"), 2);
    assert_numbered_traces(RUN("replace_self", .settings = {"MEMTRACE_OUTPUT=%p.mtrace"}), 2);
}

static void closing_all_descriptors_harms_neither_side(void **state)
{
    (void)state;
    static const char *const programs[] = {"scenarios-13", "scenarios-static"};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        const outcome *run = RUN("close_descriptors 100000", programs[i]);
        assert_undisturbed(run);
        assert_int_equal(copy_calls(only_trace(run)), 100021);
    }
}

static void the_trace_never_takes_the_place_of_a_standard_stream(void **state)
{
    (void)state;
    assert_int_equal(timed_copies(clean_trace(RUN("closed_standard_streams"))), 5);
}

static void the_trace_still_grows_after_a_change_of_folder(void **state)
{
    (void)state;
    assert_int_equal(copy_calls(clean_trace(RUN("change_folder 100000"))), 100001);
}

static void the_tracers_threads_take_none_of_the_programs_signals(void **state)
{
    (void)state;
    assert_int_equal(copy_calls(clean_trace(RUN("awaited_signal"))), 1);
}

static void finished_chunks_are_unmapped_and_a_child_inherits_none(void **state)
{
    (void)state;
    /* The header, a few open chunks, and what is unused of the last extent of 64. */
    const uint64_t most_chunks = 64 + 8;
    /* The harness does not load a hidden file, and this test needs only its header. */
    const outcome *run = RUN("mappings 600000", .settings = {"MEMTRACE_OUTPUT=.long.mtrace"});
    assert_undisturbed(run);
    mt_file_header header;
    assert_true(mt_trace_read_header(run_path(".long.mtrace"), &header, &(mt_error){""}));
    assert_true(header.chunk_count > most_chunks);
    assert_in_range(strtoull(run->output, NULL, 10) / MT_CHUNK_BYTES, 1, most_chunks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CAPTURE_TEST(a_process_without_cuda_writes_and_prints_nothing),
        CAPTURE_TEST(probes_do_not_find_a_cuda_that_is_not_there),
        CAPTURE_TEST(forked_children_leave_the_trace_and_cupti_alone),
        CAPTURE_TEST(a_child_forked_during_a_call_can_still_use_the_loader),
        CAPTURE_TEST(children_that_start_cuda_get_their_own_files),
        CAPTURE_TEST(two_processes_never_share_a_file),
        CAPTURE_TEST(exec_does_not_overwrite_the_trace_of_the_same_pid),
        CAPTURE_TEST(closing_all_descriptors_harms_neither_side),
        CAPTURE_TEST(the_trace_never_takes_the_place_of_a_standard_stream),
        CAPTURE_TEST(the_trace_still_grows_after_a_change_of_folder),
        CAPTURE_TEST(the_tracers_threads_take_none_of_the_programs_signals),
        CAPTURE_TEST(finished_chunks_are_unmapped_and_a_child_inherits_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
