#include "report/output/text/terminal.h"
#include "tests/unit/builder.h"

#define BUFFER(index) (DEVICE_BUFFER + (index) * (UINT64_C(1) << 32))

static void call_at(builder *b, int line, mt_call call)
{
    call.duration_ns = call.flags & MT_FLAG_CARRIED ? 0 : US;
    make_call(b, line, call);
    b->now_ns += US;
}

static void fail_to_allocate(builder *b, int line, uint64_t bytes)
{
    call_at(b, line,
            (mt_call){.call_class = MT_CALL_ALLOC,
                      .bytes = bytes,
                      .dst_kind = MT_KIND_DEVICE,
                      .result = MT_RESULT_OUT_OF_MEMORY});
}

static json_t *report_on(builder *b)
{
    end_program(b);
    return analyse("app.mtrace");
}

static void peaks_lifetimes_and_leaks_by_kind_and_site(void **state)
{
    (void)state;
    builder b = begin_program("app.mtrace");
    allocate(&b, 10, MT_KIND_DEVICE, BUFFER(0), 8 * MIB);
    allocate(&b, 11, MT_KIND_PINNED, HOST_BUFFER, MIB);
    for (uint64_t i = 1; i <= 3; i++) {
        allocate(&b, 12, MT_KIND_DEVICE, BUFFER(1), i * MIB);
        b.now_ns += i * MS;
        release(&b, 13, BUFFER(1));
    }
    release(&b, 14, HOST_BUFFER);
    release(&b, 15, 0);
    json_t *result = report_on(&b);

    const json_t *device = value_at(result, "allocations/kinds/0");
    assert_string_equal(text_at(device, "kind"), "device");
    assert_near(number_at(device, "count"), 4, 0);
    assert_near(number_at(device, "bytes"), 14 * MIB, 0);
    assert_near(number_at(device, "peak_bytes"), 11 * MIB, 0);
    assert_near(number_at(device, "never_freed_bytes"), 8 * MIB, 0);
    assert_near(number_at(result, "allocations/kinds/1/live_bytes"), 0, 0);
    assert_true(json_is_null(value_at(result, "allocations/sites/0/mean_life_ns")));
    const json_t *loop = value_at(result, "allocations/sites/1");
    assert_near(number_at(loop, "site/line"), 12, 0);
    assert_near(number_at(loop, "shortest_life_ns"), MS + 150 * US, 0);
    assert_near(number_at(loop, "mean_life_ns"), 2 * MS + 150 * US, 0);
    assert_near(number_at(loop, "longest_life_ns"), 3 * MS + 150 * US, 0);
    json_decref(result);
}

static void physical_memory_lives_until_its_last_mapping_goes(void **state)
{
    (void)state;
    builder b = begin_program("app.mtrace");
    for (uint64_t i = 0; i < 3; i++) {
        mt_call handle = {.dst = 77, .dst_kind = MT_KIND_DEVICE, .flags = MT_FLAG_PHYSICAL};
        handle.call_class = MT_CALL_ALLOC;
        handle.bytes = 2 * MIB;
        call_at(&b, 10, handle);
        call_at(&b, 11,
                (mt_call){.call_class = MT_CALL_MAP,
                          .dst = BUFFER(0) + i * 2 * MIB,
                          .bytes = 2 * MIB,
                          .handle = 77});
        handle.call_class = MT_CALL_FREE;
        call_at(&b, 12, handle);
    }
    call_at(&b, 13, (mt_call){.call_class = MT_CALL_UNMAP, .dst = BUFFER(0), .bytes = 4 * MIB});
    call_at(&b, 14, (mt_call){.call_class = MT_CALL_RESET});
    json_t *result = report_on(&b);
    assert_near(number_at(result, "allocations/kinds/0/peak_bytes"), 6 * MIB, 0);
    assert_near(number_at(result, "allocations/kinds/0/never_freed_bytes"), 2 * MIB, 0);
    json_decref(result);
}

static void a_reset_frees_only_its_own_device(void **state)
{
    (void)state;
    builder b = begin_program("app.mtrace");
    allocate(&b, 10, MT_KIND_DEVICE, BUFFER(0), MIB);
    b.device = 1;
    allocate(&b, 10, MT_KIND_DEVICE, BUFFER(1), 4 * MIB);
    call_at(&b, 11, (mt_call){.call_class = MT_CALL_RESET});
    json_t *result = report_on(&b);
    assert_near(number_at(result, "allocations/kinds/0/never_freed_bytes"), MIB, 0);
    json_decref(result);
}

