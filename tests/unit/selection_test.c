/* Which findings a report gives, and which of them stand as one. */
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
                49 * upload_saving_ns(5) + upload_saving_ns(6), 0.001);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_more_findings_than_one_pass_can_price_each_get_their_saving),
        IN_SCRATCH(test_many_small_savings_add_up_to_a_finding),
        IN_SCRATCH(test_without_a_reference_findings_rank_by_cost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
