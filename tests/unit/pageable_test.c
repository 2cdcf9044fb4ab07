/* The pageable rule: when pinning pays, and which way to pin suits the life of a buffer. */
#include "report/text.h"
#include "tests/unit/frameworks.h"
#include "tests/unit/pairs.h"

static void reused_pageable(builder *b, bool fixed)
{
    b->now_ns += fixed ? FIRST_PINNING_NS + register_ns(8 * MIB) : 0;
    for (int i = 0; i < ROUNDS; i++) {
        COPY(b, LINE, 8 * MIB, .pinned = fixed);
        b->now_ns += 300 * US;
    }
}
PAIR_TEST(reused_pageable, "pageable", 0.01, "One buffer, used 100 times")

/* Pinning also lets the thread's own work run beside the copy. */
static void async_pageable(builder *b, bool fixed)
{
    b->now_ns += fixed ? FIRST_PINNING_NS + register_ns(8 * MIB) : 0;
    for (int i = 0; i < ROUNDS; i++) {
        COPY(b, LINE, 8 * MIB, .pinned = fixed, .async = true, .stream = STREAM_A);
        b->now_ns += 300 * US;
        synchronise(b, STREAM_A);
    }
}
PAIR_TEST(async_pageable, "pageable", 0.01, "made it block")

static void fresh_then_reused(builder *b, bool fixed)
{
    b->now_ns += fixed ? FIRST_PINNING_NS + register_ns(8 * MIB) + 5 * MS : 0;
    for (int i = 0; i < 20; i++) {
        bool cold = !fixed && i == 0;
        COPY(b, LINE, 8 * MIB, .down = true, .pinned = fixed, .faults = cold ? 2048 : 0,
             .extra_ns = cold ? 5 * MS : 0);
    }
}
PAIR_TEST(fresh_then_reused, "pageable", 0.01, "used 20 times")

static void slow_first_copy(builder *b, bool fixed)
{
    b->now_ns += fixed ? FIRST_PINNING_NS + register_ns(MIB) : 0;
    for (int i = 0; i < 10; i++)
        COPY(b, LINE, MIB, .pinned = fixed, .extra_ns = i ? 0 : 700 * US);
}
PAIR_TEST(slow_first_copy, "pageable", 0.01, "used 10 times")

/* What the report says that pinning saves, if a cache full of buffers in use makes pinned copies
 * this much slower. Each buffer is larger than the cache. */
static double saving_of_buffers(uint64_t buffers, uint64_t work_ns, uint64_t pause_ns,
                                double in_use_ns)
{
    builder b = begin_program("t.mtrace");
    for (int i = 0; i < ROUNDS; i++) {
        for (uint64_t buffer = 0; buffer < buffers; buffer++) {
            COPY(&b, LINE, 8 * MIB, .host_offset = buffer * 16 * MIB);
            b.now_ns += pause_ns;
        }
        b.now_ns += work_ns;
    }
    end_program(&b);
    json_t *reference = model_reference();
    double usual_ns = (double)(LATENCY_NS + link_ns(MT_KIND_PINNED, MIB) + RETURN_NS);
    add_point(json_object_get(reference, "curves"), "h2d.pinned.in_use", MIB, usual_ns + in_use_ns);
    json_t *result = analyse_with(
        "t.mtrace", (mt_walk_options){.reference_path = save_reference(reference)}, NULL);
    double saving_ns = number_at(result, "findings/0/saving_ns");
    json_decref(result);
    assert_int_equal(remove("t.mtrace"), 0);
    return saving_ns;
}

static double loss_to_being_in_use(uint64_t buffers, uint64_t work_ns, uint64_t pause_ns)
{
    return saving_of_buffers(buffers, work_ns, pause_ns, 0) -
           saving_of_buffers(buffers, work_ns, pause_ns, 50 * US);
}

static void test_pinning_gains_less_if_the_host_had_time_to_work_on_the_buffer(void **state)
{
    (void)state;
    assert_near(loss_to_being_in_use(1, 2 * host_copy_ns(8 * MIB), 0), ROUNDS * 50 * US, 0.01);
    assert_near(loss_to_being_in_use(1, US, 0), 0, 0);
}

static void test_buffers_that_are_copied_in_a_row_share_one_cache(void **state)
{
    (void)state;
    uint64_t work_ns = 2 * host_copy_ns(8 * MIB);
    assert_near(loss_to_being_in_use(6, work_ns, US), ROUNDS * 50 * US, 0.01);
    assert_near(loss_to_being_in_use(6, 0, work_ns), 6 * ROUNDS * 50 * US, 0.01);
}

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
    assert_holds(text_at(result, "verdict"),
                 "No fix was found for that cost. The most is at app.py:10");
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
    assert_near(number_at(result, "totals/saving_ns"),
                2 * gain_ns - register_ns(64 * MIB) - FIRST_PINNING_NS, 0.01);
    assert_int_equal(json_array_size(value_at(result, "findings")), 1);
    assert_near(number_at(result, "findings/0/other_sites/0/line"), 2, 0);
    assert_holds(text_at(result, "findings/0/evidence"), "One buffer, used 2 times");
    json_decref(result);
}

