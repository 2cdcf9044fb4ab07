/* Python lines and NVTX ranges reach the trace. tests/labels tests the readers themselves. */
#include "tests/capture/checks.h"

#include <stdlib.h>

static void assert_ranges(const recording *trace, const char *first, const char *second)
{
    const char *expected[] = {first, second, ""};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_string_equal(mt_trace_string(trace->file, nth_call(trace, MT_CALL_COPY, i)->range),
                            expected[i]);
}

static void calls_carry_their_innermost_range(void **state)
{
    (void)state;
    assert_ranges(clean_trace(RUN("ranges")), "load", "epoch");
    assert_ranges(clean_trace(RUN("ranges", .program = "scenarios-static")), "load", "epoch");
}

static void another_tool_keeps_the_ranges(void **state)
{
    (void)state;
    const outcome *run = RUN("ranges", .settings = {"NVTX_INJECTION64_PATH=libother.so"});
    assert_ranges(clean_trace(run), "", "");
}

static void ranges_alone_leave_no_trace(void **state)
{
    (void)state;
    const outcome *run = RUN("ranges_without_cuda");
    assert_undisturbed(run);
    assert_int_equal(run->recording_count, 0);
    assert_string_equal(run->errors, "");
}

static void copies_carry_their_python_lines(void **state)
{
    (void)state;
    if (!*PYTHON)
        skip();
    const outcome *run =
        RUN(SCRIPT " " PLUGIN_DIR "/jaxlib/libframework_plugin.so", .program = PYTHON);
    assert_status(run, 0);
    const recording *trace = only_trace(run);
    char *lines = run->output;
    for (size_t i = 0; i < 3; i++) {
        mt_stack stack = mt_trace_stack(trace->file, nth_call(trace, MT_CALL_COPY, i)->stack);
        bool borrowed = i == 2;
        assert_int_equal(stack.python_count, 2 + borrowed);
        if (borrowed)
            assert_string_equal(mt_trace_string(trace->file, stack.python[1]), MT_BORROWED_FRAMES);
        const uint64_t *frame = stack.python + (borrowed ? 3 : 0);
        assert_string_equal(mt_trace_string(trace->file, frame[0]), SCRIPT);
        assert_string_equal(mt_trace_string(trace->file, frame[1]), "step");
        assert_int_equal(frame[2], strtoul(lines, &lines, 10));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CAPTURE_TEST(calls_carry_their_innermost_range),
        CAPTURE_TEST(another_tool_keeps_the_ranges),
        CAPTURE_TEST(ranges_alone_leave_no_trace),
        CAPTURE_TEST(copies_carry_their_python_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
