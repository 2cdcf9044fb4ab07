/* The lines that waited: in `memtrace waits`, and in the report's list of copies that only wait. */
#include "report/output/text/terminal.h"
#include "tests/unit/builder.h"

#include <sys/stat.h>

#define TRACE "t.mtrace"

enum {
    ROUNDS = 20
};

static json_t *waits_of(const char *path, mt_filter filter)
{
    mt_error error = {""};
    mt_run *run = mt_run_open(&path, 1, &error);
    assert_non_null(run);
    mt_walk_options options = {.run = run, .sites = mt_sites_new(NULL, 0), .filter = filter};
    const mt_section *sections[] = {&mt_section_coverage, &mt_section_waits};
    json_t *result = mt_partial_result(&options, sections, 2, &error);
    mt_sites_free(options.sites);
    mt_run_close(run);
    assert_non_null(result);
    return result;
}

static void expect_text(const json_t *result, const char *part)
{
    char *text = NULL;
    size_t length = 0;
    mt_terminal terminal = {.out = open_memstream(&text, &length), .top = SIZE_MAX};
    mt_render_waits(&terminal, result);
    fclose(terminal.out);
    assert_holds(text, part);
    free(text);
}

/* A blocking copy as frameworks make it. */
static void read_as_a_pair(builder *b, int line)
{
    COPY(b, line, 4, .down = true, .pinned = true, .async = true, .stream = STREAM_A);
    synchronise(b, STREAM_A);
}

/* Each round waits 10 ms in a read at line 2, and 4 ms in a synchronise. */
static void write_two_waits(const char *path)
{
    builder b = begin_program(path);
    for (int i = 0; i < ROUNDS; i++) {
        launch(&b, 1, 10 * MS, STREAM_A);
        read_as_a_pair(&b, 2);
        b.now_ns += 3 * MS;
        launch(&b, 3, 4 * MS, STREAM_A);
        synchronise(&b, 0);
        b.now_ns += MS;
    }
    end_program(&b);
}

static void each_line_has_its_waits_and_the_idle_time_after_them(void **state)
{
    (void)state;
    write_two_waits(TRACE);
    json_t *result = waits_of(TRACE, (mt_filter){0});
    assert_int_equal(json_array_size(value_at(result, "waits/lines")), 2);
    const json_t *read = value_at(result, "waits/lines/0");
    assert_string_equal(text_at(read, "label"), "app.py:2 main");
    assert_near(number_at(read, "count"), ROUNDS, 0);
    assert_near(number_at(read, "wait_ns"), 10 * MS * ROUNDS, 0.01);
    assert_near(number_at(read, "idle_ns"), 3 * MS * ROUNDS, 0.01);
    assert_true(json_is_true(value_at(read, "hidden")));
    assert_string_equal(text_at(read, "kernel"), "solve");
    const json_t *sync = value_at(result, "waits/lines/1");
    assert_true(json_is_false(value_at(sync, "hidden")));
    assert_near(number_at(sync, "idle_ns"), MS * (ROUNDS - 1), 0.02);
    assert_near(number_at(result, "waits/wait_ns"), 14 * MS * ROUNDS, 0.01);
    assert_near(number_at(result, "waits/hidden_ns"), 10 * MS * ROUNDS, 0.01);
    expect_text(result, "hidden     app.py:2 main\n");
    expect_text(result, "explicit   app.py:255 main\n");
    json_decref(result);
}

static void a_window_and_several_processes_change_the_sums(void **state)
{
    (void)state;
    assert_int_equal(mkdir("run", 0700), 0);
    write_two_waits("run/a.mtrace");
    write_two_waits("run/b.mtrace");
    json_t *result = waits_of("run", (mt_filter){.to_ns = 90 * MS});
    assert_near(number_at(result, "waits/lines/0/processes"), 2, 0);
    assert_near(number_at(result, "waits/lines/0/count"), 2 * 5, 0);
    assert_near(number_at(result, "waits/lines/0/wait_ns"), 10 * MS * 2 * 5, 0.01);
    json_decref(result);

    result = waits_of("run", (mt_filter){.by_device = true, .device = 3});
    assert_int_equal(json_array_size(value_at(result, "waits/lines")), 0);
    expect_text(result, "No call was seen to wait");
    json_decref(result);
}

static void without_gpu_times_the_idle_time_is_not_known(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    set_coverage(&b, MT_SEES_WRAPPERS | MT_SEES_CALLBACKS, MT_COVERAGE_FAILURE, "no CUPTI");
    for (int i = 0; i < ROUNDS; i++, b.now_ns += MS) {
        launch(&b, 1, 10 * MS, 0);
        synchronise(&b, 0);
    }
    end_program(&b);
    json_t *result = waits_of(TRACE, (mt_filter){0});
    assert_near(number_at(result, "waits/lines/0/wait_ns"), 10 * MS * ROUNDS, 0.01);
    assert_true(json_is_null(value_at(result, "waits/lines/0/idle_ns")));
    assert_true(json_is_null(value_at(result, "waits/idle_ns")));
    json_decref(result);
}

