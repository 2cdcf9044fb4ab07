/* What host functions, waits for values and the calls on whole contexts mean for the order of work.
 */
#include "tests/unit/pairs.h"

enum {
    HOLD_NS = 20000000,
    CONTEXT = 0x100,
    OTHER_CONTEXT = 0x200,
    EVENT = 0x300,
    WAIT_LINE = 20,
};

static void hold(builder *b, uint64_t stream)
{
    b->stream_ns[stream] = MT_MAX(b->stream_ns[stream], b->now_ns) + HOLD_NS;
    make_call(b, 3, (mt_call){0, ISSUE_NS, .stream = stream, .flags = MT_FLAG_HOLDS_STREAM});
}

static double wait_in_ns(const char *path, int line)
{
    json_t *result =
        analyse_with(path, (mt_walk_options){.reference_path = save_reference(model_reference())},
                     &mt_section_waits);
    char label[32];
    snprintf(label, sizeof label, "app.py:%d main", line);
    const json_t *lines = value_at(result, "waits/lines");
    double wait_ns = 0;
    for (size_t i = 0; i < json_array_size(lines); i++) {
        if (strcmp(text_at(json_array_get(lines, i), "label"), label) == 0)
            wait_ns += number_at(json_array_get(lines, i), "wait_ns");
    }
    json_decref(result);
    return wait_ns;
}

/* Ends the program, and removes its trace once it is read. */
static double wait_at_end_ns(builder *b)
{
    synchronise(b, 0);
    end_program(b);
    double wait_ns = wait_in_ns("t.mtrace", WAIT_LINE);
    assert_int_equal(remove("t.mtrace"), 0);
    return wait_ns;
}

/* The time in the host function is not the driver's staging, and pinning does not save it. */
static void download_behind_a_host_function(builder *b, bool fixed)
{
    if (fixed)
        b->now_ns += register_ns(32 * MIB) + FIRST_PINNING_NS;
    for (int i = 0; i < ROUNDS; i++) {
        hold(b, MT_STREAM_LEGACY);
        COPY(b, LINE, 32 * MIB, .down = true, .pinned = fixed);
    }
}

static void test_a_copy_is_not_charged_with_the_host_function_before_it(void **state)
{
    (void)state;
    json_decref(check_pair(download_behind_a_host_function, "pageable", 0.05));
    assert_near(wait_in_ns("slow.mtrace", LINE), HOLD_NS * (double)ROUNDS, 0.01);
}

/* CUPTI's record of such a copy starts with the call, before the work that it waits for is over. */
static void copy_between_pinned_buffers(builder *b)
{
    uint64_t duration_ns = gpu_idle_ns(b) - b->now_ns + RETURN_NS;
    add_event(b, (mt_event){MT_EVENT_OP,
                            .op = {b->now_ns + US, duration_ns - US, .bytes = KIB,
                                   .correlation = b->correlation + 1, .direction = MT_DIR_H2H,
                                   .src_kind = MT_KIND_PINNED, .dst_kind = MT_KIND_PINNED}});
    make_call(b, WAIT_LINE,
              (mt_call){0, duration_ns, .call_class = MT_CALL_COPY, .bytes = KIB,
                        .direction = MT_DIR_H2H, .src_kind = MT_KIND_PINNED,
                        .dst_kind = MT_KIND_PINNED, .stream = MT_STREAM_LEGACY,
                        .flags = MT_FLAG_ASYNC});
}

static void set_pinned_buffer(builder *b)
{
    uint64_t end_ns = queue_op(b,
                               (mt_op){0, US, .kind = MT_OP_MEMSET, .bytes = KIB,
                                       .dst_kind = MT_KIND_PINNED, .stream = MT_STREAM_LEGACY},
                               LATENCY_NS);
    make_call(b, WAIT_LINE,
              (mt_call){0, end_ns - b->now_ns + RETURN_NS, .call_class = MT_CALL_MEMSET,
                        .bytes = KIB, .dst_kind = MT_KIND_PINNED, .stream = MT_STREAM_LEGACY});
}

static void test_calls_on_host_memory_wait_for_kernels_and_host_functions(void **state)
{
    (void)state;
    for (int form = 0; form < 4; form++) {
        builder b = begin_program("t.mtrace");
        for (int i = 0; i < ROUNDS; i++) {
            if (form & 1)
                hold(&b, MT_STREAM_LEGACY);
            else
                launch(&b, 2, HOLD_NS, 0);
            (form & 2 ? set_pinned_buffer : copy_between_pinned_buffers)(&b);
        }
        assert_near(wait_at_end_ns(&b), HOLD_NS * (double)ROUNDS, 0.01);
    }
}

static void test_a_synchronise_waits_for_a_held_stream(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    for (int i = 0; i < ROUNDS; i++) {
        launch(&b, 2, MS, STREAM_A);
        hold(&b, STREAM_A);
        synchronise_at(&b, WAIT_LINE, i % 2 ? STREAM_A : 0);
    }
    assert_near(wait_at_end_ns(&b), (MS + HOLD_NS) * ROUNDS, 0.01);
}

