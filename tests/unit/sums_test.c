/* The order that every report keeps, whatever the trace, the window and the filter:
 *
 *     0 <= a saving <= its finding's cost <= the run's cost <= the run
 *
 * with parts that sum, and firm figures that no bound changes. MEMTRACE_TEST_SEEDS=FIRST,COUNT
 * tries other random cases. A failure names its seed. */
#include "tests/unit/random_program.h"

#include <glob.h>
#include <inttypes.h>

/* Each figure is rounded to a nanosecond by itself. */
#define ROUNDING_NS 2.0
#define FOREIGN_REFERENCE TEST_DATA "/../../report/reference/bundled/h200.json"

enum {
    USUAL_SEED_COUNT = 300,
    FILTERS_PER_TRACE = 3,
    SEEDS_PER_RECORDED_FILTER = 20,
};

static uint64_t first_seed = 1;
static uint64_t seed_count = USUAL_SEED_COUNT;

/* What is being checked, for messages; and how many checks have failed. */
static char subject[512];
static int failures;

static void expect_at_most(double value, double limit, const char *what, const char *rule)
{
    if (!(value > limit + ROUNDING_NS))
        return;
    print_error("%s: %s %s: %.0f > %.0f\n", subject, rule, what, value, limit);
    failures++;
}

static void check_finding(const json_t *finding, const json_t *totals)
{
    const char *rule = text_at(finding, "rule");
    double cost_ns = number_at(finding, "cost_ns");
    const json_t *fixes = value_at(finding, "fixes");
    assert_false(isnan(cost_ns));
    expect_at_most(0, cost_ns, "0 <= cost", rule);
    for (size_t i = 0; i < json_array_size(fixes); i++) {
        double saving_ns = number_at(json_array_get(fixes, i), "saving_ns");
        const char *id = text_at(json_array_get(fixes, i), "id");
        expect_at_most(0, saving_ns, "0 <= saving", id);
        expect_at_most(saving_ns, cost_ns, "saving <= cost", id);
    }
    /* Loading code is no memory cost. */
    if (strcmp(rule, "lazy-load") == 0)
        return;
    double firm_ns = number_at(totals, "saving_ns");
    bool is_bound = json_is_true(value_at(finding, "bound"));
    expect_at_most(cost_ns, number_at(totals, "cost_ns"), "cost <= total cost", rule);
    expect_at_most(number_at(finding, "saving_ns"),
                   is_bound ? firm_ns + number_at(totals, "bound_ns") : firm_ns,
                   "saving <= total saving", rule);
}

static void check_parts(const json_t *totals)
{
    static const char suffix[] = "_cost_ns";
    const char *key = NULL;
    const json_t *part = NULL;
    double sum_ns = 0;
    json_object_foreach((json_t *)totals, key, part)
    {
        const char *at = strstr(key, suffix);
        if (at && strcmp(at, suffix) == 0) {
            expect_at_most(0, json_number_value(part), "0 <= part", key);
            sum_ns += json_number_value(part);
        }
    }
    expect_at_most(fabs(sum_ns - number_at(totals, "cost_ns")), 0, "parts sum", "totals");
}

static void check_sums(const json_t *result)
{
    const json_t *totals = value_at(result, "totals");
    const json_t *findings = value_at(result, "findings");
    double cost_ns = number_at(totals, "cost_ns");
    double saving_ns = number_at(totals, "saving_ns");
    double bound_ns = number_at(totals, "bound_ns");
    assert_false(isnan(number_at(totals, "wall_ns")));
    expect_at_most(cost_ns, number_at(totals, "wall_ns"), "cost <= run", "totals");
    expect_at_most(0, saving_ns, "0 <= saving", "totals");
    expect_at_most(0, bound_ns, "0 <= bound", "totals");
    expect_at_most(saving_ns + bound_ns, cost_ns, "saving + bound <= cost", "totals");
    check_parts(totals);
    for (size_t i = 0; i < json_array_size(findings); i++)
        check_finding(json_array_get(findings, i), totals);
}

/* Windows of every length, from a part of one call to most of the run. */
static mt_filter random_filter(uint64_t *random, uint64_t wall_ns)
{
    mt_filter filter = {0};
    uint64_t kind = random_below(random, 8);
    if (kind != 0 && kind != 1)
        filter.from_ns = random_below(random, wall_ns);
    if (kind != 0 && kind != 2)
        filter.to_ns = filter.from_ns + 1 + (wall_ns >> random_below(random, 12));
    filter.by_stream = kind == 0 || kind == 3;
    filter.stream = random_below(random, 2) ? MT_STREAM_LEGACY : STREAM_A + random_below(random, 5);
    filter.by_device = kind == 4;
    filter.device = random_below(random, 4) == 0;
    return filter;
}

