/* What the estimator must not claim, and how it treats ranks, threads and the tracer. */
#include "tests/unit/uploads.h"

static void test_a_copy_that_waits_for_a_kernel_is_not_charged_for_it(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (int i = 0; i < ROUNDS; i++) {
        launch(&b, 1, 10 * MS, 0);
        COPY(&b, 2, 4, .down = true);
    }
    json_t *result = finish(&b);
    assert_int_equal(json_array_size(value_at(result, "findings")), 0);
    assert_true(number_at(result, "totals/cost_ns") < 10 * US * ROUNDS);
    assert_string_equal(text_at(result, "waiting/0/kernel"), "solve");
    assert_near(number_at(result, "waiting/0/wait_ns"), 10 * MS * ROUNDS, 0.001);
    assert_near(number_at(result, "blocking/waiting_ns"), 10 * MS * ROUNDS, 0.001);
    json_decref(result);
}

static void test_hidden_work_costs_and_saves_nothing(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (int i = 0; i < ROUNDS; i++) {
        launch(&b, 1, 5 * MS, STREAM_A);
        COPY(&b, 2, BYTES, .async = true, .stream = STREAM_B);
        synchronise(&b, 0);
    }
    json_t *result = finish(&b);
    assert_int_equal(json_array_size(value_at(result, "findings")), 0);
    assert_true(number_at(result, "totals/cost_ns") < US);
    assert_non_null(row_of_rule(result, "checked", "pageable"));
    json_decref(result);
}

static void test_an_async_copy_is_charged_once_where_the_host_waits(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (int i = 0; i < ROUNDS; i++) {
        COPY(&b, 2, 50 * MS, .pinned = true, .async = true, .stream = STREAM_A);
        b.now_ns += 400 * US;
        synchronise(&b, STREAM_A);
    }
    json_t *result = finish(&b);
    assert_near(number_at(result, "totals/cost_ns"), 606 * US * ROUNDS, 0.001);
    assert_near(number_at(result, "sites/0/cost_ns"), 606 * US * ROUNDS, 0.001);
    json_decref(result);
}

static void test_a_stream_waits_for_an_event(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (int i = 0; i < ROUNDS; i++) {
        COPY(&b, 1, 50 * MS, .pinned = true, .async = true, .stream = STREAM_A);
        make_call(
            &b, 2,
            (mt_call){0, US, .call_class = MT_CALL_EVENT_RECORD, .stream = STREAM_A, .handle = 9});
        make_call(
            &b, 3,
            (mt_call){0, US, .call_class = MT_CALL_STREAM_WAIT, .stream = STREAM_B, .handle = 9});
        b.stream_ns[STREAM_B] = b.stream_ns[STREAM_A];
        launch(&b, 4, 20 * US, STREAM_B);
        synchronise(&b, STREAM_B);
    }
    json_t *result = finish(&b);
    assert_near(number_at(result, "totals/cost_ns"), MS * ROUNDS, 0.01);
    json_decref(result);
}

static void test_parallel_ranks_are_not_summed(void **state)
{
    (void)state;
    static const char *const names[] = {"0.mtrace", "1.mtrace", "3.mtrace"};
    for (int i = 0; i < 3; i++) {
        builder b = begin_program(names[i]);
        mt_writer_fact(b.writer, -1, MT_FACT_RANK, (char[]){names[i][0], '\0'});
        mt_writer_fact(b.writer, -1, MT_FACT_WORLD_SIZE, "4");
        mt_writer_fact(b.writer, 0, MT_FACT_UUID, "the same");
        upload_loop(&b, 1, i == 1 ? 2 * ROUNDS : ROUNDS);
        end_program(&b);
    }
    json_t *result = analyse(".");
    assert_near(number_at(result, "findings/0/count"), 4 * ROUNDS, 0);
    assert_near(number_at(result, "findings/0/saving_ns"), upload_saving_ns(2 * ROUNDS), 0.001);
    assert_near(number_at(result, "totals/saving_ns"), upload_saving_ns(2 * ROUNDS), 0.001);
    assert_holds(text_at(result, "alerts/0"), "(rank 2)");
    assert_holds(text_at(result, "notes/0"), "3 processes share GPU 0");
    assert_holds(text_at(result, "notes/1"), "Rank 1 is the slow one");
    json_decref(result);
}

