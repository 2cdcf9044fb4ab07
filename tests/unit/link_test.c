/* The rules on how well copies use the link: narrow-rows, slow-link, staged-peer, no-overlap and
 * copy-queue. */
#include "tests/unit/pairs.h"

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
    for (int i = 0; i < ROUNDS; i++) {
        COPY(&b, LINE, 8 * MIB, .pinned = true);
        b.now_ns += 300 * US;
    }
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

static void taking_turns(builder *b, bool fixed)
{
    for (int i = 0; i < ROUNDS; i++) {
        uint64_t stream = fixed ? STREAM_A + i % 2 : 0;
        COPY(b, LINE, 16 * MIB, .pinned = true, .async = true, .stream = stream);
        launch(b, 11, 500 * US, stream);
    }
}
PAIR_TEST(taking_turns, "no-overlap", 0.02, "default stream")

static void test_a_recurrence_cannot_overlap(void **state)
{
    (void)state;
    for (uint64_t is_apart = 0; is_apart < 2; is_apart++) {
        builder b = begin_program("t.mtrace");
        for (int i = 0; i < ROUNDS; i++) {
            COPY(&b, LINE, 16 * MIB, .pinned = true);
            launch(&b, 11, 500 * US, 0);
            COPY(&b, 12, 16 * MIB, .pinned = true, .down = true,
                 .host_offset = is_apart * 32 * MIB);
        }
        json_t *result = report_on(&b);
        assert_int_equal(row_of_rule(result, "findings", "no-overlap") != NULL, is_apart);
        if (!is_apart)
            assert_holds(text_at(row_of_rule(result, "checked", "no-overlap"), "text"), "--hash");
        json_decref(result);
    }
}

static void test_streams_are_not_advised_to_a_program_that_has_them(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    for (uint64_t i = 0; i < ROUNDS; i++) {
        COPY(&b, LINE, 16 * MIB, .pinned = true, .async = true, .stream = STREAM_A + i % 2);
        launch(&b, 11, 500 * US, STREAM_A + i % 2);
        synchronise(&b, 0);
    }
    check_silent(report_on(&b), "no-overlap");
}

static void test_pageable_copies_are_to_be_pinned_before_they_can_overlap(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    for (int i = 0; i < ROUNDS; i++) {
        COPY(&b, LINE, 16 * MIB);
        launch(&b, 11, 2 * MS, 0);
    }
    json_t *result = report_on(&b);
    assert_string_equal(text_at(result, "findings/0/rule"), "pageable");
    check_silent(result, "no-overlap");
}

/* Each step waits for a small upload, beside a large one of 5 ms that nothing waits for. */
static json_t *report_on_queue(uint64_t small_bytes)
{
    builder b = begin_program("t.mtrace");
    for (int i = 0; i < ROUNDS; i++) {
        COPY(&b, LINE, 250 * MS, .pinned = true, .async = true, .stream = STREAM_A);
        COPY(&b, 20, small_bytes, .pinned = true, .async = true, .stream = STREAM_B,
             .host_offset = 512 * MIB);
        launch(&b, 21, 8 * MS, STREAM_B);
        synchronise(&b, STREAM_B);
    }
    return report_on(&b);
}

static void test_a_small_copy_behind_a_large_one_is_a_finding_at_the_large_one(void **state)
{
    (void)state;
    json_t *result = report_on_queue(KIB);
    assert_string_equal(text_at(result, "findings/0/rule"), "copy-queue");
    assert_near(number_at(result, "findings/0/site/line"), LINE, 0);
    assert_near(number_at(result, "findings/0/victim/line"), 20, 0);
    assert_near(number_at(result, "findings/0/saving_ns"), 5 * MS * ROUNDS, 0.01);
    check_fix(result, "copy-by-kernel", false);
}

static void test_copies_of_like_size_only_share_the_link(void **state)
{
    (void)state;
    check_silent(report_on_queue(100 * MS), "copy-queue");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_column),
        IN_SCRATCH(test_uneven_column),
        IN_SCRATCH(test_one_slow_copy_is_blamed_on_neither_pages_nor_rows),
        IN_SCRATCH(test_staged_peer),
        IN_SCRATCH(test_slow_link_with_half_the_lanes),
        IN_SCRATCH(test_remote_buffer),
        IN_SCRATCH(test_taking_turns),
        IN_SCRATCH(test_a_recurrence_cannot_overlap),
        IN_SCRATCH(test_streams_are_not_advised_to_a_program_that_has_them),
        IN_SCRATCH(test_pageable_copies_are_to_be_pinned_before_they_can_overlap),
        IN_SCRATCH(test_a_small_copy_behind_a_large_one_is_a_finding_at_the_large_one),
        IN_SCRATCH(test_copies_of_like_size_only_share_the_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
