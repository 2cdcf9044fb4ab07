#include "report/containers.h"
#include "report/reference/bundled.h"
#include "report/reference/store.h"
#include "report/reference/tables.h"
#include "tests/unit/scratch.h"

#include <math.h>
#include <sys/stat.h>

#define MACHINE "\"machine\": {\"gpu\": \"Test GPU\", \"cpu\": \"Test CPU\", \"driver_version\": 1}"
#define DOCUMENT(rest) "{\"memtrace_reference\": 1, " MACHINE ", " rest "}"
#define CURVE(points) DOCUMENT("\"curves\": {\"d2d.async\": " points "}")

static mt_error error;
static const mt_reference_machine test_machine = {"Test GPU", "Test CPU", .driver_version = 1};

static mt_reference *parse(const char *text)
{
    return mt_reference_parse(text, strlen(text), "ref.json", &error);
}

static void assert_ns(double ns, double expected_ns)
{
    assert_true(fabs(ns - expected_ns) < 1e-6);
}

static void times_are_flat_then_linear_then_proportional(void **state)
{
    (void)state;
    mt_reference *reference = parse(CURVE("[[100, 10, 1], [200, 30, 1], [1000, 50.0, 0]]"));
    static const double expected[][2] = {{0, 10},   {100, 10},  {150, 20},  {200, 30},
                                         {600, 40}, {1000, 50}, {4000, 200}};
    for (size_t i = 0; i < MT_COUNT_OF(expected); i++)
        assert_ns(mt_reference_ns(reference, MT_CURVE_D2D, (uint64_t)expected[i][0]),
                  expected[i][1]);
    assert_true(isfinite(mt_reference_ns(reference, MT_CURVE_D2D, UINT64_MAX)));
    assert_true(isnan(mt_reference_ns(reference, MT_CURVE_MALLOC, 100)));
    assert_true(isnan(mt_reference_traced_ns(reference, MT_CURVE_D2D, 100)));
    mt_reference_free(reference);
}

static void the_tracer_costs_per_call_or_per_fault(void **state)
{
    (void)state;
    mt_reference *reference = parse(DOCUMENT(
        "\"curves\": {\"d2d.async\": [[4, 10, 0], [1000, 500, 0]], \"launch.async\": [[0, 9, 0]],"
        "             \"kernel.managed.demand\": [[100, 50, 0]], \"from.a.later.version\": 7},"
        "\"traced\": {\"d2d.async\": [[1, 90, 0], [2, 11, 0], [4, 13, 0]],"
        "  \"launch.async\": [[0, 8, 0]],"
        "             \"kernel.managed.demand\": [[100, 70, 0]], \"alloc.device\": [[4, 1, 0]]}"));
    assert_ns(mt_reference_traced_ns(reference, MT_CURVE_D2D, 2000), 1003);
    assert_ns(mt_reference_traced_ns(reference, MT_CURVE_MANAGED_DEMAND, 200), 140);
    assert_ns(mt_reference_traced_ns(reference, MT_CURVE_LAUNCH, 5), 9);
    assert_true(isnan(mt_reference_traced_ns(reference, MT_CURVE_MALLOC, 4)));
    mt_reference_free(reference);
}

static void the_tracer_slows_a_managed_round_by_its_size(void **state)
{
    (void)state;
    mt_reference *reference =
        parse(DOCUMENT("\"curves\": {\"managed.round.demand\": [[100, 50, 0], [900, 200, 0]]},"
                       "\"traced\": {\"managed.round.demand\": [[100, 70, 0], [900, 300, 0]]}"));
    assert_ns(mt_reference_traced_ns(reference, MT_CURVE_MANAGED_ROUND_DEMAND, 100), 70);
    assert_ns(mt_reference_traced_ns(reference, MT_CURVE_MANAGED_ROUND_DEMAND, 900), 300);
    mt_reference_free(reference);
}

