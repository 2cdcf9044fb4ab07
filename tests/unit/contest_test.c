/* The verdicts of `try`, on given and on simulated times. */
#include "tools/memtrace/try/contest.h"

#include "report/containers.h"

#include <math.h>
#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

#define PLAIN_NS 1e9

typedef struct machine machine;
struct machine {
    double (*noise)(machine *); /* as a share of the plain time */
    double gain_shares[MT_REMEDY_COUNT];
    unsigned short random[3];
    size_t run_count;
    size_t announced;
};

static double quiet(machine *on)
{
    return 0.002 * erand48(on->random);
}

static double normal(machine *on)
{
    return 0.1 * sqrt(-2 * log(1 - erand48(on->random))) * cos(2 * M_PI * erand48(on->random));
}

static double rare_stalls(machine *on)
{
    return quiet(on) + (erand48(on->random) < 0.15 ? -2 * log(1 - erand48(on->random)) : 0);
}

static double two_modes(machine *on)
{
    return quiet(on) + (erand48(on->random) < 0.5 ? 0.5 : 0);
}

static double drifting(machine *on)
{
    return quiet(on) + 0.03 * (double)on->run_count;
}

static double alternating(machine *on)
{
    return quiet(on) + (on->run_count % 2 ? 0.3 : 0);
}

static bool run(void *context, mt_entry *entry, size_t turn, double *wall_ns)
{
    (void)turn;
    machine *on = context;
    double gain = entry ? on->gain_shares[__builtin_ctz(entry->remedies)] : 0;
    *wall_ns = PLAIN_NS * (1 - gain + on->noise(on));
    on->run_count++;
    return true;
}

static void inspect(void *context, mt_entry *entry)
{
    (void)context;
    assert_int_equal(entry->verdict, MT_VERDICT_OPEN);
}

static void announce(void *context, const mt_entry *entry)
{
    assert_int_not_equal(entry->verdict, MT_VERDICT_OPEN);
    ((machine *)context)->announced++;
}

static mt_contest hold(machine *on, size_t entry_count, size_t max_turns)
{
    mt_contest contest = {.entry_count = entry_count,
                          .max_turns = max_turns,
                          .seed = mt_key((uint64_t)nrand48(on->random), 0)};
    for (size_t i = 0; i < entry_count; i++)
        contest.entries[i].remedies = MT_REMEDY_BIT(i);
    on->run_count = on->announced = 0;
    assert_true(mt_contest_hold(&contest, &(mt_runner){on, run, inspect, announce}));
    assert_int_equal(on->announced, entry_count);
    return contest;
}

static void quantiles_are_those_of_the_tables(void **state)
{
    (void)state;
    assert_float_equal(mt_student_quantile(1, 0.025), 12.706, 0.001);
    assert_float_equal(mt_student_quantile(2, 0.005), 9.925, 0.001);
    assert_float_equal(mt_student_quantile(4, 0.001), 7.173, 0.001);
    assert_float_equal(mt_student_quantile(9, 0.0005), 4.781, 0.001);
    assert_float_equal(mt_student_quantile(120, 0.025), 1.980, 0.001);
}

static void the_interval_of_given_numbers(void **state)
{
    (void)state;
    mt_series series = {0};
    for (int value = 1; value <= 5; value++)
        mt_series_add(&series, 1e12 + value);
    assert_float_equal((series.mean - 1e12), 3, 1e-3);
    assert_float_equal(mt_series_half_width(&series, 0.025), (2.776 * sqrt(0.5)), 0.001);
}

static void clear_verdicts_take_five_turns(void **state)
{
    (void)state;
    machine on = {quiet, .gain_shares = {0.1, 0, -0.1, 0.3, 0.005}};
    mt_contest contest = hold(&on, 5, 20);
    static const mt_verdict expected[] = {MT_VERDICT_FASTER, MT_VERDICT_SAME, MT_VERDICT_SLOWER,
                                          MT_VERDICT_FASTER, MT_VERDICT_SAME};
    for (size_t i = 0; i < MT_COUNT_OF(expected); i++) {
        assert_int_equal(contest.entries[i].verdict, expected[i]);
        assert_false(contest.entries[i].is_unclear);
    }
    assert_int_equal(on.run_count, 5 * 6);
    assert_int_equal(mt_contest_winners(&contest), MT_REMEDY_BIT(0) | MT_REMEDY_BIT(3));
    assert_ptr_equal(mt_contest_best(&contest, NULL), &contest.entries[3]);
}

static void a_remedy_with_a_verdict_stops_while_the_others_go_on(void **state)
{
    (void)state;
    machine on = {alternating, .gain_shares = {-50, 0}};
    mt_contest contest = hold(&on, 2, 12);
    assert_int_equal(contest.entries[0].wall_ns.count, 5);
    assert_int_equal(contest.entries[1].wall_ns.count, 12);
    assert_int_equal(contest.entries[1].verdict, MT_VERDICT_SAME);
    assert_true(contest.entries[1].is_unclear);
    assert_int_equal(on.run_count, 5 + 12 + 12);
}

/* The promise is one false recommendation in 200 tries, however early they stop. */
static void noise_is_not_recommended(void **state)
{
    (void)state;
    double (*const noises[])(machine *) = {normal, rare_stalls, two_modes, drifting, alternating};
    static const size_t tries = 2000;
    for (size_t kind = 0; kind < MT_COUNT_OF(noises); kind++) {
        for (size_t entry_count = 1; entry_count <= 4; entry_count++) {
            machine on = {.noise = noises[kind], .random = {1, 2, 3}};
            size_t recommended = 0;
            for (size_t i = 0; i < tries; i++) {
                mt_contest contest = hold(&on, entry_count, 20);
                recommended += mt_contest_best(&contest, NULL) != NULL;
                if (i + 1 == 10)
                    assert_int_equal(recommended, 0);
            }
            assert_in_range(recommended, 0, tries / 200);
        }
    }
}

static void a_gain_is_found_in_noise_and_lies_in_its_interval(void **state)
{
    (void)state;
    machine on = {normal, .gain_shares = {0.25}};
    size_t found = 0;
    size_t covered = 0;
    size_t turns = 0;
    for (int i = 0; i < 1000; i++) {
        mt_entry entry = hold(&on, 2, 20).entries[0];
        found += entry.verdict == MT_VERDICT_FASTER;
        covered += entry.low_ns < 0.25 * PLAIN_NS && entry.high_ns > 0.25 * PLAIN_NS;
        turns += entry.wall_ns.count;
    }
    assert_in_range(found, 990, 1000);
    assert_in_range(covered, 990, 1000);
    assert_in_range(turns / 1000, 5, 14);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_are_those_of_the_tables),
        cmocka_unit_test(the_interval_of_given_numbers),
        cmocka_unit_test(clear_verdicts_take_five_turns),
        cmocka_unit_test(a_remedy_with_a_verdict_stops_while_the_others_go_on),
        cmocka_unit_test(noise_is_not_recommended),
        cmocka_unit_test(a_gain_is_found_in_noise_and_lies_in_its_interval),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
