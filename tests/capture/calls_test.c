/* Each call is recorded once and rightly, whichever way it comes in. */
#include "tests/capture/checks.h"
#include "tests/capture/expectation.h"

#include <stdlib.h>

static const launch ways[] = {
    {.program = "scenarios-13"},
    {.program = "scenarios-13", .settings = {WRAPPERS_ONLY}},
    {.program = "scenarios-12", .cupti_12 = true},
    {.program = "scenarios-12", .settings = {WRAPPERS_ONLY}},
    {.program = "scenarios-static"},
    {.program = "scenarios-per-thread"},
    {.program = "scenarios-per-thread", .settings = {WRAPPERS_ONLY}},
    {.program = "scenarios-static-per-thread"},
};

static bool has_cupti(const launch *way)
{
    return way->settings[0] == NULL;
}

static const recording *run_expecting(const launch *way, const char *command)
{
    launch how = *way;
    how.command = command;
    const recording *trace = clean_trace(run_program(how));
    assert_expected_calls(trace, run_path(EXPECTATIONS_FILE));
    return trace;
}

static void assert_one_operation(const recording *trace, const mt_call *call)
{
    const mt_op *op = ONLY(trace, OP, op, it->correlation == call->correlation);
    assert_int_equal(op->kind, call->call_class == MT_CALL_COPY ? MT_OP_COPY : MT_OP_MEMSET);
    assert_int_equal(op->bytes, call->bytes);
    assert_int_equal(op->direction, call->direction);
    assert_int_equal(op->src_kind, call->src_kind);
    assert_int_equal(op->dst_kind, call->dst_kind);
    if (call->direction != MT_DIR_P2P)
        assert_int_equal(op->device, call->device);
    assert_int_equal(op->flags, 0);
    assert_true(call->flags & MT_FLAG_TIMED);
}

/* Runs the scenario in every way. With CUPTI, each plain copy and memset has its GPU record. */
static void check_everywhere(void **state)
{
    for (const launch *way = ways; way < ways + COUNT_OF(ways); way++) {
        print_message("%s%s\n", way->program, has_cupti(way) ? "" : ", wrappers only");
        const recording *trace = run_expecting(way, *state);
        EACH (trace, CALL, call) {
            bool moves = it->call_class == MT_CALL_COPY || it->call_class == MT_CALL_MEMSET;
            assert_int_equal(it->thread, trace->file->header.pid);
            if (moves && has_cupti(way) && it->result == 0 &&
                !(it->flags & (MT_FLAG_BATCH | MT_FLAG_CAPTURED)))
                assert_one_operation(trace, it);
            if (!has_cupti(way))
                assert_false(it->flags & MT_FLAG_TIMED);
        }
    }
}

#define EVERYWHERE(scenario)                                                                       \
    {                                                                                              \
#scenario, check_everywhere, NULL, end_run, #scenario                                      \
    }

static void the_driver_api_is_seen(void **state)
{
    (void)state;
    assert_int_equal(timed_copies(run_expecting(ways, "driver_calls")), 6);
    assert_int_equal(timed_copies(run_expecting(ways, "virtual_memory")), 1);
}

static void what_holds_a_stream_is_marked(void **state)
{
    (void)state;
    for (const launch *way = ways; way < ways + COUNT_OF(ways); way++) {
        const recording *trace = run_expecting(way, "host_functions");
        uint64_t stream = nth_call(trace, MT_CALL_STREAM_CREATE, 0)->stream;
        assert_int_equal(
            COUNT(trace, CALL, call, it->flags & MT_FLAG_HOLDS_STREAM && it->stream == stream), 3);
    }
    const recording *trace = run_expecting(ways, "driver_order");
    const mt_call *wait = ONLY(trace, CALL, call, it->flags & MT_FLAG_HOLDS_STREAM);
    assert_string_equal(mt_trace_string(trace->file, wait->api), "cuStreamWaitValue32");
}

