/* Samples of the Python line between CUDA calls. */
#include "tests/capture/checks.h"

#define PAUSES(scenario) SCRIPT " " PLUGIN_DIR "/jaxlib/libframework_plugin.so " scenario

static void needs_python(void **state)
{
    (void)state;
    if (!*PYTHON)
        skip();
}

static bool is_in(const recording *trace, const mt_sample *sample, size_t depth,
                  const char *function)
{
    mt_stack stack = mt_trace_stack(trace->file, sample->stack);
    return depth < stack.python_count &&
           strcmp(mt_trace_string(trace->file, stack.python[3 * depth]), SCRIPT) == 0 &&
           strcmp(mt_trace_string(trace->file, stack.python[3 * depth + 1]), function) == 0;
}

static size_t samples_of_the_wait(const recording *trace)
{
    return COUNT(trace, SAMPLE, sample,
                 is_in(trace, it, 0, "wait_for_test") && is_in(trace, it, 1, "waits"));
}

static bool has_sampled_the_wait(const outcome *run)
{
    reload_recordings();
    return run->recording_count && samples_of_the_wait(run->recordings) >= 5;
}

static bool has_slowed_down(const outcome *run)
{
    reload_recordings();
    const recording *trace = run->recordings;
    /* At the usual rate, the samples so far would stand for a millisecond each. */
    uint64_t total_ns = 0;
    EACH (trace, SAMPLE, sample)
        total_ns += it->period_ns;
    return total_ns > 3000000 * COUNT(trace, SAMPLE, sample, true);
}

static const recording *finished_trace(const outcome *run)
{
    assert_status(run, 0);
    assert_warnings(run, 0);
    const recording *trace = only_trace(run);
    assert_int_equal(trace->file->header.lost_records, 0);
    assert_true(trace->file->header.end_ns);
    return trace;
}

static void a_pause_is_sampled_ever_more_rarely(void **state)
{
    needs_python(state);
    start_program((launch){PAUSES("waits"), .program = PYTHON});
    wait_until(has_sampled_the_wait);
    wait_until(has_slowed_down);
    resume_program();
    const recording *trace = finished_trace(finish_program());
    assert_string_equal(mt_trace_fact(trace->file, MT_PROCESS, MT_FACT_SAMPLES), "1000000");
    const mt_call *before = nth_call(trace, MT_CALL_COPY, 0);
    const mt_call *after = nth_call(trace, MT_CALL_COPY, 1);
    EACH (trace, SAMPLE, sample) {
        assert_int_equal(it->thread, before->thread);
        if (is_in(trace, it, 0, "wait_for_test"))
            assert_in_range(it->start_ns, MT_END_NS(before), after->start_ns);
    }
}

static void assert_not_sampled(const recording *trace)
{
    assert_null(mt_trace_fact(trace->file, MT_PROCESS, MT_FACT_SAMPLES));
    assert_int_equal(COUNT(trace, SAMPLE, sample, true), 0);
}

static void a_program_without_python_is_not_sampled(void **state)
{
    (void)state;
    assert_not_sampled(clean_trace(RUN("look_alike_stacks 5000")));
}

static void a_setting_turns_samples_off(void **state)
{
    needs_python(state);
    assert_not_sampled(finished_trace(RUN(PAUSES("churn"), PYTHON, {"MEMTRACE_SAMPLES=0"})));
}

static void nothing_is_sampled_while_recording_is_on_hold(void **state)
{
    needs_python(state);
    const recording *trace =
        finished_trace(RUN(PAUSES("churn"), PYTHON, {"MEMTRACE_PROFILER_API=1"}));
    assert_int_equal(COUNT(trace, SAMPLE, sample, true), 0);
}

static void forks_freed_code_and_exits_are_survived(void **state)
{
    needs_python(state);
    finished_trace(RUN(PAUSES("forks"), PYTHON));
    finished_trace(RUN(PAUSES("exits_from_c"), PYTHON));
}

static void stacks_of_samples_cannot_fill_a_small_trace(void **state)
{
    needs_python(state);
    const recording *trace =
        finished_trace(RUN(PAUSES("churn"), PYTHON, {"MEMTRACE_MAX_SIZE=512K"}));
    size_t frames = 0;
    for (size_t id = 1; id <= trace->file->definitions[MT_DEFINE_STACK].count; id++)
        frames += mt_trace_stack(trace->file, id).python_count;
    assert_in_range(frames, 1, (512 << 10) / 128 + 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CAPTURE_TEST(a_pause_is_sampled_ever_more_rarely),
        CAPTURE_TEST(a_program_without_python_is_not_sampled),
        CAPTURE_TEST(a_setting_turns_samples_off),
        CAPTURE_TEST(nothing_is_sampled_while_recording_is_on_hold),
        CAPTURE_TEST(forks_freed_code_and_exits_are_survived),
        CAPTURE_TEST(stacks_of_samples_cannot_fill_a_small_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
