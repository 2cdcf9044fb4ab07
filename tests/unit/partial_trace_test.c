/* Figures for a run that the trace has only in part: light mode, the size limit, a delay, a filter,
 * or no GPU times. */
#include "tests/unit/frameworks.h"
#include "tests/unit/uploads.h"
#include <time.h>

static void test_light_mode_scales_from_its_samples(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    mt_writer_fact(b.writer, -1, MT_FACT_MODE, "light");
    b.now_ns += 1000 * MS;
    for (int window = 0; window < 5; window++) {
        upload_loop(&b, 1, 5);
        set_coverage(&b, SEES_ALL & ~MT_SEES_GPU, MT_COVERAGE_SAMPLING, "");
        upload_loop(&b, 1, 95);
        set_coverage(&b, SEES_ALL, MT_COVERAGE_SAMPLING, "");
    }
    json_t *result = finish(&b);
    assert_string_equal(text_at(result, "timing"), "sampled");
    assert_near(number_at(result, "findings/0/count"), 500, 0);
    assert_near(number_at(result, "findings/0/saving_ns"), upload_saving_ns(500), 0.01);
    assert_holds(text_at(result, "notes/0"), "scaled from the samples");
    assert_holds(text_at(result, "notes/0"), "for 5.0% of");
    json_decref(result);
}

static void test_without_gpu_times_a_saving_is_a_bound_and_a_wait_is_no_cost(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    set_coverage(&b, MT_SEES_WRAPPERS, MT_COVERAGE_FAILURE, "CUPTI is missing");
    allocate(&b, 1, MT_KIND_DEVICE, 0x1000, MIB);
    for (int i = 0; i < ROUNDS; i++) {
        launch(&b, 2, 5 * MS, 0);
        upload_loop(&b, 3, 1);
    }
    json_t *result = finish(&b);
    assert_string_equal(text_at(result, "timing"), "host");
    assert_holds(text_at(result, "alerts/0"), "CUPTI is missing");
    assert_true(json_is_true(value_at(result, "findings/0/bound")));
    assert_near(number_at(result, "findings/0/saving_ns"), upload_saving_ns(ROUNDS), 0.15);
    json_decref(result);
}

static void test_a_run_that_was_not_watched_has_no_cost_figure(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    set_coverage(&b, MT_SEES_WRAPPERS, MT_COVERAGE_FAILURE, "CUPTI is missing");
    json_t *result = finish(&b);
    assert_true(json_is_null(value_at(result, "totals/cost_ns")));
    assert_holds(text_at(result, "verdict"), "could not be watched");
    json_decref(result);
}

static void test_filters(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    upload_loop(&b, 1, 10);
    uint64_t middle_ns = b.now_ns - BORN_NS;
    COPY(&b, 2, KIB, .stream = STREAM_A);
    b.device = 1;
    upload_loop(&b, 3, 20);
    end_program(&b);
    const struct {
        mt_filter filter;
        int copies;
    } cases[] = {{{.to_ns = middle_ns}, 10},
                 {{.from_ns = middle_ns}, 21},
                 {{.by_device = true, .device = 1}, 20},
                 {{.by_stream = true, .stream = STREAM_A}, 1}};
    for (size_t i = 0; i < MT_COUNT_OF(cases); i++) {
        json_t *result = analyse_with(TRACE, (mt_walk_options){.filter = cases[i].filter}, NULL);
        assert_near(number_at(result, "totals/copies"), cases[i].copies, 0);
        assert_int_equal(json_array_size(value_at(result, "alerts")), 0);
        json_decref(result);
    }
}

static void test_a_kernel_launched_between_windows_is_not_charged_to_copy_or_free(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    mt_writer_fact(b.writer, -1, MT_FACT_MODE, "light");
    upload_loop(&b, 1, 5);
    for (int window = 0; window < 5; window++) {
        set_coverage(&b, SEES_ALL & ~MT_SEES_GPU, MT_COVERAGE_SAMPLING, "");
        upload_loop(&b, 1, 94);
        b.stream_ns[MT_STREAM_LEGACY] = b.now_ns + 100 * MS;
        set_coverage(&b, SEES_ALL, MT_COVERAGE_SAMPLING, "");
        upload_loop(&b, 1, 5);
    }
    set_coverage(&b, SEES_ALL & ~MT_SEES_GPU, MT_COVERAGE_SAMPLING, "");
    b.stream_ns[MT_STREAM_LEGACY] = b.now_ns + 100 * MS;
    release(&b, 2, DEVICE_BUFFER);
    json_t *result = finish(&b);
    assert_near(number_at(result, "findings/0/saving_ns"), upload_saving_ns(500), 0.01);
    assert_true(number_at(result, "totals/allocation_cost_ns") < MS);
    json_decref(result);
}

