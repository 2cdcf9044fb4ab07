/* Counts stay exact with many threads. Run under ThreadSanitizer, these also look for races. */
#include "tests/capture/checks.h"

#include <stdlib.h>
#include <sys/stat.h>

static const launch ways[] = {
    {.program = "scenarios-13"},
    {.program = "scenarios-static"},
    {.program = "scenarios-13", .settings = {WRAPPERS_ONLY}},
    {.program = "scenarios-13", .settings = {"MEMTRACE_HASH=1"}},
};

static const recording *run_way(size_t way, const char *command)
{
    launch how = ways[way];
    how.command = command;
    return clean_trace(run_program(how));
}

static void sixteen_threads_that_throw_give_exact_counts(void **state)
{
    (void)state;
    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        const recording *trace = run_way(way, "throwing_threads 2000 16 1");
        assert_int_equal(copy_calls(trace), 32000);
        assert_int_equal(timed_copies(trace), sees_at_end(trace) & MT_SEES_GPU ? 32000 : 0);
        /* Each thread has a stream to itself; the first stream is the main thread's. */
        for (size_t i = 1; i <= 16; i++) {
            uint64_t stream = nth_call(trace, MT_CALL_STREAM_CREATE, i)->stream;
            uint64_t thread = 0;
            EACH (trace, CALL, call)
                thread = it->stream == stream ? it->thread : thread;
            assert_int_equal(COUNT(trace, CALL, call,
                                   it->call_class == MT_CALL_COPY && it->stream == stream &&
                                       it->thread == thread),
                             2000);
        }
    }
}

static void threads_may_race_to_the_first_call(void **state)
{
    (void)state;
    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        const recording *trace = run_way(way, "racing_start 200 8");
        assert_int_equal(COUNT(trace, CALL, call, it->call_class == MT_CALL_ALLOC), 1600);
        assert_int_equal(COUNT(trace, CALL, call, it->call_class == MT_CALL_FREE), 1600);
    }
}

static off_t file_bytes(const recording *trace)
{
    struct stat status;
    assert_int_equal(stat(trace->file->path, &status), 0);
    return status.st_size;
}

static void short_lived_threads_do_not_take_a_chunk_each(void **state)
{
    (void)state;
    const recording *trace = run_way(0, "threads 3 4 150");
    assert_int_equal(copy_calls(trace), 1800);
    assert_in_range(file_bytes(trace), 0, 32 * MT_CHUNK_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CAPTURE_TEST(sixteen_threads_that_throw_give_exact_counts),
        CAPTURE_TEST(threads_may_race_to_the_first_call),
        CAPTURE_TEST(short_lived_threads_do_not_take_a_chunk_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
