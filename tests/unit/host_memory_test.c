/* The rules on what the CPU does around a copy: cold-pages and host-staging. */
#include "report/policy.h"
#include "tests/unit/frameworks.h"
#include "tests/unit/pairs.h"

static void fresh_buffers(builder *b, bool fixed)
{
    for (int i = 0; i < ROUNDS; i++) {
        bool cold = !fixed || i == 0;
        b->now_ns += cold && i ? unmap_ns(8 * MIB) : 0;
        COPY(b, LINE, 8 * MIB, .down = true, .faults = cold ? 2048 : 0,
             .extra_ns = cold ? 3 * MS : 0);
    }
}
PAIR_TEST(fresh_buffers, "cold-pages", 0.01, "204,800 page faults")

static void test_a_line_of_cold_copies_is_not_also_called_pageable(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    fresh_buffers(&b, false);
    json_t *result = report_on(&b);
    assert_int_equal(json_array_size(value_at(result, "findings")), 1);
    assert_true(json_is_false(value_at(result, "findings/0/one_time")));
    check_fix(result, "reuse-buffer", false);
}

/* With huge pages the download takes the reference's time for them. */
static void one_large_result(builder *b, bool fixed)
{
    COPY(b, LINE, 256 * MIB, .down = true, .faults = fixed ? 0 : 65536,
         .extra_ns = fixed ? link_ns(MT_KIND_PAGEABLE, 256 * MIB) : 100 * MS);
}

static void test_a_first_touch_is_a_one_time_finding(void **state)
{
    (void)state;
    json_t *result = check_pair(one_large_result, "cold-pages", 0.01);
    assert_true(json_is_true(value_at(result, "findings/0/one_time")));
    assert_holds(text_at(result, "findings/0/evidence"), "fresh memory");
    assert_string_equal(text_at(result, "findings/0/fixes/1/id"), "huge-heap");
    assert_true(json_is_false(value_at(result, "findings/0/fixes/1/needs_source")));
    check_fix(result, "ask-for-huge-pages", false);
}

/* One reused buffer would overwrite the earlier results, so the fix has to copy each one out. */
static void kept_results(builder *b, bool fixed)
{
    route_line(b, LINE, VIA_TORCH);
    b->now_ns += fixed ? register_ns(8 * MIB) : 0;
    for (uint64_t i = 0; i < ROUNDS; i++) {
        PAIRED_COPY(b, LINE, 8 * MIB, .down = true, .pinned = fixed, .faults = fixed ? 0 : 2048,
                    .extra_ns = fixed ? 0 : 3 * MS, .host_offset = fixed ? 0 : i * 16 * MIB);
        b->now_ns += fixed ? 3 * host_copy_ns(8 * MIB) / 2 : 0;
    }
}
FIX_TEST(kept_results, "cold-pages", 0.01, "copy-out", false)

/* Each step computes for 3 ms on another line. The slow form then repacks for 2 ms. */
static void strided_tensor(builder *b, bool fixed)
{
    route_line(b, LINE, fixed ? VIA_TORCH : VIA_TORCH_TEMPORARY);
    for (int i = 0; i < ROUNDS; i++) {
        work_sampled(b, 5, 3);
        work_sampled(b, LINE, fixed ? 0 : 2);
        PAIRED_COPY(b, LINE, 8 * MIB);
        launch(b, 11, 10 * US, 0);
    }
}

static void test_repacking_is_charged_to_its_line_and_pinning_is_not_advised(void **state)
{
    (void)state;
    json_t *result = check_pair(strided_tensor, "host-staging", 0.01);
    assert_null(row_of_rule(result, "findings", "pageable"));
    assert_near(number_at(result, "totals/host_cost_ns"), 2 * MS * ROUNDS, 0.01);
    check_fix(result, "skip-staging", true);
}

static void test_without_samples_staging_is_no_more_than_such_work_can_take(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    route_line(&b, LINE, VIA_CUPY_ASARRAY);
    for (int i = 0; i < ROUNDS; i++) {
        b.now_ns += 20 * MS;
        PAIRED_COPY(&b, LINE, 8 * MIB, .pinned = true);
    }
    json_t *result = report_on(&b);
    assert_string_equal(text_at(result, "findings/0/rule"), "host-staging");
    assert_holds(text_at(result, "findings/0/evidence"), "up to");
    assert_near(number_at(result, "findings/0/saving_ns"),
                ROUNDS * MT_MAX_STAGING_FACTOR * host_copy_ns(8 * MIB), 0.01);
    check_fix(result, "skip-staging", true);
}

static void test_a_pause_that_samples_place_elsewhere_is_no_staging(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    route_line(&b, LINE, VIA_TORCH_TEMPORARY);
    for (int i = 0; i < ROUNDS; i++) {
        work_sampled(&b, 5, 3);
        PAIRED_COPY(&b, LINE, 8 * MIB);
    }
    check_silent(report_on(&b), "host-staging");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_fresh_buffers),
        IN_SCRATCH(test_a_line_of_cold_copies_is_not_also_called_pageable),
        IN_SCRATCH(test_a_first_touch_is_a_one_time_finding),
        IN_SCRATCH(test_kept_results),
        IN_SCRATCH(test_repacking_is_charged_to_its_line_and_pinning_is_not_advised),
        IN_SCRATCH(test_without_samples_staging_is_no_more_than_such_work_can_take),
        IN_SCRATCH(test_a_pause_that_samples_place_elsewhere_is_no_staging),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