/* The upload would lose more than the download gains, so the buffer's gain is negative. */
static void test_a_line_that_loses_takes_no_share_of_the_cost_of_pinning(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    for (int i = 0; i < ROUNDS; i++) {
        COPY(&b, 1, 8 * MIB, .down = true);
        b.now_ns += 2 * host_copy_ns(8 * MIB);
        COPY(&b, 2, 8 * MIB);
    }
    end_program(&b);
    json_t *reference = model_reference();
    add_point(json_object_get(reference, "curves"), "h2d.pinned.in_use", MIB, 10 * MS);
    json_t *result = analyse_with(
        "t.mtrace", (mt_walk_options){.reference_path = save_reference(reference)}, NULL);
    assert_int_equal(json_array_size(value_at(result, "findings")), 0);
    char expected[96];
    snprintf(expected, sizeof expected, "but cost %s, and other copies",
             mt_duration_text((double)register_ns(8 * MIB)).text);
    assert_holds(text_at(row_of_rule(result, "checked", "pageable"), "text"), expected);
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

/* The host refills the buffer after each async copy, and was safe only because that blocked. */
static void refilled_without_a_guard(builder *b, bool fixed)
{
    b->now_ns += fixed ? FIRST_PINNING_NS + register_ns(8 * MIB) : 0;
    for (int i = 0; i < ROUNDS; i++) {
        b->now_ns += 300 * US;
        COPY(b, LINE, 8 * MIB, .pinned = fixed, .async = true, .stream = STREAM_A);
        if (fixed)
            synchronise(b, STREAM_A);
    }
}

static void test_a_refilled_buffer_is_priced_with_its_guard(void **state)
{
    (void)state;
    json_t *result = check_pair(refilled_without_a_guard, "pageable", 0.01);
    assert_holds(text_at(result, "findings/0/caution"), "synchronise its stream");
    check_fix(result, "pin-kept-buffer", false);
}

static void freed_each_time(builder *b, bool fixed)
{
    b->now_ns += fixed ? FIRST_PINNING_NS + register_ns(8 * MIB) : 0;
    for (int i = 0; i < ROUNDS; i++) {
        bool is_fresh = !fixed || i == 0;
        b->now_ns += MS + (is_fresh ? touch_ns(8 * MIB) + unmap_ns(8 * MIB) : 0);
        COPY(b, LINE, 8 * MIB, .pinned = fixed, .faults_before = is_fresh ? 2048 : 0);
    }
}
FIX_TEST(freed_each_time, "pageable", 0.01, "one-pinned-buffer", false)

static void resized_each_time(builder *b, bool fixed)
{
    b->now_ns += fixed ? FIRST_PINNING_NS + register_ns(8 * MIB) : 0;
    for (uint64_t i = 0; i < ROUNDS; i++)
        COPY(b, LINE, (4 + i % 5) * MIB, .pinned = fixed);
}
FIX_TEST(resized_each_time, "pageable", 0.01, "one-pinned-buffer", false)

static void several_kept_buffers(builder *b, bool fixed)
{
    b->now_ns += fixed ? FIRST_PINNING_NS + 10 * register_ns(8 * MIB) : 0;
    for (uint64_t i = 0; i < ROUNDS; i++)
        COPY(b, LINE, 8 * MIB, .pinned = fixed, .host_offset = i % 10 * 16 * MIB);
}
FIX_TEST(several_kept_buffers, "pageable", 0.01, "pin-each-buffer", false)

/* Python takes `warm_ns` for a layer, and `refill_ns` more after a staged copy. PyTorch pins a
 * tensor by copying it into a new block. */
static void offload_layers(builder *b, bool fixed, uint64_t warm_ns, uint64_t refill_ns,
                           uint64_t kernel_ns)
{
    route_line(b, LINE, VIA_TORCH_WEIGHTS);
    b->now_ns += fixed ? 10 * (register_ns(8 * MIB) + host_copy_ns(8 * MIB)) : 0;
    for (uint64_t i = 0; i < ROUNDS; i++) {
        PAIRED_COPY(b, LINE, 8 * MIB, .pinned = fixed, .host_offset = i % 10 * 16 * MIB);
        launch(b, 11, kernel_ns, 0);
        b->now_ns += warm_ns + (fixed ? 0 : refill_ns);
    }
}

static void offloaded_weights(builder *b, bool fixed)
{
    offload_layers(b, fixed, 0, 0, 10 * US);
}
FIX_TEST(offloaded_weights, "pageable", 0.02, "pin-weights", false)

static void python_refills_the_cache(builder *b, bool fixed)
{
    offload_layers(b, fixed, 200 * US, 100 * US, 10 * US);
}
FIX_TEST(python_refills_the_cache, "pageable", 0.02, "pin-weights", false)

static void a_long_layer_refills_it_only_once(builder *b, bool fixed)
{
    offload_layers(b, fixed, 10 * MS, link_ns(MT_KIND_PINNED, 8 * MIB), 10 * US);
}
FIX_TEST(a_long_layer_refills_it_only_once, "pageable", 0.02, "pin-weights", false)

static void a_kernel_hides_the_refill(builder *b, bool fixed)
{
    offload_layers(b, fixed, 200 * US, 100 * US, 2 * MS);
}
FIX_TEST(a_kernel_hides_the_refill, "pageable", 0.02, "pin-weights", false)

static json_t *report_on_batches(bool from_workers)
{
    builder b = begin_program("t.mtrace");
    route_line(&b, LINE, VIA_TORCH);
    for (uint64_t i = 0; i < ROUNDS; i++) {
        b.now_ns += 5 * MS;
        PAIRED_COPY(&b, LINE, 8 * MIB, .faults = from_workers ? 2048 : 0,
                    .faults_before = from_workers ? 0 : 2048,
                    .flags = from_workers ? MT_FLAG_FILE_BACKED : 0);
    }
    return report_on(&b);
}

/* Without workers, pin_memory=True would only add the host's copy to the loop. */
static void test_a_loader_is_told_to_pin_only_if_it_has_workers(void **state)
{
    (void)state;
    check_fix(report_on_batches(true), "pin-in-loader", true);
    check_fix(report_on_batches(false), "one-pinned-buffer", false);
}

static void test_buffers_that_go_straight_back_suggest_hashing(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    for (int i = 0; i < ROUNDS; i++) {
        COPY(&b, LINE, 8 * MIB, .down = true);
        COPY(&b, LINE + 1, 8 * MIB);
        launch(&b, 5, 10 * US, 0);
    }
    json_t *result = report_on(&b);
    assert_holds(text_at(row_of_rule(result, "findings", "pageable"), "evidence"), "--hash");
    json_decref(result);
}

static void copy_in_a_graph(builder *b, bool fixed)
{
    b->now_ns += fixed ? FIRST_PINNING_NS + register_ns(8 * MIB) : 0;
    make_call(b, LINE,
              (mt_call){0, US, .call_class = MT_CALL_COPY, .bytes = 8 * MIB,
                        .flags = MT_FLAG_ASYNC | MT_FLAG_CAPTURED, .direction = MT_DIR_H2D,
                        .src_kind = fixed ? MT_KIND_PINNED : MT_KIND_PAGEABLE,
                        .dst_kind = MT_KIND_DEVICE, .stream = STREAM_A});
    for (int i = 0; i < ROUNDS; i++) {
        launch_graph(b, 20, (copy_args){8 * MIB, .pinned = fixed, .stream = STREAM_A}, 500 * US);
        synchronise(b, STREAM_A);
    }
}
FIX_TEST(copy_in_a_graph, "pageable", 0.02, "pin-for-graph", false)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_reused_pageable),
        IN_SCRATCH(test_async_pageable),
        IN_SCRATCH(test_fresh_then_reused),
        IN_SCRATCH(test_slow_first_copy),
        IN_SCRATCH(test_pinning_loses_for_a_buffer_used_once),
        IN_SCRATCH(test_pinning_gains_less_if_the_host_had_time_to_work_on_the_buffer),
        IN_SCRATCH(test_buffers_that_are_copied_in_a_row_share_one_cache),
        IN_SCRATCH(test_sites_share_the_cost_of_pinning_one_buffer),
        IN_SCRATCH(test_a_line_that_loses_takes_no_share_of_the_cost_of_pinning),
        IN_SCRATCH(test_no_link_advice_where_memory_is_shared),
        IN_SCRATCH(test_pinning_does_not_save_the_first_touch_of_a_result),
        IN_SCRATCH(test_a_frameworks_blocking_copy_is_not_called_async),
        IN_SCRATCH(test_a_refilled_buffer_is_priced_with_its_guard),
        IN_SCRATCH(test_freed_each_time),
        IN_SCRATCH(test_resized_each_time),
        IN_SCRATCH(test_several_kept_buffers),
        IN_SCRATCH(test_offloaded_weights),
        IN_SCRATCH(test_python_refills_the_cache),
        IN_SCRATCH(test_a_long_layer_refills_it_only_once),
        IN_SCRATCH(test_a_kernel_hides_the_refill),
        IN_SCRATCH(test_a_loader_is_told_to_pin_only_if_it_has_workers),
        IN_SCRATCH(test_buffers_that_go_straight_back_suggest_hashing),
        IN_SCRATCH(test_copy_in_a_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
