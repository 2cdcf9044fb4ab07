#include "tests/unit/scratch.h"
#include "trace/merge.h"

#include <fcntl.h>
#include <sys/stat.h>

enum {
    LANES = 5,
    EVENTS = 40000,
};

static const char path[] = "t.mtrace";
static mt_error error;

/* Calls on several lanes, each a little out of order. A call's `bytes` is its number. */
static void write_calls(uint64_t seed)
{
    mt_writer *writer = begin_trace(path, (mt_writer_options){0});
    mt_lane *lanes[LANES];
    for (size_t i = 0; i < LANES; i++)
        lanes[i] = mt_lane_take(writer);
    for (uint64_t i = 0; i < EVENTS; i++) {
        mt_event event = {MT_EVENT_CALL, .call = {.start_ns = 10 * i + next_random(&seed) % 500,
                                                  .bytes = i,
                                                  .dst = i * UINT64_C(0x9e3779b97f4a7c15)}};
        assert_true(mt_lane_add(lanes[next_random(&seed) % LANES], &event));
    }
    for (size_t i = 0; i < LANES; i++)
        mt_lane_release(lanes[i]);
    end_trace(writer);
}

typedef struct {
    uint64_t events;
    bool cut;
    uint64_t damaged_chunks;
} outcome;

/* Whatever comes back must be in order, have been written, and come once. */
static outcome read_calls(void)
{
    static bool seen[EVENTS];
    memset(seen, 0, sizeof seen);
    mt_trace *trace = open_trace(path);
    mt_merge *merge = mt_merge_open(trace, &error);
    uint64_t count = 0;
    uint64_t last_ns = 0;
    for (const mt_event *event = NULL; (event = mt_merge_next(merge)); count++) {
        assert_true(event->start_ns >= last_ns);
        last_ns = event->start_ns;
        assert_in_range(event->call.bytes, 0, EVENTS - 1);
        assert_int_equal(event->call.dst, event->call.bytes * UINT64_C(0x9e3779b97f4a7c15));
        assert_false(seen[event->call.bytes]);
        seen[event->call.bytes] = true;
    }
    assert_true(mt_merge_close(merge, &error));
    outcome result = {count, trace->cut, trace->damaged_chunks};
    mt_trace_close(trace);
    return result;
}

static void overwrite(size_t offset, const void *bytes, size_t size_bytes)
{
    int fd = open(path, O_WRONLY);
    assert_int_equal(pwrite(fd, bytes, size_bytes, (off_t)offset), size_bytes);
    close(fd);
}

static void expect_refusal(const char *name, const char *reason)
{
    assert_null(mt_trace_open(name, &error));
    assert_holds(error.text, name);
    assert_holds(error.text, reason);
}

static void lanes_merge_into_one_ordered_stream(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 5; seed++) {
        write_calls(seed);
        outcome result = read_calls();
        assert_int_equal(result.events, EVENTS);
        assert_false(result.cut || result.damaged_chunks);
        unlink(path);
    }
}

/* A chunk is decoded in pieces, and a record may belong long before its place, or long after. */
static void events_far_out_of_order_are_sorted(void **state)
{
    (void)state;
    mt_writer *writer = begin_trace(path, (mt_writer_options){0});
    for (uint64_t i = 0; i < EVENTS; i++) {
        uint64_t place = i % 1999 == 1998 ? i - 700 : i % 3001 == 0 ? i + 900 : i;
        mt_event event = {
            MT_EVENT_CALL,
            .call = {.start_ns = 1 + place, .bytes = i, .dst = i * UINT64_C(0x9e3779b97f4a7c15)}};
        assert_true(mt_writer_add(writer, &event));
    }
    end_trace(writer);
    assert_int_equal(read_calls().events, EVENTS);
}

static void a_cut_trace_gives_what_is_whole(void **state)
{
    (void)state;
    write_calls(1);
    uint64_t before = EVENTS;
    for (off_t size_bytes = 6 * MT_CHUNK_BYTES + 20; size_bytes > 100; size_bytes -= 23456) {
        assert_int_equal(truncate(path, size_bytes), 0);
        outcome result = read_calls();
        assert_true(result.cut);
        assert_int_equal(result.damaged_chunks, 0);
        assert_in_range(result.events, size_bytes > 3 * (off_t)MT_CHUNK_BYTES, before);
        before = result.events;
    }
    assert_int_equal(before, 0);
}

static void damage_costs_one_chunk_and_is_counted(void **state)
{
    (void)state;
    write_calls(2);
    overwrite(2 * MT_CHUNK_BYTES + 1000, "damage", 6);
    outcome result = read_calls();
    assert_int_equal(result.damaged_chunks, 1);
    assert_in_range(result.events, EVENTS * 3 / 4, EVENTS - 1);

    overwrite(3 * MT_CHUNK_BYTES + offsetof(mt_chunk_header, used_bytes), "\xff\xff\xff\xff", 4);
    overwrite((size_t)4 * MT_CHUNK_BYTES, &(mt_chunk_header){0}, sizeof(mt_chunk_header));
    assert_int_equal(read_calls().damaged_chunks, 3);
}

static void unusable_files_are_refused_with_the_reason(void **state)
{
    (void)state;
    expect_refusal("missing", "No such file");
    write_file("empty", "");
    expect_refusal("empty", "is empty");
    write_file("foreign", "SQLite format 3");
    expect_refusal("foreign", "not a memtrace trace");
    write_file("stub", MT_MAGIC);
    expect_refusal("stub", "cut off");
    assert_int_equal(mkfifo("pipe", 0600), 0);
    expect_refusal("pipe", "not a regular file");

    write_calls(3);
    overwrite(offsetof(mt_file_header, chunk_bytes), &(uint32_t){7}, 4);
    expect_refusal(path, "damaged");
    overwrite(offsetof(mt_file_header, version), &(uint32_t){MT_FORMAT_VERSION + 1}, 4);
    expect_refusal(path, "upgrade memtrace");
}

static void undefined_ids_give_nothing(void **state)
{
    (void)state;
    mt_writer *writer = begin_trace(path, (mt_writer_options){0});
    mt_writer_fact(writer, MT_PROCESS, MT_FACT_RANK, "1");
    mt_writer_fact(writer, MT_PROCESS, MT_FACT_RANK, "2");
    mt_writer_fact(writer, 0, MT_FACT_RANK, "3x");
    /* A stack that claims more frames than it has. */
    mt_writer_define(writer, &(mt_definition){.type = MT_DEFINE_STACK,
                                              .number_count = 4,
                                              .numbers = (uint64_t[]){1, 9, 1, 1}});
    end_trace(writer);
    mt_trace *trace = open_trace(path);
    assert_string_equal(mt_trace_string(trace, 5), "");
    assert_string_equal(mt_trace_module_path(trace, 0), "");
    assert_int_equal(mt_trace_stack(trace, 1).native_count, 0);
    assert_int_equal(mt_trace_fact_number(trace, MT_PROCESS, MT_FACT_RANK, -1), 2);
    assert_int_equal(mt_trace_fact_number(trace, 0, MT_FACT_RANK, -1), -1);
    mt_trace_close(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(lanes_merge_into_one_ordered_stream),
        IN_SCRATCH(events_far_out_of_order_are_sorted),
        IN_SCRATCH(a_cut_trace_gives_what_is_whole),
        IN_SCRATCH(damage_costs_one_chunk_and_is_counted),
        IN_SCRATCH(unusable_files_are_refused_with_the_reason),
        IN_SCRATCH(undefined_ids_give_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
