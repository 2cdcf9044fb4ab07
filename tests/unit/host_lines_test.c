/* What the report makes of samples of the Python line. */
#include "report/load/join.h"
#include "report/output/text/terminal.h"
#include "tests/unit/builder.h"

#define TRACE "t.mtrace"

static void add_sample(builder *b, uint64_t stack, uint64_t period_ns)
{
    add_event(b, (mt_event){MT_EVENT_SAMPLE, .sample = {.start_ns = b->now_ns,
                                                        .period_ns = period_ns,
                                                        .stack = stack,
                                                        .thread = b->thread}});
}

/* Reads the trace without the sorts in `skips`, and compares each copy's `own_line_ns`. */
static void expect_own_times(uint32_t skips, const uint64_t *expected_ns, size_t count)
{
    mt_error error;
    mt_process process = {.trace = open_trace(TRACE), .sites = mt_sites_new(NULL, 0)};
    mt_join *join = mt_join_open(&process, skips, NULL, &error);
    size_t copies = 0;
    for (const mt_step *step = NULL; (step = mt_join_next(join));) {
        assert_false(skips >> step->sort & 1);
        if (mt_step_is_call(step, MT_CALL_COPY) && copies++ < count)
            assert_int_equal(step->own_line_ns, expected_ns[copies - 1]);
    }
    assert_int_equal(copies, count);
    assert_true(mt_join_close(join, &error));
    mt_process_release(&process);
    mt_sites_free(process.sites);
    mt_trace_close(process.trace);
}

static void a_call_gets_the_time_at_its_own_line_since_the_previous_call(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    work_sampled(&b, 1, 3);
    work_sampled(&b, 2, 5);
    COPY(&b, 2, MIB);
    COPY(&b, 2, MIB);
    /* Another call comes between. */
    work_sampled(&b, 2, 4);
    launch(&b, 3, US, 0);
    COPY(&b, 2, MIB);
    /* Another thread's call neither takes the time nor ends the pause. */
    work_sampled(&b, 2, 2);
    b.thread = 2;
    COPY(&b, 2, MIB);
    b.thread = 1;
    COPY(&b, 2, MIB);
    /* The sample stands for more than the whole pause. */
    b.now_ns += 300 * US;
    add_sample(&b, stack_of_line(&b, 2), MS);
    b.now_ns += 100 * US;
    COPY(&b, 2, MIB);
    end_program(&b);
    const uint64_t expected_ns[] = {5 * MS, 0, 0, 0, 2 * MS, 400 * US};
    expect_own_times(0, expected_ns, MT_COUNT_OF(expected_ns));
    expect_own_times(~MT_CLASS(COPY), expected_ns, MT_COUNT_OF(expected_ns));
}

static void expect_text(void (*render)(const mt_terminal *, const json_t *), const json_t *result,
                        const char *part)
{
    char *text = NULL;
    size_t length = 0;
    mt_terminal terminal = {.out = open_memstream(&text, &length), .top = MT_DEFAULT_TOP};
    render(&terminal, result);
    fclose(terminal.out);
    assert_holds(text, part);
    free(text);
}

static void a_host_gap_names_the_lines_that_kept_the_gpu_idle(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    COPY(&b, 1, MIB, .pinned = true);
    /* The kernel hides line 3, so that line is no cause of the gap. */
    launch(&b, 2, 30 * MS, 0);
    work_sampled(&b, 3, 30);
    work_sampled(&b, 4, 2);
    work_sampled(&b, 5, 8);
    COPY(&b, 1, MIB, .pinned = true);
    work_sampled(&b, 4, 3);
    COPY(&b, 1, MIB, .pinned = true);
    end_program(&b);
    json_t *result = analyse(TRACE);
    assert_int_equal(json_array_size(value_at(result, "gaps/host_lines")), 2);
    assert_string_equal(text_at(result, "gaps/host_lines/0/label"), "app.py:5 main");
    assert_near(number_at(result, "gaps/host_lines/0/host_ns"), 8 * MS, 0.001);
    assert_near(number_at(result, "gaps/host_lines/1/host_ns"), 5 * MS, 0.001);
    assert_near(number_at(result, "gaps/largest/0/host_line/site/line"), 5, 0);
    assert_near(number_at(result, "gaps/largest/1/host_line/site/line"), 4, 0);
    expect_text(mt_render_gaps, result, "61.5%   app.py:5 main\n");
    expect_text(mt_render_gaps, result, "3 ms at app.py:4 main\n");
    expect_text(mt_render_report, result, "went to app.py:5 main.");
    json_decref(result);

    mt_filter second_gap = {.from_ns = 42 * MS};
    result = analyse_with(TRACE, (mt_walk_options){.filter = second_gap}, NULL);
    assert_int_equal(json_array_size(value_at(result, "gaps/host_lines")), 1);
    assert_near(number_at(result, "gaps/host_lines/0/host_ns"), 3 * MS, 0);
    json_decref(result);
}

static void lines_never_get_more_than_the_host_share(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    work_sampled(&b, 1, 1);
    COPY(&b, 1, MIB, .pinned = true);
    b.now_ns += 300 * US;
    add_sample(&b, stack_of_line(&b, 2), 3 * MS);
    add_sample(&b, stack_of_line(&b, 3), MS);
    add_sample(&b, 0, MS);
    add_sample(&b, stack_of_line(&b, 4), UINT64_MAX);
    b.now_ns += 100 * US;
    COPY(&b, 1, MIB, .pinned = true);
    end_program(&b);
    json_t *result = analyse(TRACE);
    assert_int_equal(json_array_size(value_at(result, "gaps/host_lines")), 2);
    assert_near(number_at(result, "gaps/host_lines/0/host_ns"), 300 * US, 0);
    assert_near(number_at(result, "gaps/host_lines/1/host_ns"), 100 * US, 0);
    json_decref(result);
}

static void a_python_trace_without_samples_says_so(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    COPY(&b, 1, MIB, .pinned = true);
    b.now_ns += 10 * MS;
    COPY(&b, 1, MIB, .pinned = true);
    end_program(&b);
    json_t *result = analyse(TRACE);
    assert_true(json_is_null(value_at(result, "gaps/host_lines")));
    assert_true(json_is_null(value_at(result, "gaps/largest/0/host_line")));
    expect_text(mt_render_gaps, result, "no samples of the Python line");
    json_decref(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(a_call_gets_the_time_at_its_own_line_since_the_previous_call),
        IN_SCRATCH(a_host_gap_names_the_lines_that_kept_the_gpu_idle),
        IN_SCRATCH(lines_never_get_more_than_the_host_share),
        IN_SCRATCH(a_python_trace_without_samples_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
