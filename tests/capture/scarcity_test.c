/* The tracer asks little of a program: not the loader's lock, and hardly any stack or descriptors.
 */
#include "tests/capture/checks.h"

#include <stdlib.h>

enum {
    /* docs/limits.md promises these. */
    MAX_STACK_BYTES = 4096,
    MAX_THREAD_KIB = 64,
};

static const launch ways[] = {
    {.program = "scenarios-13"},
    {.program = "scenarios-static"},
    {.program = "scenarios-13", .settings = {WRAPPERS_ONLY}},
    {.program = "scenarios-13", .settings = {"MEMTRACE_HASH=1", "MEMTRACE_MODE=light"}},
};

static const outcome *run_way(size_t way, const char *command)
{
    launch how = ways[way];
    how.command = command;
    return run_program(how);
}

/* A sanitizer has its own needs of stack and memory. */
static void skip_if_sanitized(void)
{
    if (*SANITIZERS)
        skip();
}

static size_t figure(const outcome *run, const char *name)
{
    assert_contains(run->output, name);
    return strtoull(strstr(run->output, name) + strlen(name), NULL, 10);
}

static void assert_copy_from(const recording *trace, uint64_t size_bytes, const char *module)
{
    const mt_call *copy =
        ONLY(trace, CALL, call, it->call_class == MT_CALL_COPY && it->bytes == size_bytes);
    assert_true(stack_enters(trace, copy->stack, module));
}

static void a_constructor_may_wait_for_a_thread_that_calls_cuda(void **state)
{
    (void)state;
    static const char *const settings[] = {NULL, WRAPPERS_ONLY, "MEMTRACE_MODE=light",
                                           "CUDA_INJECTION64_PATH=another-tool.so"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const outcome *run = RUN("load_plugin libconstructor_plugin.so", .settings = {settings[i]});
        assert_undisturbed(run);
        assert_copy_from(only_trace(run), 77, "constructor_plugin");
    }
}

static void a_small_stack_is_enough_for_the_whole_run(void **state)
{
    (void)state;
    skip_if_sanitized();
    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        assert_copy_from(clean_trace(run_way(way, "small_thread 16384")), 64, "scenarios-");
        assert_copy_from(clean_trace(run_way(way, "coroutine 16384")), 64, "scenarios-");
    }
}

static void a_call_takes_no_more_stack_than_the_manual_says(void **state)
{
    (void)state;
    skip_if_sanitized();
    for (size_t way = 0; way < COUNT_OF(ways); way++)
        assert_in_range(figure(run_way(way, "coroutine 65536 warm"), "stack_bytes"), 1,
                        MAX_STACK_BYTES);
}

static void without_room_anywhere_a_call_has_no_stack(void **state)
{
    (void)state;
    skip_if_sanitized();
    const recording *trace =
        clean_trace(RUN("coroutine 8192 warm full", .settings = {WRAPPERS_ONLY}));
    assert_int_equal(ONLY(trace, CALL, call, it->bytes == 32)->stack, 0);
}

static void a_live_thread_takes_little_memory_and_keeps_its_stacks(void **state)
{
    (void)state;
    const outcome *run = RUN("live_threads 500");
    const recording *trace = clean_trace(run);
    /* The first threads unwind in one way, and the rest in another. */
    uint64_t stack = nth_call(trace, MT_CALL_COPY, 1)->stack;
    assert_true(stack_enters(trace, stack, "scenarios-"));
    assert_int_equal(COUNT(trace, CALL, call, it->stack == stack), 5000);
    if (!*SANITIZERS)
        assert_in_range(figure(run, "kib_per_thread"), 1, MAX_THREAD_KIB);
}

static void nothing_is_lost_without_descriptors_or_rights(void **state)
{
    (void)state;
    assert_int_equal(timed_copies(clean_trace(RUN("no_descriptors 60000"))), 120001);
    assert_int_equal(timed_copies(clean_trace(RUN("drop_rights 60000"))), 60001);
}

static void a_trace_that_is_out_of_reach_names_the_remedy(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"drop_rights 60000 close", "the user it changes to"},
                                           {"no_descriptors 60000 close", "ulimit -n"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const outcome *run = RUN(cases[i][0]);
        assert_undisturbed(run);
        assert_warnings(run, 1);
        assert_contains(run->errors, cases[i][1]);
        assert_true(only_trace(run)->file->header.lost_records);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CAPTURE_TEST(a_constructor_may_wait_for_a_thread_that_calls_cuda),
        CAPTURE_TEST(a_small_stack_is_enough_for_the_whole_run),
        CAPTURE_TEST(a_call_takes_no_more_stack_than_the_manual_says),
        CAPTURE_TEST(without_room_anywhere_a_call_has_no_stack),
        CAPTURE_TEST(a_live_thread_takes_little_memory_and_keeps_its_stacks),
        CAPTURE_TEST(nothing_is_lost_without_descriptors_or_rights),
        CAPTURE_TEST(a_trace_that_is_out_of_reach_names_the_remedy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
