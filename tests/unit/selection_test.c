/* Which findings a report gives, and which of them stand as one. */
#include "tests/unit/frameworks.h"
#include "tests/unit/uploads.h"

/* Each site needs two variants, and takes just over the share below which it would be merged. */
static void test_more_findings_than_one_pass_can_price_each_get_their_saving(void **state)
{
    (void)state;
    enum {
        SITES = 40
    };
    builder b = begin_program(TRACE);
    for (int line = 1; line <= SITES; line++)
        upload_loop(&b, line, ROUNDS + line);
    json_t *result = finish(&b);
    const json_t *findings = value_at(result, "findings");
    assert_int_equal(json_array_size(findings), SITES);
    for (int i = 0; i < SITES; i++)
        assert_near(number_at(json_array_get(findings, i), "saving_ns"),
                    upload_saving_ns(ROUNDS + SITES - i), 0.001);
    json_decref(result);
}

static void test_many_small_savings_add_up_to_a_finding(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (int line = 1; line <= 50; line++) {
        upload_loop(&b, line, line == 7 ? 6 : 5);
        b.now_ns += 50 * MS;
    }
    json_t *result = finish(&b);
    assert_int_equal(json_array_size(value_at(result, "findings")), 1);
    assert_near(number_at(result, "findings/0/site/line"), 7, 0);
    assert_near(number_at(result, "totals/saving_ns"),
                49 * upload_saving_ns(5) + upload_saving_ns(6) + 49.0 * FIRST_PINNING_NS, 0.001);
    assert_holds(text_at(result, "findings/0/evidence"), "50 lines");
    json_decref(result);
}

static void test_without_a_reference_findings_rank_by_cost(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    upload_loop(&b, 1, 10);
    upload_loop(&b, 2, 30);
    end_program(&b);
    json_t *result = analyse_with(TRACE, (mt_walk_options){0}, NULL);
    assert_near(number_at(result, "findings/0/site/line"), 2, 0);
    assert_true(json_is_null(value_at(result, "findings/0/saving_ns")));
    assert_true(json_is_null(value_at(result, "totals/saving_ns")));
    assert_holds(text_at(result, "notes/0"), "memtrace calibrate");
    json_decref(result);
}

static void test_tiny_findings_with_one_fix_are_one_beside_a_large_one(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    upload_loop(&b, 1, 10 * ROUNDS);
    for (int line = 2; line <= 6; line++)
        upload_loop(&b, line, 15);
    json_t *result = finish(&b);
    assert_int_equal(json_array_size(value_at(result, "findings")), 2);
    assert_near(number_at(result, "findings/0/saving_ns"), upload_saving_ns(10 * ROUNDS), 0.001);
    assert_near(number_at(result, "findings/1/saving_ns"),
                5 * upload_saving_ns(15) + 4.0 * FIRST_PINNING_NS, 0.001);
    assert_near(number_at(result, "findings/1/count"), 5 * 15, 0);
    assert_int_equal(json_array_size(value_at(result, "findings/1/other_sites")), 4);
    json_decref(result);
}

/* Two lines wait for each kernel, and the host works before and after the second. Line 1 uploads if
 * `uploads` is set; all else are reads. */
static json_t *report_on_two_waits(bool uploads, uint64_t between_ns)
{
    builder b = begin_program(TRACE);
    route_line(&b, 1, VIA_TORCH);
    route_line(&b, 2, VIA_TORCH);
    for (int i = 0; i < ROUNDS; i++) {
        launch(&b, 5, MS, 0);
        PAIRED_COPY(&b, 1, 64, .down = !uploads);
        b.now_ns += between_ns;
        launch(&b, 6, US, 0);
        PAIRED_COPY(&b, 2, 4, .down = true, .host_offset = MIB, .device_offset = MIB);
        b.now_ns += 600 * US;
    }
    synchronise(&b, 0);
    return finish(&b);
}

