/* From the program to the command's output, for what must not be tried on a real GPU. */
#include "tests/capture/checks.h"
#include "tests/standin/standin.h"
#include "trace/exit.h"

#include <jansson.h>
#include <signal.h>

/* The output of memtrace, run on the trace of the last program. */
static const char *memtrace(const char *arguments)
{
    const outcome *run = RUN(arguments, MEMTRACE, .same_folder = true);
    assert_status(run, 0);
    return run->output;
}

static json_t *report(void)
{
    json_t *result = json_loads(memtrace("report --format json"), 0, NULL);
    assert_non_null(result);
    return result;
}

static json_t *first_of(const json_t *result, const char *list)
{
    return json_array_get(json_object_get(result, list), 0);
}

static const char *text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static void eviction_names_the_allocation_and_the_kernel(void **state)
{
    (void)state;
    assert_undisturbed(RUN("eviction_in_turn"));
    json_t *result = report();
    const json_t *finding = NULL;
    size_t index = 0;
    json_array_foreach(json_object_get(result, "findings"), index, finding)
    {
        if (strcmp(text_in(finding, "rule"), "managed-eviction") == 0)
            break;
    }
    assert_string_equal(text_in(finding, "rule"), "managed-eviction");
    assert_string_equal(text_in(json_object_get(finding, "site"), "function"), "allocate_managed");
    assert_contains(text_in(finding, "evidence"),
                    "576 MiB of this memory was evicted, and 384 MiB");
    assert_int_equal(json_integer_value(json_object_get(first_of(result, "managed"), "h2d_bytes")),
                     3 * STANDIN_CARD_BYTES);
    json_decref(result);
}

static void the_report_of_a_killed_run_names_the_overcommit(void **state)
{
    (void)state;
    static const launch ways[] = {{"overcommit", .settings = {WRAPPERS_ONLY}},
                                  {"overcommit", .program = "scenarios-static"}};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        assert_status(run_program(ways[i]), 128 + SIGKILL);
        json_t *result = report();
        const json_t *finding = first_of(result, "findings");
        assert_string_equal(text_in(finding, "rule"), "managed-overcommit");
        assert_string_equal(text_in(json_object_get(finding, "site"), "function"),
                            "allocate_managed");
        assert_contains(text_in(finding, "evidence"), "swap");
        assert_contains(memtrace("report"), "Managed memory is overcommitted at managed.c:");
        json_decref(result);
    }
}

static void paging_that_was_not_collected_is_unavailable(void **state)
{
    (void)state;
    static const struct {
        const char *setting;
        const char *reason;
    } cases[] = {{"MEMTRACE_PAGING=0", "MEMTRACE_PAGING"},
                 {"STANDIN_FAULT=no-paging", "CUPTI"},
                 {WRAPPERS_ONLY, "CUPTI"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_undisturbed(RUN("ping_pong 3", .settings = {cases[i].setting}));
        json_t *result = report();
        assert_true(json_is_null(json_object_get(first_of(result, "managed"), "cpu_faults")));
        assert_contains(text_in(first_of(result, "managed"), "unavailable"), cases[i].reason);
        json_decref(result);
    }
}

static void a_failed_allocation_opens_the_report_and_is_a_row(void **state)
{
    (void)state;
    assert_undisturbed(RUN("out_of_memory"));
    const char *text = memtrace("report");
    assert_ptr_equal(strstr(text, "Out of memory: cudaMalloc at managed.c:"), text);
    assert_contains(memtrace("allocs"), "Out of memory 1 time");
    text = memtrace("allocs --format csv");
    assert_contains(text, ",,out-of-memory,536870912,device,,cudaMalloc,");
    assert_contains(text, ",,never-freed,");
}

static json_int_t total(const json_t *result, const char *key)
{
    return json_integer_value(json_object_get(json_object_get(result, "totals"), key));
}

/* A tracer that waited would have seen the copies end, and given them times. */
static void a_failed_kernel_opens_the_report_and_is_not_waited_for(void **state)
{
    (void)state;
    assert_undisturbed(RUN("failed_kernel 1900"));
    json_t *result = report();
    const char *alert = json_string_value(first_of(result, "alerts"));
    assert_contains(alert, "2 CUDA calls failed. The first: cudaDeviceSynchronize at endings.c:");
    assert_contains(alert, "returned cudaErrorIllegalAddress");
    assert_int_equal(total(result, "untimed_copies"), 3);
    json_decref(result);
}

static void the_wait_at_exit_is_left_out_and_its_copies_are_read(void **state)
{
    (void)state;
    const mt_trace *trace = clean_trace(RUN("in_flight 300"))->file;
    int64_t from_ns = mt_trace_fact_number(trace, MT_PROCESS, MT_FACT_EXIT_WAIT_FROM, 0);
    int64_t to_ns = mt_trace_fact_number(trace, MT_PROCESS, MT_FACT_EXIT_WAIT_TO, 0);
    assert_in_range(from_ns, trace->header.start_ns, to_ns - 1);
    int64_t program_ns = (int64_t)(trace->last_ns - trace->header.start_ns) - (to_ns - from_ns);
    json_t *result = report();
    assert_int_equal(total(result, "wall_ns"), program_ns);
    assert_true(total(result, "cost_ns") <= program_ns);
    assert_int_equal(total(result, "copies"), 5);
    assert_int_equal(total(result, "untimed_copies"), 0);
    json_decref(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CAPTURE_TEST(eviction_names_the_allocation_and_the_kernel),
        CAPTURE_TEST(the_report_of_a_killed_run_names_the_overcommit),
        CAPTURE_TEST(paging_that_was_not_collected_is_unavailable),
        CAPTURE_TEST(a_failed_allocation_opens_the_report_and_is_a_row),
        CAPTURE_TEST(a_failed_kernel_opens_the_report_and_is_not_waited_for),
        CAPTURE_TEST(the_wait_at_exit_is_left_out_and_its_copies_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