/* Returns the length of the run. */
static uint64_t check_report(const char *name, const char *path, mt_walk_options options)
{
    const mt_filter *filter = &options.filter;
    snprintf(subject, sizeof subject,
             "%s --from %" PRIu64 "ns --to %" PRIu64 "ns (stream %d, device %d)", name,
             filter->from_ns, filter->to_ns, filter->by_stream ? (int)filter->stream : -1,
             filter->by_device ? (int)filter->device : -1);
    json_t *result = analyse_with(path, options, NULL);
    check_sums(result);
    uint64_t wall_ns = (uint64_t)number_at(result, "totals/wall_ns");
    json_decref(result);
    return wall_ns;
}

static void check_with_filters(const char *name, const char *path, const char *reference,
                               uint64_t seed, uint64_t filter_count)
{
    mt_walk_options options = {.reference_path = reference};
    uint64_t wall_ns = check_report(name, path, options);
    for (uint64_t i = 0; i < filter_count; i++) {
        options.filter = random_filter(&seed, wall_ns);
        check_report(name, path, options);
    }
}

#define SUMS_TEST(test) cmocka_unit_test_setup_teardown(test, begin_test, leave_scratch)

static int begin_test(void **state)
{
    failures = 0;
    return enter_scratch(state);
}

/* With staging, so that its fixes are held to the same sums. */
static json_t *staged_reference(void)
{
    json_t *reference = managed_reference();
    json_t *curves = json_object_get(reference, "curves");
    add_point(curves, "boost.setup", 0, 100 * US);
    for (mt_curve curve = MT_CURVE_BOOST_H2D; curve <= MT_CURVE_BOOST_D2H_HUGE; curve++)
        add_point(curves, mt_curve_name(curve), MIB, 40 * US);
    return reference;
}

static void check_seeds(uint64_t first, uint64_t count)
{
    const char *reference = save_reference(staged_reference());
    for (uint64_t seed = first; seed < first + count; seed++) {
        char name[64];
        recording mode = seed % RECORDING_COUNT;
        snprintf(name, sizeof name, "seed %" PRIu64 ", recording %d", seed, mode);
        write_random_program("t.mtrace", (program_options){seed, .recording = mode});
        /* Every other one is judged by a real machine's reference, which does not fit it. */
        check_with_filters(name, "t.mtrace", seed % 2 ? reference : FOREIGN_REFERENCE, seed,
                           FILTERS_PER_TRACE);
        assert_int_equal(remove("t.mtrace"), 0);
    }
    assert_int_equal(failures, 0);
}

static void test_random_programs(void **state)
{
    (void)state;
    check_seeds(first_seed, seed_count);
}

/* This case and the next are too rare for the usual seeds to meet. */
static void test_a_queue_that_outlasts_removed_detail_and_the_window(void **state)
{
    (void)state;
    check_seeds(5842, 1);
}

static void test_a_lock_that_is_held_as_a_sampling_window_opens(void **state)
{
    (void)state;
    check_seeds(10731, 1);
}

/* They run side by side, overlap in part, or follow each other. */
static void test_random_runs_of_several_processes(void **state)
{
    (void)state;
    static const char *const paths[] = {"0.mtrace", "1.mtrace", "2.mtrace"};
    const char *reference = save_reference(staged_reference());
    for (uint64_t seed = first_seed; seed < first_seed + seed_count / 8; seed++) {
        char name[64];
        uint64_t random = seed;
        snprintf(name, sizeof name, "processes of seed %" PRIu64, seed);
        for (size_t i = 0; i < MT_COUNT_OF(paths); i++) {
            /* Ranks run one program, and so have findings in common. */
            program_options options = {.seed = seed % 2 ? seed : next_random(&random)};
            options.recording = random_below(&random, RECORDING_COUNT);
            options.later_ns = i ? random_scale(&random, 10, 31) : 0;
            write_random_program(paths[i], options);
        }
        check_with_filters(name, ".", reference, seed, FILTERS_PER_TRACE);
        for (size_t i = 0; i < MT_COUNT_OF(paths); i++)
            assert_int_equal(remove(paths[i]), 0);
    }
    assert_int_equal(failures, 0);
}

