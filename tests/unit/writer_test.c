#include "trace/merge.h"
#include "trace/writer.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    THREADS = 8,
    CALLS = 50000,
    LIMIT_BYTES = 4 * MT_CHUNK_BYTES,
};

static char path[64];
static mt_error error;

static int choose_path(void **state)
{
    (void)state;
    snprintf(path, sizeof path, "writer_test.%d.mtrace", getpid());
    return 0;
}

static int remove_file(void **state)
{
    (void)state;
    return unlink(path);
}

static mt_writer *create(uint64_t limit_bytes)
{
    mt_writer *writer =
        mt_writer_create(path, &(mt_writer_options){.limit_bytes = limit_bytes}, &error);
    assert_non_null(writer);
    return writer;
}

static void add_calls(mt_writer *writer, uint64_t count)
{
    mt_lane *lane = mt_lane_take(writer);
    for (uint64_t i = 1; i <= count; i++)
        mt_lane_add(lane, &(mt_event){MT_EVENT_CALL, .call = {.start_ns = i, .bytes = i * i}});
    mt_lane_release(lane);
}

static void *add_many_calls(void *writer)
{
    add_calls(writer, CALLS);
    return NULL;
}

/* Closes the writer, checks what can be read back, and returns the header. */
static mt_file_header expect_calls(mt_writer *writer, uint64_t added)
{
    mt_writer_close(writer);
    mt_trace *trace = mt_trace_open(path, &error);
    assert_non_null(trace);
    mt_merge *merge = mt_merge_open(trace, &error);
    uint64_t count = 0;
    for (const mt_event *event = NULL; (event = mt_merge_next(merge)) != NULL; count++)
        assert_int_equal(event->call.bytes, event->start_ns * event->start_ns);
    assert_true(mt_merge_close(merge, &error));
    mt_file_header header = trace->header;
    assert_int_equal(count + header.lost_records, added);
    assert_int_equal(trace->damaged_chunks, 0);
    assert_false(trace->cut);
    mt_trace_close(trace);
    return header;
}

static void threads_lose_nothing(void **state)
{
    (void)state;
    mt_writer *writer = create(0);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, add_many_calls, writer);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    mt_writer_finish(writer, CALLS);
    mt_file_header header = expect_calls(writer, (uint64_t)THREADS * CALLS);
    assert_int_equal(header.lost_records, 0);
    assert_int_equal(header.end_ns, CALLS);
}

static void released_lanes_keep_their_chunk(void **state)
{
    (void)state;
    mt_writer *writer = create(0);
    for (int i = 0; i < 100; i++)
        add_calls(writer, 1);
    mt_file_header header = expect_calls(writer, 100);
    assert_int_equal(header.chunk_count, 1);
    assert_int_equal(header.end_ns, 0);
}

static void a_file_size_rlimit_counts_losses(void **state)
{
    (void)state;
    struct rlimit old;
    getrlimit(RLIMIT_FSIZE, &old);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){LIMIT_BYTES, old.rlim_max});
    mt_writer *writer = create(0);
    add_calls(writer, CALLS);
    setrlimit(RLIMIT_FSIZE, &old);
    assert_non_null(strstr(mt_writer_stop_reason(writer), strerror(EFBIG)));
    assert_true(expect_calls(writer, CALLS).lost_records > 0);
}

static void the_size_limit_holds(void **state)
{
    (void)state;
    mt_writer *writer = create(LIMIT_BYTES);
    add_calls(writer, CALLS);
    mt_writer_close(writer);
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_size, LIMIT_BYTES);
}

static void definitions_read_back(void **state)
{
    (void)state;
    mt_writer *writer = create(0);
    assert_null(mt_writer_create(path, &(mt_writer_options){0}, &error));
    assert_int_equal(errno, EEXIST);
    static char long_text[2 * MT_CHUNK_BYTES];
    memset(long_text, 'x', sizeof long_text - 1);
    for (uint64_t id = 1; id <= 10; id++)
        assert_int_equal(mt_writer_string(writer, long_text), id);
    uint64_t module = mt_writer_module(writer, "/bin/app", "ab12");
    uint64_t stack = mt_writer_stack(writer, (uint64_t[]){module, 64}, 1, (uint64_t[]){1, 2, 3}, 1);
    assert_true(mt_writer_fact(writer, MT_PROCESS, MT_FACT_HOST, "node"));
    mt_writer_finish(writer, 1);
    mt_writer_close(writer);

    mt_trace *trace = mt_trace_open(path, &error);
    assert_memory_equal(mt_trace_string(trace, 10), long_text, 1000);
    assert_string_equal(mt_trace_module_build_id(trace, module), "ab12");
    assert_int_equal(mt_trace_stack(trace, stack).native[1], 64);
    assert_int_equal(mt_trace_stack(trace, stack).python[2], 3);
    assert_string_equal(mt_trace_fact(trace, MT_PROCESS, MT_FACT_HOST), "node");
    mt_trace_close(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(threads_lose_nothing, remove_file),
        cmocka_unit_test_teardown(released_lanes_keep_their_chunk, remove_file),
        cmocka_unit_test_teardown(a_file_size_rlimit_counts_losses, remove_file),
        cmocka_unit_test_teardown(the_size_limit_holds, remove_file),
        cmocka_unit_test_teardown(definitions_read_back, remove_file),
    };
    return cmocka_run_group_tests(tests, choose_path, NULL);
}
