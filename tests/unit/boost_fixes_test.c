/* The fixes that libmemtrace-boost.so gives, and what the report predicts of them. */
#include "tests/unit/pairs.h"

enum {
    BYTES = 32 * MIB,
    SETUP_NS = 5 * MS,
    STAGED_BYTES_PER_NS = 32,
    FRESH_BYTES_PER_NS = 8,
};

/* What staging takes off one warm copy of the model's. */
static double gain_ns(uint64_t bytes)
{
    return (double)(STAGING_NS + link_ns(MT_KIND_PAGEABLE, bytes) + RETURN_NS) -
           (double)bytes / STAGED_BYTES_PER_NS;
}

static json_t *analyse_staged(double bytes_per_ns)
{
    json_t *reference = model_reference();
    json_t *curves = json_object_get(reference, "curves");
    add_point(curves, "boost.setup", 0, SETUP_NS);
    add_point(curves, "boost.h2d.blocking", MIB, MIB / bytes_per_ns);
    add_point(curves, "boost.d2h.blocking", MIB, MIB / bytes_per_ns);
    add_point(curves, "boost.d2h.cold.blocking", MIB, (double)MIB / FRESH_BYTES_PER_NS);
    add_point(curves, "boost.d2h.huge.blocking", MIB, MIB / bytes_per_ns);
    return analyse_with("t.mtrace", (mt_walk_options){.reference_path = save_reference(reference)},
                        NULL);
}

static json_t *staged_report_on(builder *b)
{
    synchronise(b, 0);
    end_program(b);
    return analyse_staged(STAGED_BYTES_PER_NS);
}

/* The first finding's fix with this remedy; NULL if it has none. */
static const json_t *fix_with(const json_t *result, const char *remedy)
{
    const json_t *fixes = value_at(result, "findings/0/fixes");
    assert_true(json_array_size(fixes) > 0);
    for (size_t i = 0; i < json_array_size(fixes); i++) {
        if (strcmp(text_at(json_array_get(fixes, i), "remedy"), remedy) == 0)
            return json_array_get(fixes, i);
    }
    return NULL;
}

static builder upload_loop(uint64_t bytes)
{
    builder b = begin_anew("t.mtrace");
    for (int i = 0; i < ROUNDS; i++)
        COPY(&b, LINE, bytes);
    return b;
}

static void test_staging_follows_the_first_fix_and_is_priced_only_if_measured(void **state)
{
    (void)state;
    builder b = upload_loop(BYTES);
    json_t *result = staged_report_on(&b);
    const json_t *fix = fix_with(result, "staging");
    assert_ptr_equal(fix, value_at(result, "findings/0/fixes/1"));
    assert_near(number_at(fix, "saving_ns"), ROUNDS * gain_ns(BYTES) - SETUP_NS, 0.005);
    assert_true(json_is_false(value_at(fix, "needs_source")));
    assert_holds(text_at(fix, "text"), "memtrace boost --with staging");
    assert_near(number_at(result, "boost/savings/0/saving_ns"), number_at(fix, "saving_ns"), 0);

    json_t *unmeasured = analyse("t.mtrace");
    assert_true(json_is_null(value_at(fix_with(unmeasured, "staging"), "saving_ns")));
    assert_null(value_at(unmeasured, "boost/savings/0"));
    assert_true(json_is_null(value_at(result, "findings/0/fixes/0/remedy")));
    assert_true(json_equal(value_at(result, "findings/0/fixes/0"),
                           value_at(unmeasured, "findings/0/fixes/0")));
    assert_true(json_equal(value_at(result, "totals"), value_at(unmeasured, "totals")));
    json_decref(unmeasured);
    json_decref(result);
}

static void test_staging_is_not_offered_for_small_copies_or_where_it_is_no_faster(void **state)
{
    (void)state;
    builder b = upload_loop(256 * KIB);
    json_t *result = staged_report_on(&b);
    assert_null(fix_with(result, "staging"));
    json_decref(result);

    b = upload_loop(BYTES);
    end_program(&b);
    result = analyse_staged(10);
    assert_null(fix_with(result, "staging"));
    json_decref(result);
}

