/* Calls and GPU operations join zero-to-many, and every copy is one row. */
#include "tests/unit/rows.h"

#define TRACE "t.mtrace"

static const mt_op upload_op = {0, 10 * US, .bytes = KIB, .stream = 1, .direction = MT_DIR_H2D};
static const mt_call upload_call = {0,
                                    ISSUE_NS,
                                    .call_class = MT_CALL_COPY,
                                    .bytes = KIB,
                                    .direction = MT_DIR_H2D,
                                    .flags = MT_FLAG_ASYNC};

static void test_failed_captured_and_empty_calls_are_not_transfers(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    mt_call calls[] = {upload_call, upload_call, upload_call};
    calls[0].result = 1;
    calls[1].flags |= MT_FLAG_CAPTURED;
    calls[2].bytes = 0;
    for (int i = 0; i < 3; i++)
        make_call(&b, 1, calls[i]);
    COPY(&b, 2, KIB);
    read_rows(&b, TRACE);
    assert_int_equal(row_count, 1);
    assert_int_equal(row_lines[0], 2);
}

static void test_each_copy_of_a_graph_launch_is_a_row_at_the_launch(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (int i = 0; i < 3; i++) {
        queue_op(&b, upload_op, LATENCY_NS);
        queue_op(&b, (mt_op){0, 5 * MS, .kind = MT_OP_KERNEL, .stream = 1}, LATENCY_NS);
        queue_op(&b, upload_op, LATENCY_NS);
        make_call(&b, 7, (mt_call){0, ISSUE_NS, .call_class = MT_CALL_GRAPH_LAUNCH, .stream = 1});
    }
    read_rows(&b, TRACE);
    assert_int_equal(row_count, 6);
    for (size_t i = 0; i < row_count; i++)
        assert_int_equal(row_lines[i], 7);
    assert_int_equal(rows[5].gap->shares_ns[MT_CAUSE_KERNEL], 5 * MS);
}

static void test_items_of_a_batch_may_share_an_operation_or_have_none(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (uint64_t i = 1; i <= 4; i++)
        add_event(
            &b, (mt_event){MT_EVENT_PART, .part = {b.now_ns, 0, 1, .bytes = i * KIB,
                                                   .direction = i == 2 ? MT_DIR_D2H : MT_DIR_H2D}});
    queue_op(&b, (mt_op){0, US, .bytes = 4 * KIB, .copies = 2, .direction = MT_DIR_H2D},
             LATENCY_NS);
    queue_op(&b, (mt_op){0, US, .bytes = 2 * KIB, .direction = MT_DIR_D2H}, LATENCY_NS);
    make_call(&b, 1,
              (mt_call){0, ISSUE_NS, .call_class = MT_CALL_COPY, .bytes = 10 * KIB,
                        .flags = MT_FLAG_BATCH | MT_FLAG_ASYNC, .argument = 4});
    read_rows(&b, TRACE);
    static const uint64_t sizes[] = {4 * KIB, KIB, 3 * KIB, 2 * KIB};
    assert_int_equal(row_count, 4);
    for (size_t i = 0; i < row_count; i++) {
        assert_int_equal(rows[i].bytes, sizes[i]);
        assert_int_equal(rows[i].timing, i ? MT_TIMED_ON_GPU : MT_NOT_TIMED);
        assert_int_equal(rows[i].repeats_op, i == 2);
    }
}

static void test_correlation_ids_wrap(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    b.correlation = UINT32_MAX - 1;
    COPY(&b, 1, KIB);
    b.correlation = 0;
    COPY(&b, 2, 2 * KIB);
    b.correlation = UINT32_MAX - 1;
    COPY(&b, 3, 3 * KIB);
    read_rows(&b, TRACE);
    assert_int_equal(row_count, 3);
    for (size_t i = 0; i < row_count; i++) {
        assert_int_equal(rows[i].duration_ns, link_ns(MT_KIND_PAGEABLE, row_lines[i] * KIB));
        assert_int_equal(row_lines[i], i + 1);
    }
}