static void test_parallel_threads_are_not_summed_and_the_joiner_follows_them(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    uint64_t fork_ns = b.now_ns;
    /* Each works twice as long as it copies, so that the two never meet on the link. */
    for (int i = 0; i < 2 * ROUNDS; i++) {
        b.thread = 2 + i % 2;
        b.now_ns = fork_ns + (uint64_t)i * 1500 * US;
        COPY(&b, 1, BYTES, .stream = STREAM_A + i % 2);
    }
    b.thread = 1;
    b.idle_ns = b.now_ns - fork_ns;
    synchronise(&b, 0);
    json_t *result = finish(&b);
    assert_near(number_at(result, "findings/0/saving_ns"), upload_saving_ns(ROUNDS), 0.02);
    json_decref(result);
}

static void test_the_tracers_cost_is_not_a_saving(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (uint64_t i = 0; i < 1000; i++)
        COPY(&b, 1, 4, .pinned = true, .host_offset = 4 * i, .device_offset = 4 * i);
    end_program(&b);
    /* A machine on which 3 of the 10 us of each copy are the tracer's. */
    json_t *reference = model_reference();
    json_object_del(json_object_get(reference, "curves"), "h2d.pinned.blocking");
    add_point(json_object_get(reference, "curves"), "h2d.pinned.blocking", 4 * KIB, 7 * US);
    add_point(json_object_get(reference, "traced"), "h2d.pinned.blocking", 4 * KIB, 10 * US);
    json_t *result =
        analyse_with(TRACE, (mt_walk_options){.reference_path = save_reference(reference)}, NULL);
    assert_near(number_at(result, "findings/0/saving_ns"), 7 * MS, 0.01);
    assert_near(number_at(result, "totals/tracer_ns"), 3 * MS, 0.01);
    json_decref(result);
}

/* The tracer's share of 100 launches of 10 us, each of which follows work of its own, less that
 * work. */
static double tracer_ns_in_slow_launches(uint64_t work_ns)
{
    builder b = begin_program(TRACE);
    for (int i = 0; i < 100; i++) {
        add_event(&b, (mt_event){MT_EVENT_PHASE,
                                 .phase = {b.now_ns, work_ns, b.thread, MT_PHASE_PROFILER}});
        b.now_ns += work_ns;
        queue_op(&b, (mt_op){0, US, .kind = MT_OP_KERNEL, .stream = MT_STREAM_LEGACY}, US);
        make_call(&b, 1,
                  (mt_call){0, 10 * US, .call_class = MT_CALL_LAUNCH, .stream = MT_STREAM_LEGACY});
    }
    synchronise(&b, 0);
    end_program(&b);
    json_t *reference = model_reference();
    add_point(json_object_get(reference, "curves"), "launch.async", 0, 3 * US);
    add_point(json_object_get(reference, "traced"), "launch.async", 0, 4 * US);
    json_t *result =
        analyse_with(TRACE, (mt_walk_options){.reference_path = save_reference(reference)}, NULL);
    double tracer_ns = number_at(result, "totals/tracer_ns");
    json_decref(result);
    assert_int_equal(remove(TRACE), 0);
    return tracer_ns - 100 * (double)work_ns;
}

static void test_a_launch_that_a_hash_left_cold_is_the_tracers_cost(void **state)
{
    (void)state;
    assert_near(tracer_ns_in_slow_launches(10 * US), 100 * US, 0.01);
    assert_near(tracer_ns_in_slow_launches(300 * US), 700 * US, 0.01);
}

static void test_a_wait_for_something_unseen_is_not_charged_to_a_copy(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (int i = 0; i < ROUNDS; i++) {
        b.stream_ns[STREAM_A] = b.now_ns + 10 * MS; /* a host callback */
        COPY(&b, 1, 4, .down = true, .pinned = true, .async = i % 2, .stream = STREAM_A);
        synchronise(&b, STREAM_A);
    }
    json_t *result = finish(&b);
    assert_true(number_at(result, "totals/cost_ns") < 10 * US * ROUNDS);
    assert_int_equal(json_array_size(value_at(result, "findings")), 0);
    json_decref(result);
}

static void test_a_small_upload_that_did_block_is_not_charged_for_the_kernel(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (int i = 0; i < ROUNDS; i++) {
        launch(&b, 1, 10 * MS, 0);
        COPY(&b, 2, KIB);
    }
    json_t *result = finish(&b);
    assert_near(number_at(result, "waiting/0/wait_ns"), 10 * MS * ROUNDS, 0.001);
    assert_true(number_at(result, "transfers/0/time_ns") < 20 * US * ROUNDS);
    json_decref(result);
}

