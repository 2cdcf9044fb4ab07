/* Each rule on a slow and a fixed program: the rule, the line, and the predicted saving against the
 * difference of the two on the model GPU. */
#include "report/output/diff/diff.h"
#include "tests/unit/builder.h"

enum {
    LINE = 10,
    ROUNDS = 100
};

typedef void program(builder *b, bool fixed);

static double run(program *body, bool fixed)
{
    builder b = begin_program(fixed ? "fixed.mtrace" : "slow.mtrace");
    body(&b, fixed);
    synchronise(&b, 0);
    return end_program(&b);
}

/* Returns the slow program's report. */
static json_t *check_pair(program *body, const char *rule, double tolerance)
{
    double saving_ns = run(body, false) - run(body, true);
    json_t *fixed = analyse("fixed.mtrace");
    assert_null(row_of_rule(fixed, "findings", rule));
    json_decref(fixed);
    json_t *slow = analyse("slow.mtrace");
    assert_string_equal(text_at(slow, "findings/0/rule"), rule);
    assert_near(number_at(slow, "findings/0/site/line"), LINE, 0);
    assert_near(number_at(slow, "findings/0/saving_ns"), saving_ns, tolerance);
    return slow;
}

static void check_evidence(program *body, const char *rule, double tolerance, const char *words)
{
    json_t *result = check_pair(body, rule, tolerance);
    assert_holds(text_at(result, "findings/0/evidence"), words);
    json_decref(result);
}

#define PAIR_TEST(body, rule, tolerance, words)                                                    \
    static void test_##body(void **state)                                                          \
    {                                                                                              \
        (void)state;                                                                               \
        check_evidence(body, rule, tolerance, words);                                              \
    }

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

static void chain(builder *b, bool fixed)
{
    for (uint64_t i = 0; i < ROUNDS; i++)
        COPY(b, LINE, 256 * KIB, .pinned = true, .async = fixed, .host_offset = i * MIB);
}
PAIR_TEST(chain, "blocking-chain", 0.02, "each waited for")

static void contiguous_pieces(builder *b, bool fixed)
{
    for (uint64_t i = 0; i < (fixed ? 1 : 1000); i++)
        COPY(b, LINE, fixed ? 1000 * KIB : KIB, .pinned = true, .host_offset = i * KIB,
             .device_offset = i * KIB);
}
PAIR_TEST(contiguous_pieces, "small-copies", 0.01, "contiguous")

static void scattered_async_pieces(builder *b, bool fixed)
{
    b->now_ns += fixed ? 1000 * KIB / 10 : 0;
    for (uint64_t i = 0; i < (fixed ? 1 : 1000); i++)
        COPY(b, LINE, fixed ? 1000 * KIB : KIB, .pinned = true, .async = true,
             .host_offset = 2 * i * KIB, .device_offset = i * KIB);
}
PAIR_TEST(scattered_async_pieces, "small-copies", 0.03, "No kernel runs between")

static void read_after_each_short_kernel(builder *b, bool fixed)
{
    for (int i = 0; i < 1000; i++) {
        launch(b, 5, 3 * US, 0);
        if (!fixed)
            COPY(b, LINE, 4, .down = true);
    }
}
PAIR_TEST(read_after_each_short_kernel, "small-copies", 0.05, "Kernels run between")

static void fresh_buffers(builder *b, bool fixed)
{
    for (int i = 0; i < ROUNDS; i++) {
        bool cold = !fixed || i == 0;
        COPY(b, LINE, 8 * MIB, .down = true, .faults = cold ? 2048 : 0,
             .extra_ns = cold ? 3 * MS : 0);
    }
}
PAIR_TEST(fresh_buffers, "cold-pages", 0.01, "204,800 page faults")