static void carried_calls_are_live_but_counted_by_their_total(void **state)
{
    (void)state;
    builder b = begin_program("app.mtrace");
    set_coverage(&b, 0, MT_COVERAGE_REMOVED, "");
    add_event(&b, (mt_event){MT_EVENT_TOTAL, .total = {b.now_ns, 0, stack_of_line(&b, 10), b.api,
                                                       MT_CALL_ALLOC, .dst_kind = MT_KIND_DEVICE,
                                                       .count = 50, .bytes = 50 * MIB}});
    call_at(&b, 10,
            (mt_call){.call_class = MT_CALL_ALLOC,
                      .dst = BUFFER(0),
                      .bytes = MIB,
                      .dst_kind = MT_KIND_DEVICE,
                      .flags = MT_FLAG_CARRIED});
    allocate(&b, 10, MT_KIND_DEVICE, BUFFER(1), MIB);
    json_t *result = report_on(&b);
    assert_near(number_at(result, "allocations/sites/0/count"), 51, 0);
    assert_near(number_at(result, "allocations/sites/0/bytes"), 51 * MIB, 0);
    assert_near(number_at(result, "allocations/sites/0/live_bytes"), 2 * MIB, 0);
    json_decref(result);
}

static void a_framework_pool_is_not_a_leak(void **state)
{
    (void)state;
    builder b = begin_program("app.mtrace");
    uint64_t frames[] = {mt_writer_string(b.writer, "/env/site-packages/torch/nn/module.py"),
                         mt_writer_string(b.writer, "to"),
                         1,
                         mt_writer_string(b.writer, "app.py"),
                         mt_writer_string(b.writer, "main"),
                         10};
    uint64_t native[] = {mt_writer_module(b.writer, "/env/torch/lib/libc10_cuda.so", ""), 0x100};
    b.stacks[10] = mt_writer_stack(b.writer, native, 1, frames, 2);
    allocate(&b, 10, MT_KIND_DEVICE, BUFFER(0), 20 * MIB);
    json_t *result = report_on(&b);
    assert_near(number_at(result, "allocations/sites/0/cached_bytes"), 20 * MIB, 0);
    assert_near(number_at(result, "allocations/sites/0/never_freed"), 0, 0);
    json_decref(result);
}

static void a_killed_run_has_live_memory_but_no_leak(void **state)
{
    (void)state;
    builder b = begin_program("app.mtrace");
    allocate(&b, 10, MT_KIND_DEVICE, BUFFER(0), MIB);
    mt_writer_close(b.writer);
    json_t *result = analyse("app.mtrace");
    assert_near(number_at(result, "allocations/kinds/0/live_bytes"), MIB, 0);
    assert_near(number_at(result, "allocations/kinds/0/never_freed"), 0, 0);
    json_decref(result);
}

static void the_report_opens_with_running_out_of_memory(void **state)
{
    (void)state;
    builder b = begin_program("app.mtrace");
    allocate(&b, 10, MT_KIND_DEVICE, BUFFER(0), 60 * MIB);
    allocate(&b, 11, MT_KIND_PINNED, HOST_BUFFER, MIB);
    allocate(&b, 12, MT_KIND_DEVICE, BUFFER(1), 9 * MIB);
    release(&b, 13, BUFFER(1));
    fail_to_allocate(&b, 14, 30 * MIB);
    release(&b, 15, BUFFER(0));
    mt_writer_close(b.writer);
    json_t *result = analyse("app.mtrace");
    const char *alert = text_at(result, "alerts/0");
    assert_holds(alert, "app.py:14 main asked for 30 MiB of device memory and failed");
    assert_holds(alert, "Live then: 1 MiB pinned, 60 MiB device; 60 MiB at app.py:10");
    assert_null(strstr(alert, "went on"));
    assert_int_equal(json_array_size(value_at(result, "allocations/failures/0/live_by_site")), 2);

    char *text = NULL;
    size_t size_bytes = 0;
    mt_terminal terminal = {.out = open_memstream(&text, &size_bytes), .top = SIZE_MAX};
    mt_render_allocations(&terminal, result);
    fclose(terminal.out);
    assert_holds(text, "Out of memory 1 time at app.py:14");
    assert_holds(text, "1 MiB live");
    for (char *rest = text, *line = NULL; (line = strsep(&rest, "\n"));)
        assert_true(strlen(line) <= MT_PAGE_COLUMNS);
    free(text);
    json_decref(result);
}

