/* What the report makes of samples of the Python line. */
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
        IN_SCRATCH(a_host_gap_names_the_lines_that_kept_the_gpu_idle),
        IN_SCRATCH(lines_never_get_more_than_the_host_share),
        IN_SCRATCH(a_python_trace_without_samples_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