static void test_recorded_traces(void **state)
{
    (void)state;
    glob_t found;
    assert_int_equal(glob(TEST_DATA "/*.mtrace", 0, NULL, &found), 0);
    assert_int_equal(glob(TEST_DATA "/mpi", GLOB_APPEND, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        check_with_filters(basename(found.gl_pathv[i]), found.gl_pathv[i], NULL, first_seed + i,
                           seed_count / SEEDS_PER_RECORDED_FILTER);
    globfree(&found);
    assert_int_equal(failures, 0);
}

static const json_t *same_finding(const json_t *result, const json_t *finding)
{
    const json_t *findings = value_at(result, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *other = json_array_get(findings, i);
        if (json_equal(value_at(other, "rule"), value_at(finding, "rule")) &&
            json_equal(value_at(other, "site"), value_at(finding, "site")))
            return other;
    }
    return NULL;
}

static void expect_same(const json_t *one, const json_t *other, const char *path, const char *rule)
{
    double difference_ns = fabs(number_at(one, path) - number_at(other, path));
    expect_at_most(other ? difference_ns : INFINITY, 0, "changed by a bound", rule);
}

/* Hashes that match show a round trip, which adds a bound and nothing else. */
static void test_a_bound_changes_no_firm_figure(void **state)
{
    (void)state;
    mt_walk_options options = {.reference_path = save_reference(staged_reference())};
    uint64_t with_both = 0;
    for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++) {
        json_t *results[2];
        snprintf(subject, sizeof subject, "round trips of seed %" PRIu64, seed);
        for (int hides = 0; hides < 2; hides++) {
            write_random_program("t.mtrace", (program_options){seed, .hides_round_trips = hides});
            results[hides] = analyse_with("t.mtrace", options, NULL);
            assert_int_equal(remove("t.mtrace"), 0);
        }
        expect_same(results[1], results[0], "totals/saving_ns", "totals");
        const json_t *findings = value_at(results[1], "findings");
        for (size_t i = 0; i < json_array_size(findings); i++) {
            const json_t *finding = json_array_get(findings, i);
            if (json_is_true(value_at(finding, "bound")))
                continue;
            expect_same(finding, same_finding(results[0], finding), "saving_ns",
                        text_at(finding, "rule"));
            with_both += row_of_rule(results[0], "findings", "round-trip") != NULL;
        }
        json_decref(results[0]);
        json_decref(results[1]);
    }
    assert_int_equal(failures, 0);
    assert_true(with_both > 0 || seed_count < USUAL_SEED_COUNT);
}

/* A copy begins in this window and ends after it. */
static void test_a_window_that_cuts_a_copy(void **state)
{
    (void)state;
    mt_walk_options options = {.filter = {.from_ns = 386848 * US, .to_ns = 387667 * US}};
    assert_int_equal(check_report("demo", TEST_DATA "/demo.mtrace", options), 819 * US);
    assert_int_equal(failures, 0);
}

/* One helper uploads large weights while GPU times are sampled, and then many small inputs. Scaled
 * by their count, the weights' time would exceed the run. */
static void test_light_mode_with_sizes_that_differ_at_one_line(void **state)
{
    (void)state;
    enum {
        WEIGHTS = 20,
        INPUTS = 20000
    };
    builder b = begin_program("t.mtrace");
    mt_writer_fact(b.writer, -1, MT_FACT_MODE, "light");
    for (int i = 0; i < WEIGHTS; i++)
        COPY(&b, 1, 64 * MIB);
    set_coverage(&b, SEES_ALL & ~MT_SEES_GPU, MT_COVERAGE_SAMPLING, "");
    for (int i = 0; i < INPUTS; i++) {
        COPY(&b, 1, 64);
        b.now_ns += 30 * US;
    }
    double run_ns = end_program(&b);
    check_report("light", "t.mtrace",
                 (mt_walk_options){.reference_path = save_reference(model_reference())});
    assert_int_equal(failures, 0);
    json_t *result = analyse("t.mtrace");
    uint64_t gain_ns = STAGING_NS - LATENCY_NS + link_ns(MT_KIND_PAGEABLE, 64 * MIB) -
                       link_ns(MT_KIND_PINNED, 64 * MIB);
    assert_near(number_at(row_of_rule(result, "findings", "pageable"), "saving_ns"),
                WEIGHTS * gain_ns - register_ns(64 * MIB), 0.01);
    assert_near(number_at(result, "totals/cost_ns"), run_ns - INPUTS * 30 * US, 0.02);
    json_decref(result);
}

int main(void)
{
    const char *seeds = getenv("MEMTRACE_TEST_SEEDS");
    if (seeds) {
        char *rest = NULL;
        first_seed = strtoull(seeds, &rest, 10);
        seed_count = *rest == ',' ? strtoull(rest + 1, NULL, 10) : 1;
    }
    const struct CMUnitTest tests[] = {
        SUMS_TEST(test_random_programs),
        SUMS_TEST(test_a_queue_that_outlasts_removed_detail_and_the_window),
        SUMS_TEST(test_a_lock_that_is_held_as_a_sampling_window_opens),
        SUMS_TEST(test_random_runs_of_several_processes),
        SUMS_TEST(test_recorded_traces),
        SUMS_TEST(test_a_bound_changes_no_firm_figure),
        SUMS_TEST(test_a_window_that_cuts_a_copy),
        SUMS_TEST(test_light_mode_with_sizes_that_differ_at_one_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