static void churn(builder *b, bool fixed, uint64_t kind)
{
    for (int i = 0; i < ROUNDS; i++) {
        if (!fixed || i == 0)
            allocate(b, LINE, kind, 0x1000, MIB);
        launch(b, 11, 40 * US, 0);
        if (!fixed || i == ROUNDS - 1)
            release(b, 12, 0x1000);
        else if (kind == MT_KIND_PINNED)
            synchronise(b, 0);
    }
}

static void device_churn(builder *b, bool fixed)
{
    churn(b, fixed, MT_KIND_DEVICE);
}
PAIR_TEST(device_churn, "alloc-churn", 0.01, "also waits for the whole GPU")

static void pinned_churn(builder *b, bool fixed)
{
    churn(b, fixed, MT_KIND_PINNED);
}
PAIR_TEST(pinned_churn, "pin-churn", 0.02, "100 pinned allocations of 1 MiB")

static void trimmed_pool(builder *b, bool fixed)
{
    for (int i = 0; i < ROUNDS; i++) {
        make_call(b, LINE,
                  (mt_call){0, fixed && i ? US : 300 * US, .call_class = MT_CALL_ALLOC,
                            .flags = MT_FLAG_ASYNC, .dst = 0x1000, .bytes = MIB,
                            .dst_kind = MT_KIND_DEVICE});
        make_call(
            b, 11,
            (mt_call){0, US, .call_class = MT_CALL_FREE, .flags = MT_FLAG_ASYNC, .dst = 0x1000});
        make_call(b, 12,
                  (mt_call){0, fixed ? 4 * US : 200 * US, .call_class = MT_CALL_SYNC_DEVICE});
    }
}
PAIR_TEST(trimmed_pool, "alloc-churn", 0.01, "trimmed pool")

static void column(builder *b, bool fixed)
{
    for (int i = 0; i < ROUNDS; i++) {

        COPY(b, LINE, MIB, .pinned = true, .row_bytes = fixed ? 0 : 16,
             .extra_ns = fixed ? 0 : 2 * MS);
    }
}
PAIR_TEST(column, "narrow-rows", 0.01, "Packing the rows before each copy would take")

/* Every other copy alone would be too fast to count. */
static void uneven_column(builder *b, bool fixed)
{
    for (int i = 0; i < ROUNDS; i++)
        COPY(b, LINE, MIB, .pinned = true, .row_bytes = fixed ? 0 : 16,
             .extra_ns = fixed ? 0 : (i % 2 ? 10 : 30) * US);
}
PAIR_TEST(uneven_column, "narrow-rows", 0.01, "in rows of 16 B")

static void late_module(builder *b, bool fixed)
{
    COPY(b, 5, 4 * MIB, .pinned = true);
    COPY(b, LINE, 16 * KIB, .pinned = true, .load_ns = fixed ? 0 : 400 * US);
}
PAIR_TEST(late_module, "lazy-load", 0.01, "400 us")

static void taking_turns(builder *b, bool fixed)
{
    for (int i = 0; i < ROUNDS; i++) {
        uint64_t stream = fixed ? STREAM_A + i % 2 : 0;
        COPY(b, LINE, 16 * MIB, .pinned = true, .async = true, .stream = stream);
        launch(b, 11, 500 * US, stream);
    }
}
PAIR_TEST(taking_turns, "no-overlap", 0.02, "default stream")

static void same_table(builder *b, bool fixed)
{
    for (int i = 0; i < ROUNDS; i++) {
        if (!fixed || i == 0)
            COPY(b, LINE, 8 * MIB, .pinned = true, .hash = 77);
        launch(b, 11, 20 * US, 0);
    }
}
PAIR_TEST(same_table, "duplicate", 0.01, "Kernels ran in between")

static void there_and_back(builder *b, bool fixed)
{
    for (uint64_t i = 0; i < ROUNDS; i++) {
        launch(b, 8, 20 * US, 0);
        if (!fixed) {
            COPY(b, 9, 8 * MIB, .pinned = true, .down = true, .hash = i + 1);
            COPY(b, LINE, 8 * MIB, .pinned = true, .hash = i + 1);
        }
    }
}
PAIR_TEST(there_and_back, "round-trip", 0.01, "what app.py:9 main had downloaded")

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
    assert_holds(text_at(result, "verdict"), "Nothing is worth fixing");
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
    assert_holds(text_at(result, "findings/0/evidence"), "share of pinning");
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

