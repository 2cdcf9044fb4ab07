/* The steady state: finding the step, what a fix saves in each, and what is a one-time cost. */
#include "report/analysis/busy.h"
#include "report/output/text/terminal.h"
#include "tests/unit/builder.h"

#include <sys/stat.h>

#define TRACE "t.mtrace"

enum {
    STEPS = 40
};

static void train(builder *b, int steps, bool pinned)
{
    for (int i = 0; i < steps; i++) {
        b->now_ns += MS;
        COPY(b, 10, 32 * MIB, .pinned = pinned);
        launch(b, 11, 4 * MS, 0);
        synchronise(b, 0);
    }
}

/* What one step of `train` takes. */
static double true_step_ns(bool pinned)
{
    builder b = begin_anew("step.mtrace");
    uint64_t start_ns = b.now_ns;
    train(&b, 1, pinned);
    end_program(&b);
    return (double)(b.now_ns - start_ns);
}

static json_t *analyse_program(builder *b)
{
    end_program(b);
    return analyse(TRACE);
}

static const json_t *finding_at(const json_t *result, int line)
{
    const json_t *findings = value_at(result, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        if (number_at(json_array_get(findings, i), "site/line") == line)
            return json_array_get(findings, i);
    }
    fail_msg("no finding is at line %d", line);
    return NULL;
}

/* The caller frees the text. Inlined, GCC takes it for a pointer to a local. */
static __attribute__((noinline)) char *render(const json_t *result)
{
    char *text = NULL;
    size_t length = 0;
    mt_terminal terminal = {.out = open_memstream(&text, &length), .top = MT_DEFAULT_TOP};
    mt_render_report(&terminal, result);
    fclose(terminal.out);
    return text;
}

static void the_step_and_its_saving_leave_the_warm_up_out(void **state)
{
    (void)state;
    builder b = begin_anew(TRACE);
    for (int i = 0; i < 2; i++, b.now_ns += 100 * MS) {
        COPY(&b, 10, 32 * MIB, .extra_ns = 50 * MS);
        launch(&b, 11, 4 * MS, 0);
        synchronise(&b, 0);
    }
    double from_ns = (double)(b.now_ns - BORN_NS);
    train(&b, STEPS, false);
    json_t *result = analyse_program(&b);
    double step_ns = true_step_ns(false);
    assert_near(number_at(result, "steady/steps"), STEPS - 1, 0);
    assert_near(number_at(result, "steady/step_ns"), step_ns, 0.001);
    assert_near(number_at(result, "steady/start_ns"), from_ns + step_ns / 2, 0.02);
    assert_near(number_at(result, "steady/end_ns") - number_at(result, "steady/start_ns"),
                step_ns * (STEPS - 1), 0.001);
    assert_near(number_at(result, "steady/gpu_busy") * step_ns, 4 * MS, 0.001);
    const json_t *finding = finding_at(result, 10);
    assert_near(number_at(finding, "saving_per_step_ns"), step_ns - true_step_ns(true), 0.01);
    assert_true(json_is_false(value_at(finding, "one_time")));
    /* Of the slow first copies, only what they took beyond a step's is a one-time cost. */
    assert_near(number_at(result, "one_time_costs/0/memory_ns"), 100 * MS, 0.01);
    char *text = render(result);
    assert_holds(text, "39 steps of 8.47 ms");
    assert_holds(text, "GPU 47% busy");
    assert_holds(text, "(2.78 ms a step)");
    free(text);
    json_decref(result);
}

static void what_lies_before_the_steps_is_a_one_time_cost(void **state)
{
    (void)state;
    builder b = begin_anew(TRACE);
    for (uint64_t i = 0; i < 50; i++, b.now_ns += (i % 3) * 5 * MS)
        COPY(&b, 1, 64 * MIB, .host_offset = 1024 * MIB);
    COPY(&b, 2, KIB, .load_ns = 80 * MS);
    train(&b, 2 * STEPS, false);
    json_t *result = analyse_program(&b);
    assert_true(json_is_true(value_at(finding_at(result, 1), "one_time")));
    assert_true(json_is_null(value_at(finding_at(result, 1), "saving_per_step_ns")));
    assert_near(number_at(result, "findings/0/site/line"), 1, 0);
    assert_int_equal(json_array_size(value_at(result, "one_time_costs")), 2);
    assert_near(number_at(result, "one_time_costs/0/memory_ns"),
                number_at(finding_at(result, 1), "cost_ns"), 0.01);
    assert_string_equal(text_at(result, "one_time_costs/1/label"), "app.py:2 main");
    assert_near(number_at(result, "one_time_costs/1/loading_ns"), 80 * MS, 0);
    char *text = render(result);
    const char *apart = strstr(text, "One-time costs\n");
    assert_non_null(apart);
    assert_holds(apart, "\n1. pageable");
    assert_holds(apart, "80 ms loading code");
    assert_holds(text, "\n2. pageable");
    assert_null(strstr(apart, "\n2. pageable"));
    free(text);
    json_decref(result);
}

