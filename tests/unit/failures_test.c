/* Failed CUDA calls, and the tracer's wait at exit. */
#include "report/result/error_names.h"
#include "tests/unit/builder.h"
#include "trace/exit.h"

enum {
    INVALID_VALUE = 1,
    NOT_FOUND = 500,
    ILLEGAL_ADDRESS = 700,
};

static void fail_call(builder *b, int line, const char *api, mt_call call)
{
    uint64_t usual_api = b->api;
    b->api = mt_writer_string(b->writer, api);
    call.duration_ns = US;
    make_call(b, line, call);
    b->api = usual_api;
}

static json_t *report_on(builder *b)
{
    end_program(b);
    return analyse("app.mtrace");
}

static void failed_calls_open_the_report(void **state)
{
    (void)state;
    builder b = begin_program("app.mtrace");
    COPY(&b, 10, MIB);
    fail_call(&b, 11, "cudaMalloc",
              (mt_call){.call_class = MT_CALL_ALLOC, .result = MT_RESULT_OUT_OF_MEMORY});
    for (int i = 0; i < 3; i++) {
        fail_call(&b, 30, "cudaMemcpy",
                  (mt_call){.call_class = MT_CALL_COPY, .result = ILLEGAL_ADDRESS});
        fail_call(&b, 20, "cuStreamQuery",
                  (mt_call){.call_class = MT_CALL_SYNC_STREAM,
                            .flags = MT_FLAG_DRIVER | MT_FLAG_POLL,
                            .result = ILLEGAL_ADDRESS});
    }
    json_t *result = report_on(&b);
    assert_holds(text_at(result, "alerts/0"), "6 CUDA calls failed. The first: cudaMemcpy at "
                                              "app.py:30 main returned cudaErrorIllegalAddress");
    assert_holds(text_at(result, "alerts/0"), "compute-sanitizer");
    assert_holds(text_at(result, "alerts/1"), "Out of memory");
    assert_near(number_at(result, "totals/unexpected_failures"), 7, 0);
    const json_t *row = value_at(result, "failures/2");
    assert_string_equal(text_at(row, "error"), "CUDA_ERROR_ILLEGAL_ADDRESS");
    assert_string_equal(text_at(row, "api"), "cuStreamQuery");
    assert_near(number_at(row, "code"), ILLEGAL_ADDRESS, 0);
    assert_near(number_at(row, "count"), 3, 0);
    assert_near(number_at(row, "site/line"), 20, 0);
    assert_true(json_is_false(value_at(row, "expected")));
    json_decref(result);
}

static void a_later_sticky_error_is_named_too(void **state)
{
    (void)state;
    builder b = begin_program("app.mtrace");
    fail_call(&b, 10, "cudaMemcpy", (mt_call){.call_class = MT_CALL_COPY, .result = 12345});
    fail_call(&b, 11, "cudaFree", (mt_call){.call_class = MT_CALL_FREE, .result = ILLEGAL_ADDRESS});
    json_t *result = report_on(&b);
    assert_holds(text_at(result, "alerts/0"), "app.py:10 main returned error 12345");
    assert_holds(text_at(result, "alerts/0"),
                 "Later, cudaFree at app.py:11 main returned cudaErrorIllegalAddress");
    json_decref(result);
}

static void only_failures_that_a_program_does_not_mean_raise_an_alert(void **state)
{
    (void)state;
    static const struct {
        mt_call call;
        bool expected;
    } cases[] = {
        {{.call_class = MT_CALL_SYNC_EVENT, .result = 600}, true},
        {{.call_class = MT_CALL_OTHER, .result = 704}, true},
        {{.call_class = MT_CALL_ALLOC, .flags = MT_FLAG_REGISTER, .result = 712}, true},
        {{.call_class = MT_CALL_MODULE_LOAD, .result = NOT_FOUND}, true},
        {{.call_class = MT_CALL_COPY, .result = NOT_FOUND}, false},
        {{.call_class = MT_CALL_FREE, .result = 4}, true},
        {{.call_class = MT_CALL_FREE, .result = 709}, true},
        {{.call_class = MT_CALL_LAUNCH, .result = 709}, false},
        {{.call_class = MT_CALL_ALLOC, .flags = MT_FLAG_PHYSICAL, .result = 800}, true},
        {{.call_class = MT_CALL_ALLOC, .result = 801}, false},
        {{.call_class = MT_CALL_FREE, .result = INVALID_VALUE}, false},
    };
    for (size_t i = 0; i < MT_COUNT_OF(cases); i++) {
        builder b = begin_program("app.mtrace");
        fail_call(&b, 10, "cudaCall", cases[i].call);
        json_t *result = report_on(&b);
        assert_int_equal(json_is_true(value_at(result, "failures/0/expected")), cases[i].expected);
        assert_int_equal(json_array_size(value_at(result, "alerts")), !cases[i].expected);
        assert_near(number_at(result, "totals/unexpected_failures"), !cases[i].expected, 0);
        json_decref(result);
        unlink("app.mtrace");
    }
}

