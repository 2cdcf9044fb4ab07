/* What the trace knows of time: GPU records, the phases of a call, and the machine. */
#include "tests/capture/checks.h"
#include "tests/standin/standin.h"

static bool lies_in(const mt_phase *phase, const mt_call *call)
{
    return phase->thread == call->thread && phase->start_ns >= call->start_ns &&
           MT_END_NS(phase) <= MT_END_NS(call);
}

/* CUPTI's own clock counts from 1970; a record left on it would be decades away. */
static void gpu_times_are_on_the_clock_of_the_calls(void **state)
{
    (void)state;
    const uint64_t slack_ns = 1000000000;
    const recording *trace = clean_trace(RUN("uploads 1"));
    const mt_call *call = nth_call(trace, MT_CALL_COPY, 0);
    const mt_op *op = ONLY(trace, OP, op, true);
    assert_in_range(op->start_ns + slack_ns, call->start_ns, MT_END_NS(call) + 2 * slack_ns);
    assert_in_range(op->duration_ns, 1, call->duration_ns);
    assert_int_equal(op->stream, STANDIN_LEGACY_STREAM_ID);
    assert_in_range(call->start_ns, trace->file->header.start_ns, trace->file->header.end_ns);
}

static void lazy_loading_is_a_phase_of_the_first_symbol_copy(void **state)
{
    (void)state;
    static const char *const programs[] = {"scenarios-13", "scenarios-static"};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        const recording *trace = clean_trace(RUN("symbol_copies", programs[i]));
        const mt_call *first = nth_call(trace, MT_CALL_COPY, 0);
        const mt_call *allocation = nth_call(trace, MT_CALL_ALLOC, 0);
        assert_true(
            COUNT(trace, PHASE, phase, it->kind == MT_PHASE_MODULE_LOAD && lies_in(it, first)));
        assert_true(COUNT(trace, PHASE, phase,
                          it->kind == MT_PHASE_CONTEXT_INIT && lies_in(it, allocation)));
        assert_int_equal(COUNT(trace, CALL, call, it->call_class == MT_CALL_MODULE_LOAD), 0);
    }
}

static void cuptis_own_work_is_labelled_as_the_profilers(void **state)
{
    (void)state;
    const outcome *run = RUN("uploads 1");
    const recording *trace = clean_trace(run);
    assert_true(COUNT(trace, PHASE, phase,
                      it->kind == MT_PHASE_PROFILER && it->thread == (uint64_t)run->pid));
}

static void correlation_ids_may_wrap(void **state)
{
    (void)state;
    const recording *trace =
        clean_trace(RUN("uploads 100", .settings = {"STANDIN_FAULT=wrapping-ids"}));
    assert_true(nth_call(trace, MT_CALL_COPY, 0)->correlation >
                nth_call(trace, MT_CALL_COPY, 99)->correlation);
    for (size_t i = 0; i < 100; i++) {
        uint64_t correlation = nth_call(trace, MT_CALL_COPY, i)->correlation;
        assert_int_equal(COUNT(trace, OP, op, it->correlation == correlation), 1);
    }
}

static void copies_in_flight_at_exit_get_their_times(void **state)
{
    (void)state;
    assert_int_equal(timed_copies(clean_trace(RUN("in_flight 50"))), 5);
}

static void a_stuck_gpu_does_not_hold_up_the_exit(void **state)
{
    (void)state;
    const outcome *run = RUN("in_flight 3600000");
    assert_undisturbed(run);
    const recording *trace = only_trace(run);
    assert_int_equal(copy_calls(trace), 5);
    assert_int_equal(timed_copies(trace), 2);
    assert_int_equal(COUNT(trace, OP, op, it->flags & MT_OP_UNTIMED), 3);
}

static void flushing_during_long_work_loses_no_times(void **state)
{
    (void)state;
    assert_int_equal(timed_copies(clean_trace(RUN("long_kernel 350"))), 5);
}

static void an_empty_copy_promises_no_gpu_record(void **state)
{
    (void)state;
    assert_false(nth_call(clean_trace(RUN("empty_copy")), MT_CALL_COPY, 0)->flags & MT_FLAG_TIMED);
}

static void dropped_records_are_counted(void **state)
{
    (void)state;
    const outcome *run = RUN("dropped_records");
    assert_undisturbed(run);
    const recording *trace = only_trace(run);
    assert_int_equal(copy_calls(trace), 20);
    assert_int_equal(timed_copies(trace), 13);
    assert_int_equal(trace->file->header.lost_records, 7);
    assert_contains(run->errors, "7");
}

static void the_machine_is_described(void **state)
{
    (void)state;
    const mt_trace *file = clean_trace(RUN("uploads 1"))->file;
    assert_string_equal(mt_trace_fact(file, MT_PROCESS, MT_FACT_PROGRAM), "scenarios-13");
    assert_contains(mt_trace_fact(file, MT_PROCESS, MT_FACT_COMMAND), "scenarios-13 uploads 1");
    assert_string_equal(mt_trace_fact(file, MT_PROCESS, MT_FACT_MODE), "full");
    assert_string_equal(mt_trace_fact(file, MT_PROCESS, MT_FACT_DRIVER_VERSION), "13000");
    assert_true(mt_trace_fact_number(file, MT_PROCESS, MT_FACT_RAM_BYTES, 0) > 0);
    assert_string_equal(mt_trace_fact(file, 0, MT_FACT_GPU), STANDIN_GPU_NAME);
    assert_int_equal(mt_trace_fact_number(file, 0, MT_FACT_MEMORY_BYTES, 0), STANDIN_CARD_BYTES);
    assert_int_equal(mt_trace_fact_number(file, 0, MT_FACT_COPY_ENGINES, 0), 3);
    assert_int_equal(mt_trace_fact_number(file, 0, MT_FACT_SHARED_MEMORY, -1), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CAPTURE_TEST(gpu_times_are_on_the_clock_of_the_calls),
        CAPTURE_TEST(lazy_loading_is_a_phase_of_the_first_symbol_copy),
        CAPTURE_TEST(cuptis_own_work_is_labelled_as_the_profilers),
        CAPTURE_TEST(correlation_ids_may_wrap),
        CAPTURE_TEST(copies_in_flight_at_exit_get_their_times),
        CAPTURE_TEST(a_stuck_gpu_does_not_hold_up_the_exit),
        CAPTURE_TEST(flushing_during_long_work_loses_no_times),
        CAPTURE_TEST(an_empty_copy_promises_no_gpu_record),
        CAPTURE_TEST(dropped_records_are_counted),
        CAPTURE_TEST(the_machine_is_described),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