static void a_finding_that_is_mostly_outside_has_no_saving_per_step(void **state)
{
    (void)state;
    builder b = begin_anew(TRACE);
    for (uint64_t i = 0; i < 3 * STEPS; i++, b.now_ns += (i % 3) * MS)
        COPY(&b, 10, 4 * MIB);
    train(&b, STEPS, false);
    json_t *result = analyse_program(&b);
    assert_near(number_at(result, "steady/step_ns"), true_step_ns(false), 0.001);
    assert_true(json_is_null(value_at(finding_at(result, 10), "saving_per_step_ns")));
    assert_true(json_is_false(value_at(finding_at(result, 10), "one_time")));
    json_decref(result);
}

static void neither_an_inner_loop_nor_a_rare_call_is_the_step(void **state)
{
    (void)state;
    builder b = begin_anew(TRACE);
    for (int i = 0; i < 100; i++) {
        for (int j = 0; j < 50; j++)
            COPY(&b, 1, KIB);
        train(&b, 1, true);
        if (i % 10 == 0)
            COPY(&b, 2, 4, .down = true);
    }
    json_t *result = analyse_program(&b);
    assert_near(number_at(result, "steady/steps"), 99, 0);
    json_decref(result);
}

static void a_host_that_runs_ahead_has_the_gpus_step(void **state)
{
    (void)state;
    builder b = begin_anew(TRACE);
    for (int i = 0; i < STEPS; i++) {
        COPY(&b, 1, KIB, .pinned = true, .async = true);
        launch(&b, 2, 5 * MS, 0);
    }
    synchronise(&b, 0);
    json_t *result = analyse_program(&b);
    assert_near(number_at(result, "steady/step_ns"), 5 * MS, 0.01);
    assert_near(1000 * number_at(result, "steady/gpu_busy"), 1000, 0.01);
    assert_near(number_at(result, "steady/site/line"), 1, 0);
    json_decref(result);
}

static void a_removed_wait_saves_no_more_than_the_gpu_idled(void **state)
{
    (void)state;
    builder b = begin_anew(TRACE);
    for (int i = 0; i < STEPS; i++, b.now_ns += 2 * MS) {
        launch(&b, 1, 10 * MS, 0);
        COPY(&b, 2, 4, .down = true);
    }
    json_t *result = analyse_program(&b);
    assert_near(number_at(finding_at(result, 2), "saving_per_step_ns"), 2 * MS, 0.02);
    json_decref(result);
}

static void a_short_pause_does_not_end_the_stretch(void **state)
{
    (void)state;
    builder b = begin_anew(TRACE);
    train(&b, STEPS, false);
    b.now_ns += 40 * MS;
    train(&b, STEPS, false);
    json_t *result = analyse_program(&b);
    assert_near(number_at(result, "steady/steps"), 2 * STEPS - 1, 0);
    json_decref(result);

    const char *reference = save_reference(model_reference());
    result = analyse_with(
        TRACE, (mt_walk_options){.filter.from_ns = 500 * MS, .reference_path = reference}, NULL);
    assert_true(number_at(result, "steady/start_ns") >= 500 * MS);
    assert_near(number_at(finding_at(result, 10), "saving_per_step_ns"),
                true_step_ns(false) - true_step_ns(true), 0.01);
    json_decref(result);
}

static void expect_no_step(builder *b)
{
    json_t *result = analyse_program(b);
    assert_true(json_is_null(value_at(result, "steady")));
    assert_true(json_is_null(value_at(finding_at(result, 10), "saving_per_step_ns")));
    assert_true(json_is_false(value_at(finding_at(result, 10), "one_time")));
    assert_int_equal(json_array_size(value_at(result, "one_time_costs")), 0);
    json_decref(result);
}

