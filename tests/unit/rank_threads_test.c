/* A run's processes are analysed on several threads, which must not show in the result. */
#include "tests/unit/random_program.h"

#include <sys/stat.h>

enum {
    PROCESSES = 6,
    JOBS = 4,
};

/* With a section that cannot merge, all processes go in turn and fill the same table of sites. */
static const mt_section in_turn;

/* Process `i` runs the program of seed + i * stride. */
static void write_run(uint64_t seed, uint64_t stride)
{
    mkdir("run", 0700);
    for (int i = 0; i < PROCESSES; i++) {
        char *path = mt_format("run/%d.mtrace", i);
        remove(path);
        write_random_program(
            path, (program_options){seed + i * stride, .recording = i % RECORDING_COUNT});
        free(path);
    }
}

/* Compares the report of several jobs with that of one, which has `extra`. */
static void expect_the_same(const char *path, const mt_section *extra)
{
    mt_walk_options options = {.reference_path = save_reference(model_reference()), .jobs = 1};
    json_t *serial = analyse_with(path, options, extra);
    options.jobs = JOBS;
    json_t *parallel = analyse_with(path, options, NULL);
    assert_true(json_array_size(value_at(serial, "processes")) > 1);
    assert_true(json_equal(serial, parallel));
    json_decref(serial);
    json_decref(parallel);
}

static void the_number_of_jobs_changes_nothing(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 3; seed++) {
        write_run(seed, 10);
        expect_the_same("run", NULL);
    }
}

static void ranks_get_the_sites_that_one_table_would_give_them(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 6; seed++) {
        write_run(seed, 0);
        expect_the_same("run", &in_turn);
    }
    expect_the_same(TEST_DATA "/mpi", &in_turn);
}

static void counts_are_the_sums_of_the_processes(void **state)
{
    (void)state;
    static const char *const paths[] = {"totals/copies",       "totals/bytes",
                                        "totals/failed_calls", "totals/untimed_copies",
                                        "gaps/count",          "gaps/total_ns"};
    write_run(4, 10);
    double sums[MT_COUNT_OF(paths)] = {0};
    for (int i = 0; i < PROCESSES; i++) {
        char *path = mt_format("run/%d.mtrace", i);
        json_t *alone = analyse(path);
        for (size_t j = 0; j < MT_COUNT_OF(paths); j++)
            sums[j] += number_at(alone, paths[j]);
        json_decref(alone);
        free(path);
    }
    json_t *all = analyse_with("run", (mt_walk_options){.jobs = JOBS}, NULL);
    assert_true(sums[0] > 0);
    for (size_t j = 0; j < MT_COUNT_OF(paths); j++)
        assert_near(number_at(all, paths[j]), sums[j], 0);
    json_decref(all);
}

static void the_first_process_that_fails_gives_the_error(void **state)
{
    (void)state;
    write_run(5, 10);
    mt_error error;
    mt_run *run = mt_run_open((const char *[]){"run"}, 1, &error);
    assert_int_equal(remove("run/1.mtrace") + remove("run/2.mtrace"), 0);
    mt_walk_options options = {.run = run, .sites = mt_sites_new(NULL, 0), .jobs = JOBS};
    assert_null(mt_report_result(&options, NULL, &error));
    assert_holds(error.text, "run/1.mtrace: No such file");
    mt_sites_free(options.sites);
    mt_run_close(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(the_number_of_jobs_changes_nothing),
        IN_SCRATCH(ranks_get_the_sites_that_one_table_would_give_them),
        IN_SCRATCH(counts_are_the_sums_of_the_processes),
        IN_SCRATCH(the_first_process_that_fails_gives_the_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