static void a_line_that_holds_the_drivers_lock_names_its_victim(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (int i = 0; i < ROUNDS; i++, b.now_ns += MS) {
        uint64_t start_ns = b.now_ns;
        b.thread = 1;
        allocate(&b, 1, MT_KIND_PINNED, HOST_BUFFER, 32 * MIB);
        uint64_t held_ns = b.now_ns - start_ns - MS;
        b.thread = 2;
        b.now_ns = start_ns + MS;
        queue_op(&b, (mt_op){0, US, .kind = MT_OP_KERNEL, .name = b.kernel, .stream = STREAM_A},
                 held_ns + LATENCY_NS);
        make_call(
            &b, 2,
            (mt_call){0, held_ns + ISSUE_NS, .call_class = MT_CALL_LAUNCH, .stream = STREAM_A});
    }
    end_program(&b);
    json_t *result = waits_of(TRACE, (mt_filter){0});
    const json_t *line = value_at(result, "waits/lines/0");
    assert_true(json_is_null(value_at(line, "hidden")));
    assert_near(number_at(line, "blocked/count"), ROUNDS, 0);
    assert_near(number_at(line, "blocked/total_ns"), (register_ns(32 * MIB) - MS) * ROUNDS, 0.01);
    expect_text(result, "app.py:1 main held up 20 calls for 51.1 ms, longest at app.py:2 main.");
    json_decref(result);
}

static void a_large_copy_names_the_one_in_line_behind_it(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (int i = 0; i < ROUNDS; i++) {
        COPY(&b, 1, 128 * MIB, .pinned = true, .async = true, .stream = STREAM_A);
        COPY(&b, 2, 4 * KIB, .pinned = true, .async = true, .stream = STREAM_B);
        b.now_ns += 5 * MS;
    }
    end_program(&b);
    json_t *result = waits_of(TRACE, (mt_filter){0});
    const json_t *line = value_at(result, "waits/lines/0");
    assert_string_equal(text_at(line, "queued/victim/label"), "app.py:2 main");
    assert_near(number_at(line, "queued/total_ns"), link_ns(MT_KIND_PINNED, 128 * MIB) * ROUNDS,
                0.01);
    expect_text(result, "at a copy engine\n   app.py:1 main held up 20 calls");
    json_decref(result);
}

static void the_report_sees_an_async_copy_with_its_synchronise_as_waiting(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (int i = 0; i < ROUNDS; i++) {
        launch(&b, 1, 10 * MS, STREAM_A);
        read_as_a_pair(&b, 2);
        /* Pageable memory makes the copy itself wait, and the synchronise adds nothing. */
        launch(&b, 1, 5 * MS, STREAM_A);
        COPY(&b, 3, 4, .down = true, .async = true, .stream = STREAM_A);
        synchronise(&b, STREAM_A);
    }
    end_program(&b);
    json_t *result = analyse(TRACE);
    assert_int_equal(json_array_size(value_at(result, "waiting")), 2);
    assert_near(number_at(result, "waiting/0/site/line"), 2, 0);
    assert_near(number_at(result, "waiting/0/wait_ns"), 10 * MS * ROUNDS, 0.01);
    assert_string_equal(text_at(result, "waiting/0/kernel"), "solve");
    assert_near(number_at(result, "waiting/1/count"), ROUNDS, 0);
    assert_near(number_at(result, "waiting/1/wait_ns"), 5 * MS * ROUNDS, 0.01);
    json_decref(result);
}

static void no_line_of_a_hidden_sync_finding_is_said_to_be_only_waiting(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    /* Each wait alone would leave the other to drain the GPU, so the two are one finding. */
    for (int i = 0; i < ROUNDS; i++, b.now_ns += 8 * MS) {
        launch(&b, 1, 10 * MS, STREAM_A);
        read_as_a_pair(&b, 2);
        b.now_ns += 100 * US;
        launch(&b, 1, MS, STREAM_A);
        read_as_a_pair(&b, 3);
    }
    end_program(&b);
    json_t *result = analyse(TRACE);
    const json_t *finding = row_of_rule(result, "findings", "hidden-sync");
    assert_int_equal(json_array_size(value_at(finding, "other_sites")), 1);
    assert_int_equal(json_array_size(value_at(result, "waiting")), 0);
    json_decref(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(each_line_has_its_waits_and_the_idle_time_after_them),
        IN_SCRATCH(a_window_and_several_processes_change_the_sums),
        IN_SCRATCH(without_gpu_times_the_idle_time_is_not_known),
        IN_SCRATCH(a_line_that_holds_the_drivers_lock_names_its_victim),
        IN_SCRATCH(a_large_copy_names_the_one_in_line_behind_it),
        IN_SCRATCH(the_report_sees_an_async_copy_with_its_synchronise_as_waiting),
        IN_SCRATCH(no_line_of_a_hidden_sync_finding_is_said_to_be_only_waiting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