static void a_doubtful_step_is_not_given(void **state)
{
    (void)state;
    builder b = begin_anew(TRACE);
    train(&b, 4, false);
    expect_no_step(&b);

    /* No even pace. */
    b = begin_anew(TRACE);
    for (uint64_t i = 0; i < STEPS; i++, b.now_ns += (i * i % 7) * (i % 2) * 20 * MS)
        train(&b, 1, false);
    expect_no_step(&b);

    /* The same loop at two paces. */
    b = begin_anew(TRACE);
    for (int i = 0; i < 12; i++, b.now_ns += 20 * MS)
        train(&b, 1, false);
    train(&b, 2 * STEPS, false);
    expect_no_step(&b);

    /* Only the set-up is even. */
    b = begin_anew(TRACE);
    for (int i = 0; i < STEPS; i++, b.now_ns += MS)
        COPY(&b, 1, MIB, .pinned = true);
    for (uint64_t i = 0; i < 8; i++, b.now_ns += (i % 2) * 40 * MS)
        train(&b, 1, false);
    expect_no_step(&b);
}

static void light_mode_has_the_saving_but_no_busy_share(void **state)
{
    (void)state;
    builder b = begin_anew(TRACE);
    for (int i = 0; i < 5; i++) {
        train(&b, 10, false);
        set_coverage(&b, MT_SEES_WRAPPERS | MT_SEES_CALLBACKS, MT_COVERAGE_SAMPLING, "");
        train(&b, 30, false);
        set_coverage(&b, SEES_ALL, MT_COVERAGE_SAMPLING, "");
    }
    json_t *result = analyse_program(&b);
    assert_near(number_at(result, "steady/step_ns"), true_step_ns(false), 0.001);
    assert_true(json_is_null(value_at(result, "steady/gpu_busy")));
    assert_near(number_at(finding_at(result, 10), "saving_per_step_ns"),
                true_step_ns(false) - true_step_ns(true), 0.05);
    json_decref(result);
}

static void write_rank(const char *path, uint64_t pause_ns)
{
    builder b = begin_program(path);
    for (int i = 0; i < STEPS; i++, b.now_ns += pause_ns)
        train(&b, 1, false);
    end_program(&b);
}

static void processes_have_a_step_only_if_they_agree(void **state)
{
    (void)state;
    assert_int_equal(mkdir("run", 0700), 0);
    write_rank("run/a.mtrace", 0);
    write_rank("run/b.mtrace", MS);
    json_t *result = analyse("run");
    assert_near(number_at(result, "steady/step_ns"), true_step_ns(false) + MS, 0.001);
    assert_near(number_at(finding_at(result, 10), "saving_per_step_ns"),
                true_step_ns(false) - true_step_ns(true), 0.01);
    json_decref(result);

    write_rank("run/c.mtrace", 20 * MS);
    result = analyse("run");
    assert_true(json_is_null(value_at(result, "steady")));
    assert_true(json_is_null(value_at(finding_at(result, 10), "saving_per_step_ns")));
    json_decref(result);
}

static void busy_time_stays_right_in_bounded_memory(void **state)
{
    (void)state;
    mt_busy busy = {0};
    /* A fifth of each second, but for a pause of 100 s, and with an overlap that counts once. */
    const uint64_t second_ns = 1000 * MS;
    for (uint64_t at_ns = second_ns; at_ns < 300 * second_ns; at_ns += 500 * US) {
        at_ns += at_ns == 100 * second_ns ? 100 * second_ns : 0;
        mt_busy_add(&busy, at_ns, at_ns + 100 * US);
        mt_busy_add(&busy, at_ns + 10 * US, at_ns + 20 * US);
    }
    assert_true(busy.points.count < 20000);
    assert_near(mt_busy_between_ns(&busy, 10 * second_ns, 20 * second_ns), 2 * second_ns, 0.001);
    assert_near(mt_busy_between_ns(&busy, 150 * second_ns, 210 * second_ns), 2 * second_ns, 0.001);
    free(busy.points.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(the_step_and_its_saving_leave_the_warm_up_out),
        IN_SCRATCH(what_lies_before_the_steps_is_a_one_time_cost),
        IN_SCRATCH(a_finding_that_is_mostly_outside_has_no_saving_per_step),
        IN_SCRATCH(neither_an_inner_loop_nor_a_rare_call_is_the_step),
        IN_SCRATCH(a_host_that_runs_ahead_has_the_gpus_step),
        IN_SCRATCH(a_removed_wait_saves_no_more_than_the_gpu_idled),
        IN_SCRATCH(a_short_pause_does_not_end_the_stretch),
        IN_SCRATCH(a_doubtful_step_is_not_given),
        IN_SCRATCH(light_mode_has_the_saving_but_no_busy_share),
        IN_SCRATCH(processes_have_a_step_only_if_they_agree),
        cmocka_unit_test(busy_time_stays_right_in_bounded_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