static void test_a_short_window_of_a_long_run_is_judged_by_itself(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (int i = 0; i < 2; i++) {
        set_coverage(&b, 0, MT_COVERAGE_USER, "the delay has not passed");
        make_call(&b, 2,
                  (mt_call){.call_class = MT_CALL_ALLOC,
                            .flags = MT_FLAG_CARRIED,
                            .dst = 1 + i,
                            .bytes = MIB,
                            .dst_kind = MT_KIND_DEVICE});
        b.now_ns += 1000000 * MS;
        set_coverage(&b, SEES_ALL, MT_COVERAGE_USER, "");
        allocate(&b, 2, MT_KIND_DEVICE, 0x1000 + i, MIB);
        upload_loop(&b, 1, ROUNDS);
    }
    json_t *result = finish(&b);
    assert_near(number_at(result, "findings/0/saving_ns"), upload_saving_ns(2 * ROUNDS), 0.01);
    assert_near(number_at(result, "totals/allocation_cost_ns"), 200 * US, 0.01);
    assert_holds(text_at(result, "verdict"), "in the 0.189 s that were recorded");
    assert_holds(text_at(result, "verdict"), "(100%)");
    json_decref(result);
}

static void test_each_reason_for_not_watching_opens_the_report_once(void **state)
{
    (void)state;
    static const char *const names[] = {"0.mtrace", "1.mtrace", "2.mtrace"};
    for (int i = 0; i < 3; i++) {
        builder b = begin_program(names[i]);
        b.now_ns += i * MS;
        set_coverage(&b, MT_SEES_WRAPPERS, i ? MT_COVERAGE_USER : MT_COVERAGE_FAILURE,
                     i ? "CUPTI is off" : "CUPTI is missing");
        upload_loop(&b, 1, 10);
        end_program(&b);
    }
    json_t *result = analyse(".");
    assert_int_equal(json_array_size(value_at(result, "alerts")), 2);
    json_decref(result);
}

static void test_a_filter_that_selects_nothing_says_so(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    upload_loop(&b, 1, 10);
    end_program(&b);
    json_t *result =
        analyse_with(TRACE, (mt_walk_options){.filter = {.by_device = true, .device = 3}}, NULL);
    assert_holds(text_at(result, "alerts/0"), "selects nothing");
    json_decref(result);
}

static void test_a_job_that_runs_on_another_host_has_not_ended_early(void **state)
{
    (void)state;
    uint64_t now_ns = (uint64_t)time(NULL) * 1000 * MS;
    /* Its clock is a minute ahead, so that a slow test does not make it look silent. */
    mt_writer *writer =
        begin_trace(TRACE, (mt_writer_options){7, INT32_MAX, BORN_NS, now_ns + 60000 * MS, 0});
    mt_writer_fact(writer, -1, MT_FACT_HOST, "another node");
    mt_writer_close(writer);
    json_t *result = analyse(TRACE);
    assert_holds(text_at(result, "alerts/0"), "still running");
    json_decref(result);
}

static void test_a_finding_stands_for_the_calls_that_the_size_limit_removed(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    upload_loop(&b, 1, ROUNDS);
    set_coverage(&b, 0, MT_COVERAGE_REMOVED, "");
    add_event(&b, (mt_event){MT_EVENT_TOTAL,
                             .total = {b.now_ns, 0, stack_of_line(&b, 1), b.api, MT_CALL_COPY,
                                       MT_DIR_H2D, .count = UINT64_C(9) * ROUNDS,
                                       .bytes = UINT64_C(9) * ROUNDS * BYTES}});
    b.now_ns += 9 * (b.now_ns - BORN_NS);
    set_coverage(&b, SEES_ALL, MT_COVERAGE_NORMAL, "");
    json_t *result = finish(&b);
    assert_near(number_at(result, "findings/0/count"), 10 * ROUNDS, 0);
    assert_near(number_at(result, "findings/0/saving_ns"), upload_saving_ns(10 * ROUNDS), 0.001);
    json_decref(result);
}

static void test_prefetches_stay_a_part_of_the_cost_where_faults_cannot_be_seen(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    allocate(&b, 1, MT_KIND_MANAGED, DEVICE_BUFFER, MIB);
    make_call(&b, 2,
              (mt_call){0, MS, .call_class = MT_CALL_PREFETCH, .dst = DEVICE_BUFFER, .bytes = MIB,
                        .direction = MT_DIR_H2D});
    b.now_ns += 100 * MS;
    synchronise(&b, 0);
    json_t *result = finish(&b);
    assert_near(number_at(result, "totals/paging_cost_ns"), MS, 0);
    assert_near(number_at(result, "totals/cost_ns"), MS + ALLOCATE_NS, 0);
    assert_holds(text_at(result, "verdict"), "Nothing that was seen");
    json_decref(result);
}

static json_t *analyse_window(uint64_t from_ns, uint64_t to_ns)
{
    mt_walk_options options = {.reference_path = save_reference(model_reference()),
                               .filter = {.from_ns = from_ns, .to_ns = to_ns}};
    return analyse_with(TRACE, options, NULL);
}

static void test_a_window_is_charged_only_for_the_part_of_a_copy_inside_it(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    b.now_ns = BORN_NS + 10 * MS;
    COPY(&b, 1, 100 * MS); /* takes 10 ms */
    end_program(&b);
    json_t *result = analyse_window(9 * MS, 13 * MS);
    assert_near(number_at(result, "totals/copies"), 1, 0);
    assert_near(number_at(result, "totals/cost_ns"), 3 * MS, 0.001);
    json_decref(result);
}