static void bad_documents_are_refused_with_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "bad JSON"},
        {"{\"\033[2J", "bad JSON"},
        {"[]", "not a memtrace reference"},
        {"{\"memtrace_reference\": 2}", "newer"},
        {"{\"memtrace_reference\": 1, \"curves\": {}}", "machine"},
        {DOCUMENT("\"curves\": []"), "not a memtrace reference"},
        {DOCUMENT("\"curves\": {}, \"traced\": 3"), "not a memtrace reference"},
        {CURVE("{}"), "not a list"},
        {CURVE("[[1, 2]]"), "not [bytes"},
        {CURVE("[[1, \"2\", 0]]"), "not [bytes"},
        {CURVE("[[-1, 2, 0]]"), "sizes"},
        {CURVE("[[8, 2, 0], [8, 3, 0]]"), "sizes"},
        {CURVE("[[8, 0, 0]]"), "time"},
        {CURVE("[[8, 1e300, 0]]"), "time"},
        {CURVE("[[8, 1, -1]]"), "time"},
    };
    for (size_t i = 0; i < MT_COUNT_OF(cases); i++) {
        assert_null(parse(cases[i][0]));
        assert_holds(error.text, "ref.json");
        assert_holds(error.text, cases[i][1]);
        assert_holds(error.text, "memtrace calibrate");
        assert_null(strchr(error.text, '\033'));
    }
}

static void endless_and_missing_files_are_refused(void **state)
{
    (void)state;
    assert_null(mt_reference_load("/dev/zero", &error));
    assert_holds(error.text, "at most 1 MiB");
    assert_null(mt_reference_load("no-such-file.json", &error));
    assert_holds(error.text, "no-such-file.json: cannot open");
    assert_null(mt_reference_load(".", &error));
    assert_holds(error.text, "cannot read");
}

static void pinning_pays_after_enough_uses_or_never(void **state)
{
    (void)state;
    mt_reference *reference =
        parse(DOCUMENT("\"curves\": {\"h2d.pageable.blocking\": [[10, 8, 0], [1000, 100, 0]],"
                       "             \"h2d.pinned.blocking\": [[10, 9, 0], [1000, 30, 0]],"
                       "             \"alloc.register\": [[10, 200, 0], [1000, 300, 0]]}"));
    assert_true(isinf(mt_uses_to_repay_pinning(reference, true, 10)));
    assert_ns(mt_uses_to_repay_pinning(reference, true, 1000), 5);
    assert_true(isnan(mt_uses_to_repay_pinning(reference, false, 1000)));
    mt_reference_free(reference);
}

static void use_scratch_as_cache(void)
{
    char *here = getcwd(NULL, 0);
    setenv("XDG_CACHE_HOME", here, 1);
    free(here);
    assert_int_equal(mkdir("memtrace", 0700), 0);
}

static void cache(const char *text, const mt_reference_machine *machine)
{
    mt_reference *reference = parse(text);
    char *path = mt_reference_cache_path(machine);
    assert_true(mt_reference_save(reference, path, &error));
    free(path);
    mt_reference_free(reference);
}

/* Each text is packed in two pieces. */
static void write_trace(const char *gpu, const char *const *packed, size_t packed_count)
{
    unlink("run.mtrace");
    mt_writer *writer = begin_trace("run.mtrace", (mt_writer_options){0});
    mt_writer_fact(writer, MT_PROCESS, MT_FACT_CPU, "Test CPU");
    mt_writer_fact(writer, MT_PROCESS, MT_FACT_DRIVER_VERSION, "1");
    if (gpu)
        mt_writer_fact(writer, 1, MT_FACT_GPU, gpu);
    for (size_t i = 0; i < packed_count; i++) {
        const char head[] = {packed[i][0], '\0'};
        for (uint64_t piece = 0; piece < 2; piece++)
            mt_writer_define(writer, &(mt_definition){MT_DEFINE_REFERENCE, 1, &piece, 1,
                                                      .texts = {piece ? packed[i] + 1 : head}});
    }
    end_trace(writer);
}

/* The references of these tests are told apart by their one time; NAN for no reference. */
static double chosen_ns(const char *override_path, const char *expected_origin)
{
    mt_trace *trace = open_trace("run.mtrace");
    const char *origin;
    mt_reference *reference = mt_reference_for_trace(trace, override_path, &origin, &error);
    const double ns = reference ? mt_reference_ns(reference, MT_CURVE_D2D, 0) : NAN;
    if (reference)
        assert_holds(origin, expected_origin);
    mt_reference_free(reference);
    mt_trace_close(trace);
    return ns;
}

