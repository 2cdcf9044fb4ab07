/* The pageable rule: when pinning pays, and which way to pin suits the life of a buffer. */
#include "tests/unit/pairs.h"

static void reused_pageable(builder *b, bool fixed)
{
    b->now_ns += fixed ? register_ns(8 * MIB) : 0;
    for (int i = 0; i < ROUNDS; i++) {
        COPY(b, LINE, 8 * MIB, .pinned = fixed);
        b->now_ns += 300 * US;
    }
}
PAIR_TEST(reused_pageable, "pageable", 0.01, "One buffer, used 100 times")

/* Pinning also lets the thread's own work run beside the copy. */
static void async_pageable(builder *b, bool fixed)
{
    b->now_ns += fixed ? register_ns(8 * MIB) : 0;
    for (int i = 0; i < ROUNDS; i++) {
        COPY(b, LINE, 8 * MIB, .pinned = fixed, .async = true, .stream = STREAM_A);
        b->now_ns += 300 * US;
        synchronise(b, STREAM_A);
    }
}
PAIR_TEST(async_pageable, "pageable", 0.01, "made it block")

static void fresh_then_reused(builder *b, bool fixed)
{
    b->now_ns += fixed ? register_ns(8 * MIB) + 5 * MS : 0;
    for (int i = 0; i < 5; i++) {
        bool cold = !fixed && i == 0;
        COPY(b, LINE, 8 * MIB, .down = true, .pinned = fixed, .faults = cold ? 2048 : 0,
             .extra_ns = cold ? 5 * MS : 0);
    }
}
PAIR_TEST(fresh_then_reused, "pageable", 0.01, "used 5 times")

static void slow_first_copy(builder *b, bool fixed)
{
    b->now_ns += fixed ? register_ns(MIB) : 0;
    for (int i = 0; i < 10; i++)
        COPY(b, LINE, MIB, .pinned = fixed, .extra_ns = i ? 0 : 700 * US);
}
PAIR_TEST(slow_first_copy, "pageable", 0.01, "used 10 times")

static void test_pinning_loses_for_a_buffer_used_once(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    COPY(&b, LINE, 64 * MIB);
    end_program(&b);
    json_t *result = analyse("t.mtrace");
    assert_int_equal(json_array_size(value_at(result, "findings")), 0);
    assert_holds(text_at(row_of_rule(result, "checked", "pageable"), "text"),
                 "would gain 5.46 ms but cost 6.91 ms");
    assert_holds(text_at(result, "verdict"), "No fix was found for it. The most is at app.py:10");
    json_decref(result);
}

/* Neither line gains enough alone to pay for the pinning. */
static void test_sites_share_the_cost_of_pinning_one_buffer(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    COPY(&b, 1, 64 * MIB);
    COPY(&b, 2, 64 * MIB, .down = true);
    end_program(&b);
    json_t *result = analyse("t.mtrace");
    double gain_ns = (double)(STAGING_NS - LATENCY_NS + link_ns(MT_KIND_PAGEABLE, 64 * MIB) -
                              link_ns(MT_KIND_PINNED, 64 * MIB));
    assert_near(number_at(result, "totals/saving_ns"), 2 * gain_ns - register_ns(64 * MIB), 0.01);
    assert_int_equal(json_array_size(value_at(result, "findings")), 1);
    assert_near(number_at(result, "findings/0/other_sites/0/line"), 2, 0);
    assert_holds(text_at(result, "findings/0/evidence"), "One buffer, used 2 times");
    json_decref(result);
}

static void test_no_link_advice_where_memory_is_shared(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    mt_writer_fact(b.writer, 0, MT_FACT_SHARED_MEMORY, "1");
    reused_pageable(&b, false);
    end_program(&b);
    json_t *result = analyse("t.mtrace");
    assert_int_equal(json_array_size(value_at(result, "findings")), 0);
    json_decref(result);
}

static void test_pinning_does_not_save_the_first_touch_of_a_result(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    COPY(&b, LINE, 64 * MIB, .down = true, .faults = 16384, .extra_ns = 30 * MS);
    end_program(&b);
    json_t *result = analyse("t.mtrace");
    assert_null(row_of_rule(result, "findings", "pageable"));
    assert_holds(text_at(row_of_rule(result, "checked", "pageable"), "text"), "would gain 5.46 ms");
    json_decref(result);
}

static void test_a_frameworks_blocking_copy_is_not_called_async(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    for (int i = 0; i < ROUNDS; i++) {
        COPY(&b, LINE, 8 * MIB, .async = true);
        make_call(&b, LINE, (mt_call){0, US, .call_class = MT_CALL_SYNC_STREAM, .stream = 1});
    }
    end_program(&b);
    json_t *result = analyse("t.mtrace");
    assert_string_equal(text_at(result, "findings/0/rule"), "pageable");
    assert_null(strstr(text_at(result, "findings/0/evidence"), "async"));
    json_decref(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_reused_pageable),
        IN_SCRATCH(test_async_pageable),
        IN_SCRATCH(test_fresh_then_reused),
        IN_SCRATCH(test_slow_first_copy),
        IN_SCRATCH(test_pinning_loses_for_a_buffer_used_once),
        IN_SCRATCH(test_sites_share_the_cost_of_pinning_one_buffer),
        IN_SCRATCH(test_no_link_advice_where_memory_is_shared),
        IN_SCRATCH(test_pinning_does_not_save_the_first_touch_of_a_result),
        IN_SCRATCH(test_a_frameworks_blocking_copy_is_not_called_async),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