static void test_staged_peer(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    for (int i = 0; i < ROUNDS; i++) {
        mt_op op = {0, 400 * US, .bytes = 16 * MIB, .stream = 1, .direction = MT_DIR_D2H};
        queue_op(&b, op, LATENCY_NS);
        op.direction = MT_DIR_H2D;
        queue_op(&b, op, LATENCY_NS);
        make_call(&b, LINE,
                  (mt_call){0, ISSUE_NS, .call_class = MT_CALL_COPY, .bytes = 16 * MIB,
                            .direction = MT_DIR_P2P, .stream = 1});
        synchronise(&b, 0);
    }
    end_program(&b);
    json_t *reference = model_reference();
    add_point(json_object_get(reference, "curves"), "peer.direct", 16 * MIB, 100 * US);
    json_t *result = analyse_with(
        "t.mtrace", (mt_walk_options){.reference_path = save_reference(reference)}, NULL);
    assert_near(number_at(result, "totals/copies"), ROUNDS, 0);
    assert_string_equal(text_at(result, "findings/0/rule"), "staged-peer");
    assert_near(number_at(result, "findings/0/saving_ns"), 701 * US * ROUNDS, 0.001);
    json_decref(result);
}

static void test_slow_link_with_half_the_lanes(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    reused_pageable(&b, true);
    end_program(&b);
    json_t *reference = model_reference();
    json_object_update_new(json_object_get(reference, "machine"),
                           json_pack("{s:i, s:i, s:i, s:i}", "link_generation", 4, "link_width", 8,
                                     "max_link_generation", 4, "max_link_width", 16));
    json_t *result = analyse_with(
        "t.mtrace", (mt_walk_options){.reference_path = save_reference(reference)}, NULL);
    assert_string_equal(text_at(result, "findings/0/rule"), "slow-link");
    assert_holds(text_at(result, "findings/0/evidence"), "PCIe 4 x8");
    assert_true(json_is_false(value_at(result, "findings/0/needs_source")));
    assert_near(number_at(result, "findings/0/saving_ns"),
                0.5 * ROUNDS * link_ns(MT_KIND_PINNED, 8 * MIB), 0.001);
    json_decref(result);
}

static void remote_buffer(builder *b, bool fixed)
{
    mt_writer_fact(b->writer, 0, MT_FACT_NUMA_NODE, "0");
    make_call(b, 1,
              (mt_call){0, MS, .call_class = MT_CALL_ALLOC, .dst = HOST_BUFFER, .bytes = 8 * MIB,
                        .dst_kind = MT_KIND_PINNED, .numa_node = fixed ? 1 : 2});
    for (int i = 0; i < ROUNDS; i++)
        COPY(b, LINE, 8 * MIB, .pinned = true, .async = true, .extra_ns = fixed ? 0 : 100 * US);
}
PAIR_TEST(remote_buffer, "slow-link", 0.02, "on NUMA node 1; the GPU is on node 0")

static void chain_written_out(builder *b, bool fixed)
{
    for (int i = 0; i < 40; i++)
        COPY(b, LINE + i, 256 * KIB, .pinned = true, .async = fixed, .host_offset = i * MIB);
}
PAIR_TEST(chain_written_out, "blocking-chain", 0.05, "on 39 lines from here")

static void a_line_for_each_field(builder *b, bool fixed)
{
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < (fixed ? 1 : 12); i++)
            COPY(b, LINE + i, fixed ? 12 * 64 : 64, .down = true, .device_offset = i * MIB);
        launch(b, 5, 3 * US, 0);
    }
}