static void the_override_beats_the_trace_which_beats_the_cache(void **state)
{
    (void)state;
    use_scratch_as_cache();
    write_trace("Test GPU", NULL, 0);
    assert_true(isnan(chosen_ns(NULL, "")));
    assert_string_equal(error.text, "");

    cache(CURVE("[[1, 1, 0]]"), &test_machine);
    assert_ns(chosen_ns(NULL, "this machine"), 1);
    write_trace("Test GPU", (const char *[]){CURVE("[[1, 9, 0]]"), CURVE("[[1, 2, 0]]")}, 2);
    assert_ns(chosen_ns(NULL, "packed"), 2);
    write_file("given.json", CURVE("[[1, 3, 0]]"));
    assert_ns(chosen_ns("given.json", "--reference"), 3);
}

static void the_cache_of_another_configuration_is_not_used(void **state)
{
    (void)state;
    use_scratch_as_cache();
    cache(CURVE("[[1, 1, 0]]"),
          &(mt_reference_machine){"Test GPU", "Test CPU", .driver_version = 2});
    cache(CURVE("[[1, 1, 0]]"), &(mt_reference_machine){"Test GPU", "Other", .driver_version = 1});
    write_trace("Test GPU", NULL, 0);
    assert_true(isnan(chosen_ns(NULL, "")));
    write_trace(NULL, NULL, 0);
    assert_true(isnan(chosen_ns(NULL, "")));
    assert_string_equal(error.text, "");
}

static void damage_is_an_error_except_in_the_cache(void **state)
{
    (void)state;
    use_scratch_as_cache();
    char *path = mt_reference_cache_path(&test_machine);
    write_file(path, "{");
    free(path);
    write_trace("Test GPU", NULL, 0);
    assert_true(isnan(chosen_ns(NULL, "")));
    assert_string_equal(error.text, "");
    assert_true(isnan(chosen_ns("missing.json", "")));
    assert_holds(error.text, "missing.json");
    write_trace("Test GPU", (const char *[]){"{]"}, 1);
    assert_true(isnan(chosen_ns(NULL, "")));
    assert_holds(error.text, "run.mtrace");
}

static void a_packed_fallback_keeps_its_label_and_yields_to_the_cache(void **state)
{
    (void)state;
    use_scratch_as_cache();
    const char *fallback = DOCUMENT("\"bundled\": true, \"curves\": {\"d2d.async\": [[1, 4, 0]]}");
    write_trace("Test GPU", &fallback, 1);
    assert_ns(chosen_ns(NULL, "bundled"), 4);
    cache(CURVE("[[1, 1, 0]]"), &test_machine);
    assert_ns(chosen_ns(NULL, "this machine"), 1);
}

/* One GPU cannot measure the peer curves. */
static bool is_optional(mt_curve curve)
{
    return curve == MT_CURVE_PEER_DIRECT || curve == MT_CURVE_PEER_STAGED;
}

static void bundled_references_are_whole_and_found_by_gpu_model(void **state)
{
    (void)state;
    use_scratch_as_cache();
    assert_non_null(mt_bundled_references[0]);
    for (const char *const *text = mt_bundled_references; *text; text++) {
        mt_reference *reference = parse(*text);
        assert_non_null(reference);
        const mt_reference_machine *machine = mt_reference_describe(reference);
        assert_true(machine->bundled && !machine->busy);
        for (mt_curve curve = 0; curve < MT_CURVE_COUNT; curve++)
            if (!is_optional(curve))
                assert_true(mt_reference_ns(reference, curve, 4096) > 0);
        write_trace(machine->gpu, NULL, 0);
        assert_ns(chosen_ns(NULL, "bundled"), mt_reference_ns(reference, MT_CURVE_D2D, 0));
        mt_reference_free(reference);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_flat_then_linear_then_proportional),
        cmocka_unit_test(the_tracer_costs_per_call_or_per_fault),
        cmocka_unit_test(the_tracer_slows_a_managed_round_by_its_size),
        cmocka_unit_test(bad_documents_are_refused_with_the_cause),
        cmocka_unit_test(endless_and_missing_files_are_refused),
        cmocka_unit_test(pinning_pays_after_enough_uses_or_never),
        IN_SCRATCH(the_override_beats_the_trace_which_beats_the_cache),
        IN_SCRATCH(the_cache_of_another_configuration_is_not_used),
        IN_SCRATCH(damage_is_an_error_except_in_the_cache),
        IN_SCRATCH(a_packed_fallback_keeps_its_label_and_yields_to_the_cache),
        IN_SCRATCH(bundled_references_are_whole_and_found_by_gpu_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