static void batch_items_follow_their_call(void **state)
{
    (void)state;
    for (const launch *way = ways; way < ways + COUNT_OF(ways); way++) {
        const recording *trace = run_expecting(way, "batch_copies");
        const mt_call *batch = nth_call(trace, MT_CALL_COPY, 0);
        assert_int_equal(COUNT(trace, PART, part, it->start_ns == batch->start_ns), 3);
        assert_int_equal(COUNT(trace, PART, part, it->direction == MT_DIR_H2D), 4);
        const mt_part *down = ONLY(trace, PART, part, it->direction == MT_DIR_D2H);
        assert_int_equal(down->bytes, 400);
        assert_int_equal(down->thread, batch->thread);
        assert_int_equal(down->src_kind, MT_KIND_DEVICE);
        assert_int_equal(down->dst_kind, MT_KIND_PINNED);
        if (has_cupti(way))
            assert_int_equal(ONLY(trace, OP, op, it->bytes == 300)->copies, 2);
    }
}

static void a_graph_copies_at_each_launch_and_not_at_capture(void **state)
{
    (void)state;
    const recording *trace = run_expecting(ways, "graph_copies");
    for (size_t i = 0; i < 3; i++) {
        uint64_t correlation = nth_call(trace, MT_CALL_GRAPH_LAUNCH, i)->correlation;
        assert_int_equal(
            COUNT(trace, OP, op, it->correlation == correlation && it->flags == MT_OP_GRAPH), 2);
    }
    assert_int_equal(copy_calls(trace), 2);
    assert_int_equal(timed_copies(trace), 2 + 3 * 2);
}

static void a_copy_added_to_a_graph_has_a_stack_and_counts_only_when_launched(void **state)
{
    (void)state;
    const recording *trace = run_expecting(ways, "graph_nodes");
    assert_int_equal(
        COUNT(trace, CALL, call,
              it->flags & MT_FLAG_CAPTURED && !(it->flags & MT_FLAG_TIMED) && it->stack),
        4);
    assert_int_equal(copy_calls(trace), 0);
    assert_int_equal(timed_copies(trace), 4);

    trace = clean_trace(RUN("driver_graph_nodes"));
    assert_int_equal(COUNT(trace, CALL, call, it->call_class == MT_CALL_COPY), 2);
    assert_int_equal(COUNT(trace, CALL, call,
                           it->flags & MT_FLAG_CAPTURED && it->bytes == 48 &&
                               it->direction == MT_DIR_H2D && it->src_kind == MT_KIND_PAGEABLE),
                     2);
}

static void each_launch_has_its_kernel(void **state)
{
    (void)state;
    static const char *const programs[] = {"scenarios-13", "scenarios-static-per-thread"};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        const recording *trace = clean_trace(RUN("launches", programs[i]));
        uint64_t created = nth_call(trace, MT_CALL_STREAM_CREATE, 0)->stream;
        uint64_t streams[] = {i ? MT_STREAM_PER_THREAD : MT_STREAM_LEGACY, created, created};
        assert_int_equal(COUNT(trace, CALL, call, it->call_class == MT_CALL_LAUNCH), 3);
        for (size_t n = 0; n < 3; n++) {
            const mt_call *call = nth_call(trace, MT_CALL_LAUNCH, n);
            const mt_op *kernel = ONLY(trace, OP, op, it->correlation == call->correlation);
            assert_int_equal(call->stream, streams[n]);
            assert_int_equal(kernel->kind, MT_OP_KERNEL);
            assert_string_equal(mt_trace_string(trace->file, kernel->name), "_Z4idlev");
        }
    }
}

static void errno_and_the_last_error_are_kept_and_no_work_is_added(void **state)
{
    (void)state;
    for (const launch *way = ways; way < ways + COUNT_OF(ways); way++) {
        launch how = *way;
        how.command = "untouched_state";
        assert_int_equal(copy_calls(clean_trace(run_program(how))), 20001);
    }
}