static void test_small_copies_on_neighbouring_lines_are_one_run(void **state)
{
    (void)state;
    double saving_ns = run(a_line_for_each_field, false) - run(a_line_for_each_field, true);
    json_t *result = analyse("slow.mtrace");
    assert_int_equal(json_array_size(value_at(result, "findings")), 1);
    assert_near(number_at(result, "findings/0/site/line"), LINE, 0);
    assert_near(number_at(result, "findings/0/count"), 12 * ROUNDS, 0);
    assert_near(number_at(result, "findings/0/saving_ns"), saving_ns, 0.1);
    assert_near(number_at(result, "findings/0/cost_ns"), 12 * ROUNDS * 10 * US, 0.05);
    assert_holds(text_at(result, "findings/0/fix"), "Pack the pieces");
    json_decref(result);
}

static void test_threads_in_step_make_no_run_of_their_lone_copies(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    for (int i = 0; i < 8 * ROUNDS; i++) {
        b.thread = 1 + i % 8;
        launch(&b, 5, 3 * US, 0);
        COPY(&b, LINE, 4, .down = true, .device_offset = b.thread * MIB);
    }
    end_program(&b);
    json_t *result = analyse_with("t.mtrace", (mt_walk_options){0}, NULL);
    assert_holds(text_at(result, "findings/0/evidence"), "Kernels run between");
    json_decref(result);
}

static void test_a_polled_flag_is_not_to_be_packed(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    for (int i = 0; i < ROUNDS; i++)
        COPY(&b, LINE, 4, .down = true);
    end_program(&b);
    json_t *result = analyse("t.mtrace");
    assert_true(json_is_true(value_at(result, "findings/0/bound")));
    assert_holds(text_at(result, "findings/0/fix"), "use an event");
    json_decref(result);
}

static void test_pinning_does_not_save_the_first_touch_of_a_result(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    COPY(&b, LINE, 64 * MIB, .down = true, .faults = 16384, .extra_ns = 30 * MS);
    end_program(&b);
    json_t *result = analyse("t.mtrace");
    assert_int_equal(json_array_size(value_at(result, "findings")), 0);
    assert_holds(text_at(result, "checked/0/text"), "would gain 5.46 ms");
    json_decref(result);
}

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

static void test_small_copies_on_the_device_count_only_in_runs(void **state)
{
    (void)state;
    for (int lone = 0; lone < 2; lone++) {
        builder b = begin_program("t.mtrace");
        for (uint64_t i = 0; i < 1000; i++) {
            mt_call call = {0,
                            5 * US,
                            .call_class = MT_CALL_COPY,
                            .bytes = KIB,
                            .stream = 1,
                            .src = 2 * i * KIB,
                            .dst = MIB * 8 + i * KIB,
                            .direction = MT_DIR_D2D,
                            .src_kind = MT_KIND_DEVICE,
                            .dst_kind = MT_KIND_DEVICE};
            queue_op(&b, (mt_op){0, US, .bytes = KIB, .stream = 1}, LATENCY_NS);
            make_call(&b, LINE, call);
            if (lone)
                launch(&b, 5, US, 0);
        }
        end_program(&b);
        json_t *reference = model_reference();
        add_point(json_object_get(reference, "curves"), "d2d.async", 1000 * KIB, 5 * US);
        json_t *result = analyse_with(
            "t.mtrace", (mt_walk_options){.reference_path = save_reference(reference)}, NULL);
        assert_int_equal(json_array_size(value_at(result, "findings")), !lone);
        if (!lone) {
            assert_near(number_at(result, "findings/0/saving_ns"), 5 * MS, 0.01);
            assert_holds(text_at(result, "findings/0/fix"), "one kernel");
        }
        json_decref(result);
        assert_int_equal(remove("t.mtrace"), 0);
    }
}