static void test_a_window_is_not_charged_for_copies_that_it_only_queues(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (int i = 0; i < 10; i++)
        COPY(&b, 1, 50 * MS, .pinned = true, .async = true); /* each runs for 1 ms */
    synchronise(&b, 0);
    end_program(&b);
    json_t *result = analyse_window(0, 2500 * US);
    assert_near(number_at(result, "totals/cost_ns"), 2500 * US, 0.01);
    json_decref(result);
}

static void test_a_process_that_starts_after_a_window_does_not_lengthen_it(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < 2; i++) {
        builder b = begin_later_program(i ? "1.mtrace" : "0.mtrace", i * 5 * MS);
        upload_loop(&b, 1, 10);
        end_program(&b);
    }
    json_t *result = analyse_with(".", (mt_walk_options){.filter = {.to_ns = MS}}, NULL);
    assert_near(number_at(result, "totals/wall_ns"), MS, 0);
    json_decref(result);
}

static void test_a_stretch_that_was_not_recorded_is_not_the_hosts_work_for_a_copy(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    route_line(&b, 1, VIA_TORCH_TEMPORARY);
    for (int i = 0; i < 10; i++) {
        if (i == 5) {
            set_coverage(&b, 0, MT_COVERAGE_USER, "cudaProfilerStop");
            b.now_ns += 1000 * MS;
            set_coverage(&b, SEES_ALL, MT_COVERAGE_USER, "");
        }
        b.now_ns += MS;
        PAIRED_COPY(&b, 1, BYTES);
    }
    json_t *result = finish(&b);
    assert_near(number_at(result, "totals/host_cost_ns"), 10 * MS, 0.001);
    json_decref(result);
}

/* A copy on a stream hides a kernel of 5 ms on the legacy stream. The host then waits for its
 * stream, and works for 5 ms. With the copy free, a blocking stream would still make it wait for
 * the kernel. */
static double cost_on_carried_stream(uint64_t cause, uint64_t stream_flags)
{
    builder b = begin_program(TRACE);
    set_coverage(&b, 0, cause, "");
    b.now_ns += MS;
    make_call(&b, 1,
              (mt_call){.call_class = MT_CALL_STREAM_CREATE,
                        .flags = MT_FLAG_CARRIED,
                        .stream = STREAM_A,
                        .argument = stream_flags});
    b.now_ns += MS;
    set_coverage(&b, SEES_ALL, MT_COVERAGE_NORMAL, "");
    launch(&b, 2, 5 * MS, 0);
    COPY(&b, 3, 300 * MS, .pinned = true, .async = true, .stream = STREAM_A); /* takes 6 ms */
    synchronise(&b, STREAM_A);
    b.now_ns += 5 * MS;
    synchronise(&b, 0);
    json_t *result = finish(&b);
    double cost_ns = number_at(result, "totals/cost_ns");
    json_decref(result);
    assert_int_equal(remove(TRACE), 0);
    return cost_ns;
}

static void test_a_streams_flags_are_carried_over_a_delay_and_the_size_limit(void **state)
{
    (void)state;
    assert_near(cost_on_carried_stream(MT_COVERAGE_USER, 1), 6 * MS, 0.01);
    assert_near(cost_on_carried_stream(MT_COVERAGE_REMOVED, 1), 6 * MS, 0.01);
    assert_near(cost_on_carried_stream(MT_COVERAGE_USER, 0), MS, 0.01);
    assert_near(cost_on_carried_stream(MT_COVERAGE_REMOVED, 0), MS, 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_light_mode_scales_from_its_samples),
        IN_SCRATCH(test_without_gpu_times_a_saving_is_a_bound_and_a_wait_is_no_cost),
        IN_SCRATCH(test_a_run_that_was_not_watched_has_no_cost_figure),
        IN_SCRATCH(test_filters),
        IN_SCRATCH(test_a_kernel_launched_between_windows_is_not_charged_to_copy_or_free),
        IN_SCRATCH(test_a_short_window_of_a_long_run_is_judged_by_itself),
        IN_SCRATCH(test_each_reason_for_not_watching_opens_the_report_once),
        IN_SCRATCH(test_a_filter_that_selects_nothing_says_so),
        IN_SCRATCH(test_a_job_that_runs_on_another_host_has_not_ended_early),
        IN_SCRATCH(test_a_finding_stands_for_the_calls_that_the_size_limit_removed),
        IN_SCRATCH(test_prefetches_stay_a_part_of_the_cost_where_faults_cannot_be_seen),
        IN_SCRATCH(test_a_window_is_charged_only_for_the_part_of_a_copy_inside_it),
        IN_SCRATCH(test_a_window_is_not_charged_for_copies_that_it_only_queues),
        IN_SCRATCH(test_a_process_that_starts_after_a_window_does_not_lengthen_it),
        IN_SCRATCH(test_a_stretch_that_was_not_recorded_is_not_the_hosts_work_for_a_copy),
        IN_SCRATCH(test_a_streams_flags_are_carried_over_a_delay_and_the_size_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