static void stacks_tell_the_callers_of_one_helper_apart(void **state)
{
    (void)state;
    for (const launch *way = ways; way < ways + COUNT_OF(ways); way++) {
        launch how = *way;
        how.command = "call_sites";
        const outcome *run = run_program(how);
        const recording *trace = clean_trace(run);
        char *offsets = run->output;
        uint64_t stacks[4];
        for (size_t i = 0; i < 4; i++) {
            stacks[i] = nth_call(trace, MT_CALL_COPY, i)->stack;
            assert_true(stack_has(trace, stacks[i], strtoull(offsets, &offsets, 10)));
        }
        assert_int_not_equal(stacks[0], stacks[1]);
        assert_int_equal(stacks[1], stacks[3]);
    }
}

static void with_no_driver_to_ask_kinds_come_from_the_allocations_seen(void **state)
{
    (void)state;
    static const launch blind = {
        .settings = {WRAPPERS_ONLY, "STANDIN_DRIVER=" STANDIN_DIR "/hidden1/libhidden.so.1"}};
    static const char *const scenarios[] = {"linear_copies", "changing_kinds", "pitched_copies",
                                            "array_copies",  "batch_copies",   "memsets",
                                            "graph_copies"};
    for (size_t i = 0; i < COUNT_OF(scenarios); i++)
        assert_null(mt_trace_fact(run_expecting(&blind, scenarios[i])->file, 0, MT_FACT_GPU));
}

/* After some hundreds of calls, the tracer recognises a stack without unwinding it. */
static void stacks_that_look_alike_stay_apart_in_a_long_loop(void **state)
{
    (void)state;
    for (const launch *way = ways; way < ways + COUNT_OF(ways); way++) {
        launch how = *way;
        how.command = "look_alike_stacks 5000";
        uint64_t stacks[8] = {0};
        uint64_t paths[64] = {0};
        EACH (clean_trace(run_program(how)), CALL, call) {
            if (it->call_class != MT_CALL_COPY)
                continue;
            assert_in_range(it->stack, 1, COUNT_OF(paths) - 1);
            stacks[it->bytes] = stacks[it->bytes] ? stacks[it->bytes] : it->stack;
            paths[it->stack] = paths[it->stack] ? paths[it->stack] : it->bytes;
            assert_int_equal(it->stack, stacks[it->bytes]);
            assert_int_equal(it->bytes, paths[it->stack]);
        }
        assert_true(stacks[4] && stacks[5] && stacks[6] && stacks[7]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EVERYWHERE(linear_copies),
        EVERYWHERE(changing_kinds),
        EVERYWHERE(host_to_host),
        EVERYWHERE(pitched_copies),
        EVERYWHERE(array_copies),
        EVERYWHERE(symbol_copies),
        EVERYWHERE(peer_copies),
        EVERYWHERE(memsets),
        EVERYWHERE(allocations),
        EVERYWHERE(prefetches),
        EVERYWHERE(ordering),
        EVERYWHERE(polling),
        EVERYWHERE(graph_copies),
        EVERYWHERE(graph_nodes),
        EVERYWHERE(failed_calls),
        EVERYWHERE(copies_with_attributes),
        EVERYWHERE(execution_contexts),
        CAPTURE_TEST(what_holds_a_stream_is_marked),
        CAPTURE_TEST(the_driver_api_is_seen),
        CAPTURE_TEST(batch_items_follow_their_call),
        CAPTURE_TEST(a_graph_copies_at_each_launch_and_not_at_capture),
        CAPTURE_TEST(a_copy_added_to_a_graph_has_a_stack_and_counts_only_when_launched),
        CAPTURE_TEST(each_launch_has_its_kernel),
        CAPTURE_TEST(errno_and_the_last_error_are_kept_and_no_work_is_added),
        CAPTURE_TEST(stacks_tell_the_callers_of_one_helper_apart),
        CAPTURE_TEST(with_no_driver_to_ask_kinds_come_from_the_allocations_seen),
        CAPTURE_TEST(stacks_that_look_alike_stay_apart_in_a_long_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