static void test_the_copies_before_staging_starts_gain_nothing(void **state)
{
    (void)state;
    builder b = upload_loop(BYTES / 8);
    json_t *result = staged_report_on(&b);
    assert_near(number_at(fix_with(result, "staging"), "saving_ns"),
                (ROUNDS - 7) * gain_ns(BYTES / 8) - SETUP_NS, 0.01);
    json_decref(result);
}

static builder single_uploads(int lines)
{
    builder b = begin_anew("t.mtrace");
    for (int line = 1; line <= lines; line++)
        COPY(&b, line, BYTES, .host_offset = (uint64_t)line * 2 * BYTES);
    return b;
}

static void test_lines_that_copy_once_are_one_finding_and_share_the_set_up(void **state)
{
    (void)state;
    builder b = single_uploads(6);
    json_t *result = staged_report_on(&b);
    assert_int_equal(json_array_size(value_at(result, "findings")), 1);
    assert_int_equal(json_array_size(value_at(result, "findings/0/fixes")), 1);
    assert_int_equal(json_array_size(value_at(result, "findings/0/other_sites")), 5);
    assert_near(number_at(result, "findings/0/saving_ns"), 6 * gain_ns(BYTES) - SETUP_NS, 0.01);
    assert_near(number_at(result, "totals/saving_ns"), number_at(result, "findings/0/saving_ns"),
                0);
    assert_null(row_of_rule(result, "checked", "pageable"));
    check_fix(result, "boost-staging", false);
    check_silent(analyse("t.mtrace"), "pageable");
}

static void test_a_copy_that_gains_less_than_the_set_up_stays_checked(void **state)
{
    (void)state;
    builder b = single_uploads(1);
    json_t *result = staged_report_on(&b);
    assert_holds(text_at(row_of_rule(result, "checked", "pageable"), "text"), "pinning would gain");
    assert_null(value_at(result, "boost/savings/0"));
    check_silent(result, "pageable");
}

static void test_fresh_destinations_are_priced_as_fresh_and_counted_once(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    for (uint64_t i = 0; i < ROUNDS; i++)
        COPY(&b, LINE, BYTES, .down = true, .host_offset = i * 2 * BYTES, .faults = BYTES / 4096,
             .extra_ns = touch_ns(BYTES));
    json_t *result = staged_report_on(&b);
    double copy_ns = (double)(STAGING_NS + link_ns(MT_KIND_PAGEABLE, BYTES) + touch_ns(BYTES));
    double saving_ns = ROUNDS * (copy_ns - (double)BYTES / FRESH_BYTES_PER_NS) - SETUP_NS;
    assert_string_equal(text_at(result, "findings/0/rule"), "cold-pages");
    assert_near(number_at(fix_with(result, "staging"), "saving_ns"), saving_ns, 0.01);
    assert_near(number_at(result, "boost/savings/0/saving_ns"), saving_ns, 0.01);
    assert_string_equal(text_at(fix_with(result, "huge-pages"), "id"), "huge-heap");
    check_silent(result, "pageable");
}

static void test_an_active_remedy_is_named_and_not_offered(void **state)
{
    (void)state;
    builder b = upload_loop(BYTES);
    mt_writer_fact(b.writer, MT_PROCESS, MT_FACT_BOOST, "staging,pool-keep");
    json_t *result = staged_report_on(&b);
    assert_null(fix_with(result, "staging"));
    assert_null(value_at(result, "boost/savings/0"));
    assert_string_equal(text_at(result, "boost/active/1"), "pool-keep");
    assert_holds(text_at(result, "notes/0"), "libmemtrace-boost.so (staging, pool-keep)");
    json_decref(result);

    b = upload_loop(BYTES);
    mt_writer_fact(b.writer, MT_PROCESS, MT_FACT_BOOST, "prefetch");
    result = staged_report_on(&b);
    assert_non_null(fix_with(result, "staging"));
    json_decref(result);
}

/* The host works after each free, so a fix that also ended the free's wait would gain more. */
static builder churn(uint64_t kind, uint64_t growth_bytes)
{
    builder b = begin_anew("t.mtrace");
    for (uint64_t i = 0; i < ROUNDS; i++) {
        allocate(&b, LINE, kind, 0x1000, MIB + i * growth_bytes);
        launch(&b, 11, 300 * US, 0);
        release(&b, 12, 0x1000);
        b.now_ns += 300 * US;
    }
    return b;
}