static void test_an_operation_may_seem_to_start_before_its_call(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    queue_op(&b, upload_op, 0);
    b.now_ns += 9 * US;
    make_call(&b, 4, upload_call);
    read_rows(&b, TRACE);
    assert_int_equal(row_count, 1);
    assert_int_equal(row_lines[0], 4);
    assert_int_equal(rows[0].timing, MT_TIMED_ON_GPU);
}

static void read_late_copy(uint64_t delay_ns)
{
    builder b = begin_program(TRACE);
    queue_op(&b, upload_op, delay_ns);
    make_call(&b, 4, upload_call);
    for (int i = 0; i < 200000; i++)
        make_call(&b, 5, (mt_call){0, US, .call_class = MT_CALL_OTHER});
    read_rows(&b, TRACE);
    assert_int_equal(row_count, 1);
    assert_int_equal(row_lines[0], 4);
}

static void test_a_copy_counts_once_however_late_its_operation(void **state)
{
    (void)state;
    /* Its call has to outlive the 100,000 steps between them. */
    read_late_copy(100 * MS);
    assert_int_equal(rows[0].timing, MT_TIMED_ON_GPU);
    read_late_copy(1000 * MS);
    assert_int_equal(rows[0].timing, MT_NOT_TIMED);
}

static void test_a_trace_cut_before_its_calls_is_not_given_a_clean_bill(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    COPY(&b, 1, MIB);
    end_program(&b);
    assert_int_equal(truncate(TRACE, MT_CHUNK_BYTES), 0);
    json_t *result = analyse(TRACE);
    assert_holds(text_at(result, "alerts/0"), "cut short");
    assert_true(json_is_null(value_at(result, "totals/cost_ns")));
    assert_null(strstr(text_at(result, "verdict"), "worth fixing"));
    json_decref(result);
}

static void test_a_killed_runs_last_copies_count_without_times(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    COPY(&b, 1, KIB);
    make_call(&b, 2, upload_call);
    mt_writer_close(b.writer);
    json_t *result = analyse(TRACE);
    assert_true(json_is_false(value_at(result, "complete")));
    assert_holds(text_at(result, "alerts/0"), "ended early");
    assert_near(number_at(result, "totals/copies"), 2, 0);
    assert_near(number_at(result, "totals/untimed_copies"), 1, 0);
    json_decref(result);
}

static void test_a_huge_batch_keeps_every_item(void **state)
{
    (void)state;
    enum {
        ITEMS = 150000
    };
    builder b = begin_program(TRACE);
    for (uint64_t i = 0; i <= ITEMS; i++)
        add_event(&b, (mt_event){MT_EVENT_PART, .part = {b.now_ns, 0, 1, .bytes = i ? KIB : 0,
                                                         .direction = MT_DIR_H2D}});
    for (uint64_t i = 0; i < ITEMS; i++)
        queue_op(&b, (mt_op){0, US, .bytes = KIB, .direction = MT_DIR_H2D}, LATENCY_NS);
    make_call(&b, 1,
              (mt_call){0, ISSUE_NS, .call_class = MT_CALL_COPY, .bytes = ITEMS * KIB,
                        .flags = MT_FLAG_BATCH | MT_FLAG_ASYNC, .argument = ITEMS + 1});
    end_program(&b);
    json_t *result = analyse(TRACE);
    assert_near(number_at(result, "totals/copies"), ITEMS, 0);
    assert_near(number_at(result, "totals/bytes"), ITEMS * KIB, 0);
    json_decref(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_failed_captured_and_empty_calls_are_not_transfers),
        IN_SCRATCH(test_each_copy_of_a_graph_launch_is_a_row_at_the_launch),
        IN_SCRATCH(test_items_of_a_batch_may_share_an_operation_or_have_none),
        IN_SCRATCH(test_correlation_ids_wrap),
        IN_SCRATCH(test_an_operation_may_seem_to_start_before_its_call),
        IN_SCRATCH(test_a_copy_counts_once_however_late_its_operation),
        IN_SCRATCH(test_a_trace_cut_before_its_calls_is_not_given_a_clean_bill),
        IN_SCRATCH(test_a_killed_runs_last_copies_count_without_times),
        IN_SCRATCH(test_a_huge_batch_keeps_every_item),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