static void running_out_of_memory_is_expected_if_a_retry_succeeds(void **state)
{
    (void)state;
    builder b = begin_program("app.mtrace");
    fail_call(&b, 10, "cudaMalloc",
              (mt_call){.call_class = MT_CALL_ALLOC, .result = MT_RESULT_OUT_OF_MEMORY});
    allocate(&b, 10, MT_KIND_DEVICE, DEVICE_BUFFER, MIB);
    json_t *result = report_on(&b);
    assert_string_equal(text_at(result, "failures/0/error"), "cudaErrorMemoryAllocation");
    assert_near(number_at(result, "totals/unexpected_failures"), 0, 0);
    assert_int_equal(json_array_size(value_at(result, "alerts")), 1);
    json_decref(result);
}

static void write_time(const builder *b, const char *key, uint64_t ns)
{
    char *text = mt_format("%llu", (unsigned long long)ns);
    mt_writer_fact(b->writer, MT_PROCESS, key, text);
    free(text);
}

/* The program leaves a kernel and a copy in flight, and frees a buffer in a later exit handler. */
static void the_wait_at_exit_is_not_the_programs_time(void **state)
{
    (void)state;
    builder b = begin_program("app.mtrace");
    COPY(&b, 10, MIB);
    launch(&b, 11, 1000 * MS, 0);
    COPY(&b, 12, 4096 * MIB, .pinned = true, .async = true, .down = true);
    uint64_t exit_ns = b.now_ns;
    b.now_ns = gpu_idle_ns(&b);
    add_event(&b, (mt_event){MT_EVENT_PHASE,
                             .phase = {exit_ns, b.now_ns - exit_ns, b.thread, MT_PHASE_PROFILER}});
    write_time(&b, MT_FACT_EXIT_WAIT_FROM, exit_ns);
    write_time(&b, MT_FACT_EXIT_WAIT_TO, b.now_ns);
    b.now_ns += 50 * US;
    json_t *result = report_on(&b);
    double wall_ns = (double)(exit_ns - BORN_NS + 50 * US);
    assert_near(number_at(result, "totals/wall_ns"), wall_ns, 0);
    assert_near(number_at(result, "processes/0/wall_ns"), wall_ns, 0);
    assert_true(number_at(result, "totals/cost_ns") <= wall_ns);
    assert_true(number_at(result, "totals/tracer_ns") <= wall_ns);
    assert_near(number_at(result, "totals/bytes"), 4097 * MIB, 0);
    assert_near(number_at(result, "totals/untimed_copies"), 0, 0);
    json_decref(result);
}

#ifdef CUDA_INCLUDE_DIR
/* Reads lines such as "cudaErrorAssert = 710,". The comment above a sticky error says that the
 * process must be relaunched. */
static void check_header(const char *path, const char *prefix, bool of_driver)
{
    FILE *header = fopen(path, "re");
    assert_non_null(header);
    size_t count = 0;
    bool is_sticky = false;
    for (char line[512]; fgets(line, sizeof line, header);) {
        is_sticky = strstr(line, "relaunched") || (is_sticky && !strstr(line, "/**"));
        char name[128];
        int digits_at = 0;
        if (sscanf(line, " %127[A-Za-z0-9_] = %n", name, &digits_at) != 1 || digits_at == 0 ||
            strncmp(name, prefix, strlen(prefix)) != 0)
            continue;
        uint64_t code = strtoull(line + digits_at, NULL, 10);
        const char *ours = mt_error_name(code, of_driver);
        assert_string_equal(ours ? ours : "no name", name);
        if (is_sticky && !mt_is_sticky_error(code))
            fail_msg("%s is sticky", name);
        count++;
    }
    fclose(header);
    assert_true(count > 80);
}

static void the_names_are_the_toolkits(void **state)
{
    (void)state;
    check_header(CUDA_INCLUDE_DIR "/driver_types.h", "cudaError", false);
    check_header(CUDA_INCLUDE_DIR "/cuda.h", "CUDA_ERROR_", true);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(failed_calls_open_the_report),
        IN_SCRATCH(a_later_sticky_error_is_named_too),
        IN_SCRATCH(only_failures_that_a_program_does_not_mean_raise_an_alert),
        IN_SCRATCH(running_out_of_memory_is_expected_if_a_retry_succeeds),
        IN_SCRATCH(the_wait_at_exit_is_not_the_programs_time),
#ifdef CUDA_INCLUDE_DIR
        cmocka_unit_test(the_names_are_the_toolkits),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