static void test_a_hold_that_is_over_changes_nothing(void **state)
{
    (void)state;
    double cost_ns[2];
    for (int holds = 0; holds < 2; holds++) {
        builder b = begin_program("t.mtrace");
        if (holds)
            hold(&b, MT_STREAM_LEGACY);
        synchronise(&b, 0);
        /* The driver takes long to start this one, which a hold would be taken to explain. */
        b.stream_ns[MT_STREAM_LEGACY] = b.now_ns + 5 * MS;
        COPY(&b, LINE, 32 * MIB, .down = true);
        json_t *result = report_on(&b);
        cost_ns[holds] = number_at(result, "totals/cost_ns");
        json_decref(result);
    }
    assert_near(cost_ns[1], cost_ns[0], 0.001);
}

static void make_stream(builder *b, uint64_t stream, uint64_t context)
{
    make_call(b, 1,
              (mt_call){0, ISSUE_NS, .call_class = MT_CALL_STREAM_CREATE, .stream = stream,
                        .src = context, .argument = 1});
}

static void wait_until(builder *b, uint64_t until_ns, mt_call call)
{
    call.duration_ns = until_ns - b->now_ns + RETURN_NS;
    make_call(b, WAIT_LINE, call);
}

/* Stream A of CONTEXT is busy for 5 ms, and stream B of another context for ten times as long. */
static builder begin_two_contexts(void)
{
    builder b = begin_program("t.mtrace");
    make_stream(&b, STREAM_A, CONTEXT);
    make_stream(&b, STREAM_B, OTHER_CONTEXT);
    launch(&b, 2, 5 * MS, STREAM_A);
    COPY(&b, 4, KIB, .pinned = true, .async = true, .stream = STREAM_B, .extra_ns = 50 * MS);
    return b;
}

static void test_a_context_is_synchronised_without_the_others(void **state)
{
    (void)state;
    builder b = begin_two_contexts();
    wait_until(&b, b.stream_ns[STREAM_A],
               (mt_call){.call_class = MT_CALL_SYNC_DEVICE, .src = CONTEXT});
    assert_near(wait_at_end_ns(&b), 5 * MS, 0.01);
}

static void record_context(builder *b, uint64_t context)
{
    make_call(b, 5,
              (mt_call){0, ISSUE_NS, .call_class = MT_CALL_EVENT_RECORD, .src = context,
                        .handle = EVENT});
}

static void test_an_event_covers_the_streams_of_its_context(void **state)
{
    (void)state;
    const uint64_t primary = 0x400;
    for (int whole = 0; whole < 2; whole++) {
        builder b = begin_two_contexts();
        record_context(&b, whole ? primary : CONTEXT);
        wait_until(&b, b.stream_ns[whole ? STREAM_B : STREAM_A],
                   (mt_call){.call_class = MT_CALL_SYNC_EVENT, .handle = EVENT});
        assert_near(wait_at_end_ns(&b), whole ? 50 * MS : 5 * MS, 0.01);
    }
}

static void test_the_streams_of_a_context_wait_for_its_event(void **state)
{
    (void)state;
    const uint64_t primary = 0x400;
    for (int whole = 0; whole < 2; whole++) {
        builder b = begin_two_contexts();
        record_context(&b, OTHER_CONTEXT);
        make_call(&b, 6,
                  (mt_call){0, ISSUE_NS, .call_class = MT_CALL_STREAM_WAIT,
                            .src = whole ? primary : CONTEXT, .handle = EVENT});
        b.stream_ns[STREAM_A] = b.stream_ns[STREAM_B];
        synchronise_at(&b, WAIT_LINE, STREAM_A);
        assert_near(wait_at_end_ns(&b), 50 * MS, 0.01);
    }
}

/* Light mode does not record the kernel, so the memset's own time cannot be told from its wait. */
static void test_a_memset_of_pinned_memory_waits_for_kernels_that_were_not_seen(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    launch(&b, 2, MS, 0);
    synchronise(&b, 0);
    set_coverage(&b, MT_SEES_WRAPPERS | MT_SEES_CALLBACKS, MT_COVERAGE_SAMPLING, "");
    for (int i = 0; i < ROUNDS; i++)
        make_call(&b, WAIT_LINE,
                  (mt_call){0, 10 * MS, .call_class = MT_CALL_MEMSET, .bytes = KIB,
                            .dst_kind = MT_KIND_PINNED, .stream = MT_STREAM_LEGACY});
    assert_near(wait_at_end_ns(&b), 10 * MS * ROUNDS, 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_a_copy_is_not_charged_with_the_host_function_before_it),
        IN_SCRATCH(test_calls_on_host_memory_wait_for_kernels_and_host_functions),
        IN_SCRATCH(test_a_synchronise_waits_for_a_held_stream),
        IN_SCRATCH(test_a_hold_that_is_over_changes_nothing),
        IN_SCRATCH(test_a_context_is_synchronised_without_the_others),
        IN_SCRATCH(test_an_event_covers_the_streams_of_its_context),
        IN_SCRATCH(test_the_streams_of_a_context_wait_for_its_event),
        IN_SCRATCH(test_a_memset_of_pinned_memory_waits_for_kernels_that_were_not_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
