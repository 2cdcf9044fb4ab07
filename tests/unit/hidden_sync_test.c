/* The hidden-sync rule: a small memory call that keeps the host from running ahead of the GPU. */
#include "tests/unit/frameworks.h"
#include "tests/unit/pairs.h"

enum {
    KERNEL_NS = 1000000,
    HOST_NS = 400000, /* the host's own work in each step */
};

static void step(builder *b)
{
    b->now_ns += HOST_NS;
    launch(b, 5, KERNEL_NS, 0);
}

static void logged_value(builder *b, bool fixed)
{
    for (uint64_t i = 0; i < ROUNDS; i++) {
        step(b);
        COPY(b, LINE, 4, .down = true, .pinned = fixed, .async = fixed, .host_offset = 4 * i);
    }
}

static const json_t *fix_with_id(const json_t *finding, const char *id)
{
    const json_t *fixes = value_at(finding, "fixes");
    for (size_t i = 0; i < json_array_size(fixes); i++) {
        if (strcmp(text_at(json_array_get(fixes, i), "id"), id) == 0)
            return json_array_get(fixes, i);
    }
    return NULL;
}

static void test_a_read_costs_the_idle_time_after_it_and_its_saving_is_a_bound(void **state)
{
    (void)state;
    json_t *result = check_pair(logged_value, "hidden-sync", 0.02);
    /* The last read has no step after it. */
    assert_near(number_at(result, "totals/wait_cost_ns"), HOST_NS * (ROUNDS - 1), 0.02);
    assert_near(number_at(result, "totals/saving_ns"), 0, 0);
    check_fix(result, "read-later", true);
}

static void test_a_loop_that_needs_the_value_is_offered_other_fixes(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    logged_value(&b, false);
    json_t *result = report_on(&b);
    const json_t *finding = value_at(result, "findings/0");
    assert_near(number_at(fix_with_id(finding, "read-one-step-late"), "saving_ns"),
                HOST_NS * (ROUNDS - 1), 0.05);
    /* One read in ten stays. */
    assert_near(number_at(fix_with_id(finding, "test-less-often"), "saving_ns"),
                0.9 * HOST_NS * ROUNDS, 0.05);
    json_decref(result);
}

static void item_in_a_loop(builder *b, bool fixed)
{
    route_line(b, LINE, VIA_TORCH);
    for (int i = 0; i < ROUNDS; i++) {
        step(b);
        if (!fixed)
            PAIRED_COPY(b, LINE, 4, .down = true, .pinned = true);
    }
}
FIX_TEST(item_in_a_loop, "hidden-sync", 0.01, "read-later", true)

static void indexing_with_a_mask(builder *b, bool fixed)
{
    route_line(b, LINE, VIA_TORCH_MASK);
    for (int i = 0; i < ROUNDS; i++) {
        step(b);
        if (!fixed)
            PAIRED_COPY(b, LINE, 4, .down = true);
    }
}
FIX_TEST(indexing_with_a_mask, "hidden-sync", 0.01, "fixed-shape", true)

/* The fixed upload goes into the command buffer, which the model has as a queued pinned copy. */
static void small_upload(builder *b, bool fixed)
{
    route_line(b, LINE, VIA_TORCH);
    for (int i = 0; i < ROUNDS; i++) {
        step(b);
        if (fixed)
            COPY(b, LINE, 64, .pinned = true, .async = true);
        else
            PAIRED_COPY(b, LINE, 64);
    }
}
FIX_TEST(small_upload, "hidden-sync", 0.03, "queue-upload", false)

static void test_an_uploads_wait_is_a_bound_if_it_may_guard_a_download(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    for (int i = 0; i < ROUNDS; i++) {
        step(&b);
        COPY(&b, 6, 64, .down = true, .pinned = true, .async = true, .host_offset = MIB);
        PAIRED_COPY(&b, LINE, 64);
    }
    json_t *result = report_on(&b);
    assert_holds(text_at(result, "findings/0/evidence"), "may need the wait");
    check_fix(result, "queue-upload", true);
}