static void test_one_slow_copy_is_blamed_on_neither_pages_nor_rows(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    COPY(&b, 1, MIB, .extra_ns = 5 * MS);
    COPY(&b, 2, 64 * KIB, .pinned = true, .row_bytes = 256, .extra_ns = 5 * MS);
    end_program(&b);
    json_t *reference = model_reference();
    add_point(json_object_get(reference, "curves"), "rows.h2d.pinned", 256, 6);
    json_t *result = analyse_with(
        "t.mtrace", (mt_walk_options){.reference_path = save_reference(reference)}, NULL);
    assert_int_equal(json_array_size(value_at(result, "findings")), 0);
    json_decref(result);
}

static void slow_first_copy(builder *b, bool fixed)
{
    b->now_ns += fixed ? register_ns(MIB) : 0;
    for (int i = 0; i < 10; i++)
        COPY(b, LINE, MIB, .pinned = fixed, .extra_ns = i ? 0 : 700 * US);
}
PAIR_TEST(slow_first_copy, "pageable", 0.01, "used 10 times")

static void test_a_pools_release_is_part_of_the_cost(void **state)
{
    (void)state;
    run(trimmed_pool, false);
    json_t *result = analyse("slow.mtrace");
    assert_near(number_at(result, "totals/allocation_cost_ns"), 495 * US * ROUNDS, 0.01);
    json_decref(result);
}

static void test_a_diff_credits_a_fix_with_all_its_lines(void **state)
{
    (void)state;
    double saving_ns = run(there_and_back, false) - run(there_and_back, true);
    json_t *slow = analyse("slow.mtrace");
    json_t *fixed = analyse("fixed.mtrace");
    json_t *diff = mt_diff(slow, fixed, NAN);
    assert_near(number_at(slow, "findings/0/other_sites/0/line"), 9, 0);
    assert_near(number_at(diff, "findings/0/achieved_ns"), saving_ns, 0.02);
    json_decref(diff);
    json_decref(fixed);
    json_decref(slow);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_reused_pageable),
        IN_SCRATCH(test_async_pageable),
        IN_SCRATCH(test_chain),
        IN_SCRATCH(test_contiguous_pieces),
        IN_SCRATCH(test_scattered_async_pieces),
        IN_SCRATCH(test_read_after_each_short_kernel),
        IN_SCRATCH(test_fresh_buffers),
        IN_SCRATCH(test_device_churn),
        IN_SCRATCH(test_pinned_churn),
        IN_SCRATCH(test_trimmed_pool),
        IN_SCRATCH(test_column),
        IN_SCRATCH(test_uneven_column),
        IN_SCRATCH(test_late_module),
        IN_SCRATCH(test_taking_turns),
        IN_SCRATCH(test_same_table),
        IN_SCRATCH(test_there_and_back),
        IN_SCRATCH(test_pinning_loses_for_a_buffer_used_once),
        IN_SCRATCH(test_sites_share_the_cost_of_pinning_one_buffer),
        IN_SCRATCH(test_no_link_advice_where_memory_is_shared),
        IN_SCRATCH(test_staged_peer),
        IN_SCRATCH(test_slow_link_with_half_the_lanes),
        IN_SCRATCH(test_remote_buffer),
        IN_SCRATCH(test_small_copies_on_neighbouring_lines_are_one_run),
        IN_SCRATCH(test_threads_in_step_make_no_run_of_their_lone_copies),
        IN_SCRATCH(test_a_polled_flag_is_not_to_be_packed),
        IN_SCRATCH(test_pinning_does_not_save_the_first_touch_of_a_result),
        IN_SCRATCH(test_a_frameworks_blocking_copy_is_not_called_async),
        IN_SCRATCH(test_chain_written_out),
        IN_SCRATCH(test_fresh_then_reused),
        IN_SCRATCH(test_small_copies_on_the_device_count_only_in_runs),
        IN_SCRATCH(test_one_slow_copy_is_blamed_on_neither_pages_nor_rows),
        IN_SCRATCH(test_a_pools_release_is_part_of_the_cost),
        IN_SCRATCH(test_a_diff_credits_a_fix_with_all_its_lines),
        IN_SCRATCH(test_slow_first_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
