/* When the reference kernels measure a point again, and what they make of the attempts. */
#include "kernels/reference/point.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

static const double steady[] = {101, 100, 99, 100, 102};
static const double disturbed[] = {100, 150, 120, 101, 180};
static const double slow[] = {200, 201, 199, 200, 202};

static void attempt(mt_point *point, const double samples_ns[5])
{
    mt_point_add_attempt(point, samples_ns, 5);
}

static void a_steady_point_is_measured_once(void **state)
{
    (void)state;
    mt_point point = {.bytes = 4};
    attempt(&point, steady);
    assert_int_equal(point.median_ns, 100);
    assert_int_equal(point.spread_ns, 1);
    assert_false(mt_point_is_in_doubt(&point, 0, true));
}

static void a_steady_attempt_replaces_a_wide_one(void **state)
{
    (void)state;
    mt_point point = {.bytes = 4};
    attempt(&point, disturbed);
    assert_true(mt_point_is_in_doubt(&point, 0, false));
    attempt(&point, steady);
    assert_int_equal(point.median_ns, 100);
    assert_false(mt_point_is_in_doubt(&point, 0, false));
}

static void a_slow_spell_does_not_pass_for_steady(void **state)
{
    (void)state;
    mt_point point = {.bytes = 4};
    attempt(&point, disturbed);
    attempt(&point, slow);
    assert_true(mt_point_is_in_doubt(&point, 0, false));
}

static void a_point_that_never_settles_keeps_its_spread(void **state)
{
    (void)state;
    mt_point point = {.bytes = 4};
    do
        attempt(&point, disturbed);
    while (mt_point_is_in_doubt(&point, 0, false));
    assert_int_equal(point.attempts, MT_MAX_ATTEMPTS);
    assert_int_equal(point.median_ns, 120);
    assert_int_equal(point.spread_ns, 49);
}

static void a_dip_in_the_links_rate_is_measured_again(void **state)
{
    (void)state;
    /* 55 bytes a nanosecond, then 46. */
    mt_point curve[] = {{.bytes = 5500}, {.bytes = 9200}};
    attempt(&curve[0], steady);
    attempt(&curve[1], slow);
    assert_false(mt_point_is_in_doubt(curve, 1, false));
    assert_true(mt_point_is_in_doubt(curve, 1, true));
    attempt(&curve[1], (const double[]){167, 168, 167, 166, 167});
    assert_int_equal(curve[1].median_ns, 167);
    assert_false(mt_point_is_in_doubt(curve, 1, true));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_point_is_measured_once),
        cmocka_unit_test(a_steady_attempt_replaces_a_wide_one),
        cmocka_unit_test(a_slow_spell_does_not_pass_for_steady),
        cmocka_unit_test(a_point_that_never_settles_keeps_its_spread),
        cmocka_unit_test(a_dip_in_the_links_rate_is_measured_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
