/* The rules on the fixed cost of a copy: small-copies and blocking-chain. */
#include "tests/unit/frameworks.h"
#include "tests/unit/pairs.h"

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
        json_t *result = analyse("t.mtrace");
        assert_int_equal(json_array_size(value_at(result, "findings")), !lone);
        if (!lone) {
            assert_near(number_at(result, "findings/0/saving_ns"), 5 * MS, 0.01);
            assert_holds(text_at(result, "findings/0/fix"), "one kernel");
        }
        json_decref(result);
        assert_int_equal(remove("t.mtrace"), 0);
    }
}

static void chain(builder *b, bool fixed)
{
    for (uint64_t i = 0; i < ROUNDS; i++)
        COPY(b, LINE, 256 * KIB, .pinned = true, .async = fixed, .host_offset = i * MIB);
}
PAIR_TEST(chain, "blocking-chain", 0.02, "each waited for")

static void chain_written_out(builder *b, bool fixed)
{
    for (int i = 0; i < 40; i++)
        COPY(b, LINE + i, 256 * KIB, .pinned = true, .async = fixed, .host_offset = i * MIB);
}
PAIR_TEST(chain_written_out, "blocking-chain", 0.05, "on 39 lines from here")

static void test_copies_of_one_buffer_are_no_chain(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    for (uint64_t i = 0; i < ROUNDS; i++)
        COPY(&b, LINE, 256 * KIB, .pinned = true, .device_offset = i * MIB);
    check_silent(report_on(&b), "blocking-chain");
}

static void paired_downloads(builder *b, bool fixed)
{
    route_line(b, LINE, VIA_CUPY);
    for (uint64_t i = 0; i < ROUNDS; i++) {
        COPY(b, LINE, 256 * KIB, .down = true, .pinned = true, .async = true,
             .host_offset = i * MIB);
        if (!fixed)
            synchronise_at(b, LINE, MT_STREAM_LEGACY);
    }
}

/* The host may need one download to know the next, so the saving is a bound. */
static void test_a_frameworks_copy_and_synchronise_make_a_chain(void **state)
{
    (void)state;
    json_t *result = check_pair(paired_downloads, "blocking-chain", 0.02);
    assert_holds(text_at(result, "findings/0/fix"), "blocking=False");
    check_fix(result, "queue-copies", true);
}

static void test_a_download_that_the_host_then_works_on_is_in_no_chain(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    for (uint64_t i = 0; i < ROUNDS; i++) {
        COPY(&b, LINE, 256 * KIB, .down = true, .pinned = true, .host_offset = i * MIB);
        b.now_ns += 20 * US;
    }
    check_silent(report_on(&b), "blocking-chain");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_contiguous_pieces),
        IN_SCRATCH(test_scattered_async_pieces),
        IN_SCRATCH(test_read_after_each_short_kernel),
        IN_SCRATCH(test_small_copies_on_neighbouring_lines_are_one_run),
        IN_SCRATCH(test_threads_in_step_make_no_run_of_their_lone_copies),
        IN_SCRATCH(test_a_polled_flag_is_not_to_be_packed),
        IN_SCRATCH(test_small_copies_on_the_device_count_only_in_runs),
        IN_SCRATCH(test_chain),
        IN_SCRATCH(test_chain_written_out),
        IN_SCRATCH(test_copies_of_one_buffer_are_no_chain),
        IN_SCRATCH(test_a_frameworks_copy_and_synchronise_make_a_chain),
        IN_SCRATCH(test_a_download_that_the_host_then_works_on_is_in_no_chain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