static void a_successful_retry_is_not_called_a_crash(void **state)
{
    (void)state;
    static const struct {
        uint64_t bytes;
        const char *wording;
    } retries[] = {{30 * MIB, "a retry succeeded"}, {27 * MIB, "next asked for 27 MiB"}};
    for (size_t i = 0; i < MT_COUNT_OF(retries); i++) {
        remove("app.mtrace");
        builder b = begin_program("app.mtrace");
        fail_to_allocate(&b, 14, 30 * MIB);
        allocate(&b, 14, MT_KIND_DEVICE, BUFFER(0), retries[i].bytes);
        json_t *result = report_on(&b);
        assert_holds(text_at(result, "alerts/0"), retries[i].wording);
        assert_near(number_at(result, "allocations/kinds/0/count"), 1, 0);
        json_decref(result);
    }
}

static void a_launch_can_run_out_of_memory_too(void **state)
{
    (void)state;
    builder b = begin_program("app.mtrace");
    call_at(&b, 20, (mt_call){.call_class = MT_CALL_LAUNCH, .result = MT_RESULT_OUT_OF_MEMORY});
    json_t *result = report_on(&b);
    assert_holds(text_at(result, "alerts/0"), "app.py:20 main failed");
    assert_true(json_is_null(value_at(result, "allocations/failures/0/bytes")));
    json_decref(result);
}

static void a_window_starts_from_what_was_live(void **state)
{
    (void)state;
    builder b = begin_program("app.mtrace");
    allocate(&b, 10, MT_KIND_DEVICE, BUFFER(0), 8 * MIB);
    allocate(&b, 11, MT_KIND_DEVICE, BUFFER(1), 64 * MIB);
    release(&b, 12, BUFFER(1));
    allocate(&b, 13, MT_KIND_DEVICE, BUFFER(2), 2 * MIB);
    b.device = 1;
    allocate(&b, 14, MT_KIND_DEVICE, BUFFER(3), 32 * MIB);
    b.device = 0;
    b.now_ns = BORN_NS + 11 * MS;
    allocate(&b, 15, MT_KIND_DEVICE, BUFFER(4), MIB);
    release(&b, 16, BUFFER(2));
    b.now_ns = BORN_NS + 21 * MS;
    allocate(&b, 17, MT_KIND_DEVICE, BUFFER(5), 128 * MIB);
    b.now_ns = BORN_NS + 40 * MS;
    end_program(&b);
    static const struct {
        mt_filter filter;
        uint64_t count, earlier_count, peak_bytes;
    } cases[] = {
        {{.from_ns = 10 * MS, .to_ns = 20 * MS}, 4, 3, 43 * MIB},
        {{.from_ns = 10 * MS, .to_ns = 20 * MS, .by_device = true}, 3, 2, 11 * MIB},
        {{.from_ns = 15 * MS, .to_ns = 16 * MS, .by_device = true}, 2, 2, 9 * MIB},
        {{.from_ns = 30 * MS, .by_device = true}, 3, 3, 137 * MIB},
        {{.from_ns = 50 * MS}, 0, 0, 0},
    };
    for (size_t i = 0; i < MT_COUNT_OF(cases); i++) {
        json_t *result =
            analyse_with("app.mtrace", (mt_walk_options){.filter = cases[i].filter}, NULL);
        const json_t *device = value_at(result, "allocations/kinds/0");
        assert_int_equal(mt_json_count_at(device, "count"), cases[i].count);
        assert_int_equal(mt_json_count_at(device, "earlier_count"), cases[i].earlier_count);
        assert_int_equal(mt_json_count_at(device, "peak_bytes"), cases[i].peak_bytes);
        json_decref(result);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(peaks_lifetimes_and_leaks_by_kind_and_site),
        IN_SCRATCH(physical_memory_lives_until_its_last_mapping_goes),
        IN_SCRATCH(a_window_starts_from_what_was_live),
        IN_SCRATCH(a_reset_frees_only_its_own_device),
        IN_SCRATCH(carried_calls_are_live_but_counted_by_their_total),
        IN_SCRATCH(a_framework_pool_is_not_a_leak),
        IN_SCRATCH(a_killed_run_has_live_memory_but_no_leak),
        IN_SCRATCH(the_report_opens_with_running_out_of_memory),
        IN_SCRATCH(a_successful_retry_is_not_called_a_crash),
        IN_SCRATCH(a_launch_can_run_out_of_memory_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