static void test_the_caches_keep_the_frees_wait(void **state)
{
    (void)state;
    builder b = churn(MT_KIND_DEVICE, 0);
    json_t *result = report_on(&b);
    double saving_ns = number_at(fix_with(result, "device-cache"), "saving_ns");
    assert_near(saving_ns, (ROUNDS - 1) * (ALLOCATE_NS + FREE_NS - RETURN_NS), 0.04);
    assert_true(number_at(result, "findings/0/saving_ns") > 2 * saving_ns);
    json_decref(result);

    b = churn(MT_KIND_PINNED, 0);
    result = report_on(&b);
    assert_near(number_at(fix_with(result, "pinned-cache"), "saving_ns"),
                (ROUNDS - 1) * (register_ns(MIB) + FREE_NS - RETURN_NS), 0.04);
    json_decref(result);
}

static void test_no_cache_is_offered_for_growing_or_managed_blocks(void **state)
{
    (void)state;
    for (int is_managed = 0; is_managed < 2; is_managed++) {
        builder b = is_managed ? churn(MT_KIND_MANAGED, 0) : churn(MT_KIND_DEVICE, MIB);
        json_t *result = report_on(&b);
        assert_string_equal(text_at(result, "findings/0/rule"), "alloc-churn");
        assert_null(fix_with(result, "device-cache"));
        json_decref(result);
    }
}

static json_t *report_on_pool(uint64_t emptying_class)
{
    builder b = begin_anew("t.mtrace");
    for (int i = 0; i < ROUNDS; i++) {
        make_call(&b, LINE,
                  (mt_call){0, 300 * US, .call_class = MT_CALL_ALLOC, .flags = MT_FLAG_ASYNC,
                            .dst = 0x1000, .bytes = MIB, .dst_kind = MT_KIND_DEVICE});
        make_call(
            &b, 11,
            (mt_call){0, US, .call_class = MT_CALL_FREE, .flags = MT_FLAG_ASYNC, .dst = 0x1000});
        make_call(&b, 12, (mt_call){0, 200 * US, .call_class = emptying_class});
    }
    return report_on(&b);
}

static void test_pool_keep_is_offered_unless_the_program_trims(void **state)
{
    (void)state;
    json_t *result = report_on_pool(MT_CALL_SYNC_DEVICE);
    assert_near(number_at(fix_with(result, "pool-keep"), "saving_ns"), 494 * US * (ROUNDS - 1),
                0.01);
    json_decref(result);
    result = report_on_pool(MT_CALL_POOL_TRIM);
    assert_null(fix_with(result, "pool-keep"));
    json_decref(result);
}

static void test_prefetch_is_a_bound_on_the_kernels_stalls_alone(void **state)
{
    (void)state;
    json_t *result =
        analyse_with(TEST_DATA "/managed-ping-pong.mtrace", (mt_walk_options){0}, NULL);
    const json_t *fix = fix_with(result, "prefetch");
    assert_true(json_is_true(value_at(fix, "bound")));
    assert_true(number_at(fix, "saving_ns") > 0);
    assert_true(number_at(fix, "saving_ns") < number_at(result, "findings/0/saving_ns"));
    json_decref(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_staging_follows_the_first_fix_and_is_priced_only_if_measured),
        IN_SCRATCH(test_staging_is_not_offered_for_small_copies_or_where_it_is_no_faster),
        IN_SCRATCH(test_the_copies_before_staging_starts_gain_nothing),
        IN_SCRATCH(test_lines_that_copy_once_are_one_finding_and_share_the_set_up),
        IN_SCRATCH(test_a_copy_that_gains_less_than_the_set_up_stays_checked),
        IN_SCRATCH(test_fresh_destinations_are_priced_as_fresh_and_counted_once),
        IN_SCRATCH(test_an_active_remedy_is_named_and_not_offered),
        IN_SCRATCH(test_the_caches_keep_the_frees_wait),
        IN_SCRATCH(test_no_cache_is_offered_for_growing_or_managed_blocks),
        IN_SCRATCH(test_pool_keep_is_offered_unless_the_program_trims),
        IN_SCRATCH(test_prefetch_is_a_bound_on_the_kernels_stalls_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