static void host_to_host(builder *b, bool fixed)
{
    for (int i = 0; i < ROUNDS; i++) {
        step(b);
        if (fixed)
            b->now_ns += host_copy_ns(KIB);
        else
            make_call(b, LINE,
                      (mt_call){0, gpu_idle_ns(b) - b->now_ns + RETURN_NS,
                                .call_class = MT_CALL_COPY, .bytes = KIB, .direction = MT_DIR_H2H,
                                .src_kind = MT_KIND_PAGEABLE, .dst_kind = MT_KIND_PAGEABLE,
                                .stream = MT_STREAM_LEGACY});
    }
}
FIX_TEST(host_to_host, "hidden-sync", 0.01, "copy-on-cpu", false)

/* It waits for the stream, whatever its name says. */
static void async_between_pinned_buffers(builder *b, bool fixed)
{
    for (int i = 0; i < ROUNDS; i++) {
        step(b);
        if (fixed)
            b->now_ns += host_copy_ns(KIB);
        else
            make_call(b, LINE,
                      (mt_call){0, gpu_idle_ns(b) - b->now_ns + RETURN_NS,
                                .call_class = MT_CALL_COPY, .bytes = KIB, .direction = MT_DIR_H2H,
                                .src_kind = MT_KIND_PINNED, .dst_kind = MT_KIND_PINNED,
                                .stream = MT_STREAM_LEGACY, .flags = MT_FLAG_ASYNC});
    }
}
FIX_TEST(async_between_pinned_buffers, "hidden-sync", 0.01, "copy-on-cpu", false)

static void test_a_memset_of_host_memory_costs_no_less_than_its_fix_saves(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    for (int i = 0; i < ROUNDS; i++) {
        launch(&b, 5, KERNEL_NS, 0);
        make_call(&b, LINE,
                  (mt_call){0, gpu_idle_ns(&b) - b.now_ns + 900 * US, .call_class = MT_CALL_MEMSET,
                            .bytes = KIB, .dst_kind = MT_KIND_PINNED, .stream = MT_STREAM_LEGACY});
        b.now_ns += HOST_NS;
    }
    json_t *result = report_on(&b);
    assert_near(number_at(result, "findings/0/saving_ns"), (900 * US + HOST_NS) * ROUNDS, 0.01);
    assert_near(number_at(result, "findings/0/cost_ns"), (900 * US + HOST_NS) * ROUNDS, 0.01);
    check_fix(result, "set-on-cpu", false);
}

static void test_a_read_after_which_the_host_has_nothing_to_do_is_only_waiting(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    for (int i = 0; i < ROUNDS; i++) {
        launch(&b, 5, KERNEL_NS, 0);
        COPY(&b, LINE, 4, .down = true);
    }
    json_t *result = report_on(&b);
    assert_near(number_at(result, "waiting/0/wait_ns"), KERNEL_NS * ROUNDS, 0.01);
    check_silent(result, "hidden-sync");
}

static void test_a_read_before_the_programs_own_synchronise_hides_nothing(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    for (int i = 0; i < ROUNDS; i++) {
        step(&b);
        COPY(&b, LINE, 4, .down = true);
        synchronise(&b, 0);
    }
    check_silent(report_on(&b), "hidden-sync");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_a_read_costs_the_idle_time_after_it_and_its_saving_is_a_bound),
        IN_SCRATCH(test_a_loop_that_needs_the_value_is_offered_other_fixes),
        IN_SCRATCH(test_item_in_a_loop),
        IN_SCRATCH(test_indexing_with_a_mask),
        IN_SCRATCH(test_small_upload),
        IN_SCRATCH(test_an_uploads_wait_is_a_bound_if_it_may_guard_a_download),
        IN_SCRATCH(test_host_to_host),
        IN_SCRATCH(test_async_between_pinned_buffers),
        IN_SCRATCH(test_a_memset_of_host_memory_costs_no_less_than_its_fix_saves),
        IN_SCRATCH(test_a_read_after_which_the_host_has_nothing_to_do_is_only_waiting),
        IN_SCRATCH(test_a_read_before_the_programs_own_synchronise_hides_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