static void test_a_copy_by_the_cpu_is_not_charged_for_the_kernel(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    launch(&b, 1, 100 * MS, 0);
    make_call(&b, 2,
              (mt_call){0, 101 * MS, .call_class = MT_CALL_COPY, .bytes = BYTES,
                        .direction = MT_DIR_H2H, .src_kind = MT_KIND_MANAGED,
                        .dst_kind = MT_KIND_PAGEABLE});
    json_t *result = finish(&b);
    assert_near(number_at(result, "totals/cost_ns"), MS, 0.01);
    json_decref(result);
}

static void test_a_watchdog_thread_does_not_hide_a_saving(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    uint64_t woke_ns = b.now_ns;
    for (int i = 0; i < ROUNDS; i++) {
        upload_loop(&b, 1, 5);
        uint64_t now_ns = b.now_ns;
        b.now_ns -= 900 * US;
        b.thread = 2;
        b.idle_ns = b.now_ns - woke_ns;
        make_call(&b, 2, (mt_call){0, US, .call_class = MT_CALL_SYNC_EVENT, .flags = MT_FLAG_POLL});
        woke_ns = b.now_ns;
        b.thread = 1;
        b.now_ns = now_ns;
    }
    json_t *result = finish(&b);
    assert_near(number_at(result, "findings/0/saving_ns"), upload_saving_ns(5 * ROUNDS), 0.01);
    json_decref(result);
}

static void test_an_async_copy_that_is_slow_to_return_is_not_a_blocking_one(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    launch(&b, 1, 100 * US, STREAM_A);
    queue_op(&b, (mt_op){0, US, .bytes = KIB, .stream = STREAM_A}, 200 * US);
    make_call(&b, 2,
              (mt_call){0, 200 * US, .call_class = MT_CALL_COPY, .bytes = KIB, .stream = STREAM_A,
                        .flags = MT_FLAG_ASYNC, .direction = MT_DIR_H2D,
                        .src_kind = MT_KIND_PINNED});
    json_t *result = finish(&b);
    assert_true(json_is_null(value_at(result, "blocking")));
    json_decref(result);
}

static void test_a_launcher_that_makes_no_call_is_not_a_rank(void **state)
{
    (void)state;
    static const char *const names[] = {"0.mtrace", "1.mtrace"};
    for (int i = 0; i < 2; i++) {
        builder b = begin_program(names[i]);
        mt_writer_fact(b.writer, -1, MT_FACT_RANK, (char[]){names[i][0], '\0'});
        mt_writer_fact(b.writer, 0, MT_FACT_GPU, "NVIDIA H200");
        upload_loop(&b, 1, 10);
        end_program(&b);
    }
    builder launcher = {begin_trace("l.mtrace", (mt_writer_options){7, 1, BORN_NS, BORN_NS, 0}),
                        .now_ns = BORN_NS};
    set_coverage(&launcher, SEES_ALL, MT_COVERAGE_NORMAL, "");
    end_program(&launcher);
    json_t *result = analyse_with(".", (mt_walk_options){0}, NULL);
    assert_int_equal(json_array_size(value_at(result, "notes")), 1);
    assert_holds(text_at(result, "notes/0"), "Savings rest on a reference from another machine");
    json_decref(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_a_copy_that_waits_for_a_kernel_is_not_charged_for_it),
        IN_SCRATCH(test_hidden_work_costs_and_saves_nothing),
        IN_SCRATCH(test_an_async_copy_is_charged_once_where_the_host_waits),
        IN_SCRATCH(test_a_stream_waits_for_an_event),
        IN_SCRATCH(test_parallel_ranks_are_not_summed),
        IN_SCRATCH(test_parallel_threads_are_not_summed_and_the_joiner_follows_them),
        IN_SCRATCH(test_the_tracers_cost_is_not_a_saving),
        IN_SCRATCH(test_a_launch_that_a_hash_left_cold_is_the_tracers_cost),
        IN_SCRATCH(test_a_wait_for_something_unseen_is_not_charged_to_a_copy),
        IN_SCRATCH(test_a_small_upload_that_did_block_is_not_charged_for_the_kernel),
        IN_SCRATCH(test_a_copy_by_the_cpu_is_not_charged_for_the_kernel),
        IN_SCRATCH(test_a_watchdog_thread_does_not_hide_a_saving),
        IN_SCRATCH(test_an_async_copy_that_is_slow_to_return_is_not_a_blocking_one),
        IN_SCRATCH(test_a_launcher_that_makes_no_call_is_not_a_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
