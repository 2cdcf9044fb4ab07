/* The report names what a trace lacks for a rule, where that can matter. */
#include "tests/unit/builder.h"

#define TRACE "t.mtrace"

static size_t notes_with(const json_t *result, const char *part)
{
    const json_t *notes = value_at(result, "notes");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(notes); i++)
        count += strstr(json_string_value(json_array_get(notes, i)), part) != NULL;
    return count;
}

typedef struct {
    uint64_t bytes;
    uint64_t pause_ms; /* between the copies */
    bool down, sampled, no_framework;
} copy_loop;

static json_t *analyse_loop(copy_loop loop)
{
    builder b = begin_anew(TRACE);
    uint64_t frames[] = {mt_writer_string(b.writer, "/venv/site-packages/torch/_tensor.py"),
                         mt_writer_string(b.writer, "to"),
                         9,
                         mt_writer_string(b.writer, "app.py"),
                         mt_writer_string(b.writer, "main"),
                         1};
    b.stacks[1] = loop.no_framework ? 0 : mt_writer_stack(b.writer, NULL, 0, frames, 2);
    for (int i = 0; i < 20; i++) {
        COPY(&b, 1, loop.bytes, .pinned = true, .down = loop.down);
        launch(&b, 2, 20 * MS, 0);
        synchronise(&b, 0);
        if (loop.sampled)
            work_sampled(&b, 3, (int)loop.pause_ms);
        else
            b.now_ns += loop.pause_ms * MS;
    }
    end_program(&b);
    return analyse(TRACE);
}

static void unsampled_host_time_beside_a_frameworks_copies_qualifies_the_verdict(void **state)
{
    (void)state;
    for (int down = 0; down < 2; down++) {
        json_t *result = analyse_loop((copy_loop){32 * MIB, 10, .down = down});
        assert_true(json_is_true(value_at(result, "host_work_unseen")));
        assert_holds(text_at(result, "verdict"), "could not be seen");
        assert_int_equal(notes_with(result, "no samples of the Python line"), 1);
        assert_int_equal(notes_with(result, "without --no-samples"), 1);
        json_decref(result);
    }
}

static void other_host_time_does_not(void **state)
{
    (void)state;
    const copy_loop loops[] = {{32 * MIB, 10, .sampled = true},
                               {32 * MIB, 10, .no_framework = true},
                               {32 * MIB, .pause_ms = 0},
                               {4 * KIB, .pause_ms = 10},
                               /* Far more than work on so few bytes can take. */
                               {MIB, .pause_ms = 500}};
    for (size_t i = 0; i < MT_COUNT_OF(loops); i++) {
        json_t *result = analyse_loop(loops[i]);
        assert_true(json_is_false(value_at(result, "host_work_unseen")));
        json_decref(result);
    }
}

static void recorded_traces_name_what_they_lack(void **state)
{
    (void)state;
    json_t *result = analyse_with(TEST_DATA "/resnet.mtrace", (mt_walk_options){0}, NULL);
    assert_true(json_is_true(value_at(result, "host_work_unseen")));
    json_decref(result);
    result = analyse_with(TEST_DATA "/demo.mtrace", (mt_walk_options){0}, NULL);
    assert_int_equal(notes_with(result, "lacks the page faults between copies"), 1);
    json_decref(result);
    result = analyse_with(TEST_DATA "/demo-fixed.mtrace", (mt_walk_options){0}, NULL);
    assert_int_equal(notes_with(result, "lacks"), 0);
    json_decref(result);
}

static void a_graph_whose_copies_were_not_seen_being_added_is_named(void **state)
{
    (void)state;
    for (int was_seen = 0; was_seen < 2; was_seen++) {
        builder b = begin_anew(TRACE);
        mt_writer_fact(b.writer, MT_PROCESS, MT_FACT_TRACER_VERSION, "0.1.0");
        if (was_seen)
            make_call(&b, 1,
                      (mt_call){0, US, .call_class = MT_CALL_COPY, .flags = MT_FLAG_CAPTURED,
                                .bytes = MIB, .direction = MT_DIR_H2D});
        queue_op(&b, (mt_op){0, MS, .bytes = MIB, .direction = MT_DIR_H2D, .flags = MT_OP_GRAPH},
                 LATENCY_NS);
        make_call(&b, 2, (mt_call){0, ISSUE_NS, .call_class = MT_CALL_GRAPH_LAUNCH});
        end_program(&b);
        json_t *result = analyse(TRACE);
        assert_int_equal(notes_with(result, "calls that added a graph's copies"), !was_seen);
        json_decref(result);
    }
}

static void a_reference_without_huge_pages_is_named_beside_cold_pages(void **state)
{
    (void)state;
    builder b = begin_anew(TRACE);
    for (int i = 0; i < 10; i++)
        COPY(&b, 1, 16 * MIB, .down = true, .faults = 4096, .extra_ns = 10 * MS);
    end_program(&b);
    for (int has_curve = 0; has_curve < 2; has_curve++) {
        json_t *reference = model_reference();
        json_t *curves = json_object_get(reference, "curves");
        json_object_del(curves, "d2h.huge.blocking");
        if (has_curve)
            add_point(curves, "d2h.huge.blocking", 16 * MIB, 3 * MS);
        json_t *result = analyse_with(
            TRACE, (mt_walk_options){.reference_path = save_reference(reference)}, NULL);
        assert_int_equal(notes_with(result, "no figures for huge pages"), !has_curve);
        json_decref(result);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(unsampled_host_time_beside_a_frameworks_copies_qualifies_the_verdict),
        IN_SCRATCH(other_host_time_does_not),
        IN_SCRATCH(recorded_traces_name_what_they_lack),
        IN_SCRATCH(a_graph_whose_copies_were_not_seen_being_added_is_named),
        IN_SCRATCH(a_reference_without_huge_pages_is_named_beside_cold_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