static void test_lines_that_only_gain_together_are_one_finding(void **state)
{
    (void)state;
    json_t *result = report_on_two_waits(false, 0);
    assert_int_equal(json_array_size(value_at(result, "findings")), 1);
    assert_holds(text_at(result, "findings/0/evidence"), "unless you also fix app.py:2");
    assert_near(number_at(result, "findings/0/count"), 2 * ROUNDS, 0);
    /* All of the host's work but the last step's then runs beside the kernels. */
    assert_near(number_at(result, "findings/0/saving_ns"), 600 * US * (ROUNDS - 1), 0.08);
    json_decref(result);
}

static void test_a_firm_finding_outlives_a_joint_bound_that_it_is_part_of(void **state)
{
    (void)state;
    json_t *result = report_on_two_waits(true, 200 * US);
    assert_int_equal(json_array_size(value_at(result, "findings")), 2);
    assert_true(json_is_true(value_at(result, "findings/0/bound")));
    assert_near(number_at(result, "findings/0/saving_ns"), 800 * US * (ROUNDS - 1), 0.08);
    assert_true(json_is_false(value_at(result, "findings/1/bound")));
    assert_near(number_at(result, "findings/1/site/line"), 1, 0);
    assert_near(number_at(result, "findings/1/saving_ns"), 200 * US * (ROUNDS - 1), 0.08);
    assert_near(number_at(result, "totals/saving_ns"), number_at(result, "findings/1/saving_ns"),
                0);
    assert_near(number_at(result, "totals/saving_ns") + number_at(result, "totals/bound_ns"),
                number_at(result, "findings/0/saving_ns"), 0.001);
    json_decref(result);
}

static void test_a_fix_is_dropped_if_a_larger_one_at_its_line_saves_the_same_time(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (int i = 0; i < ROUNDS; i++)
        COPY(&b, 1, BYTES, .hash = 77);
    json_t *result = finish(&b);
    assert_int_equal(json_array_size(value_at(result, "findings")), 1);
    assert_string_equal(text_at(result, "findings/0/rule"), "duplicate");
    assert_holds(text_at(row_of_rule(result, "checked", "pageable"), "text"), "another finding");
    json_decref(result);
}

static void test_a_larger_bound_leaves_a_firm_fix_its_own_saving(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (int i = 0; i < ROUNDS; i++) {
        launch(&b, 5, US, 0);
        COPY(&b, 1, BYTES, .down = true, .hash = 77);
    }
    json_t *result = finish(&b);
    assert_string_equal(text_at(result, "findings/0/rule"), "duplicate");
    assert_near(number_at(result, "findings/1/saving_ns"), upload_saving_ns(ROUNDS), 0.01);
    assert_near(number_at(result, "totals/saving_ns"), upload_saving_ns(ROUNDS), 0.01);
    json_decref(result);
}

static void test_one_processs_bound_is_not_added_to_anothers_firm_saving(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < 2; i++) {
        builder b = begin_later_program(i ? "1.mtrace" : "0.mtrace", i * 1000 * MS);
        if (i)
            set_coverage(&b, MT_SEES_WRAPPERS, MT_COVERAGE_FAILURE, "CUPTI is missing");
        upload_loop(&b, 1, i ? ROUNDS / 2 : ROUNDS);
        end_program(&b);
    }
    json_t *result = analyse(".");
    assert_near(number_at(result, "findings/0/processes"), 2, 0);
    assert_true(json_is_false(value_at(result, "findings/0/bound")));
    assert_near(number_at(result, "findings/0/saving_ns"), upload_saving_ns(ROUNDS), 0.001);
    json_decref(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_more_findings_than_one_pass_can_price_each_get_their_saving),
        IN_SCRATCH(test_many_small_savings_add_up_to_a_finding),
        IN_SCRATCH(test_without_a_reference_findings_rank_by_cost),
        IN_SCRATCH(test_tiny_findings_with_one_fix_are_one_beside_a_large_one),
        IN_SCRATCH(test_lines_that_only_gain_together_are_one_finding),
        IN_SCRATCH(test_a_firm_finding_outlives_a_joint_bound_that_it_is_part_of),
        IN_SCRATCH(test_a_fix_is_dropped_if_a_larger_one_at_its_line_saves_the_same_time),
        IN_SCRATCH(test_a_larger_bound_leaves_a_firm_fix_its_own_saving),
        IN_SCRATCH(test_one_processs_bound_is_not_added_to_anothers_firm_saving),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
