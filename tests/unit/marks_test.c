#include "report/output/html/marks.h"
#include "tests/unit/scratch.h"

static mt_mark add(mt_pool *pool, mt_series *series, uint64_t start_ns, uint64_t duration_ns,
                   uint64_t amount, const char *site)
{
    mt_mark mark = {start_ns, start_ns + duration_ns, duration_ns, 1, amount, site, NULL};
    mt_pool_add(pool, series, &mark);
    return mark;
}

static void any_events_fit_the_budget_and_keep_their_sums(void **unused)
{
    (void)unused;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        uint64_t random = seed;
        mt_pool pool = {.budget = 50 * seed};
        for (int i = 0; i < 5; i++)
            mt_pool_series(&pool);
        mt_mark added = {0};
        for (uint64_t at_ns = 0; added.count < 20000; added.count++) {
            at_ns += next_random(&random) % (UINT64_C(1) << next_random(&random) % (2 * seed));
            mt_series *series = pool.series.items[next_random(&random) % 5];
            mt_mark mark = add(&pool, series, at_ns, next_random(&random) % (1U << seed), 3, NULL);
            added.busy_ns += mark.busy_ns;
            assert_in_range(pool.mark_count, 1, pool.budget);
        }
        mt_mark kept = {0};
        for (size_t i = 0; i < pool.series.count; i++) {
            const mt_series *series = pool.series.items[i];
            for (size_t j = 0; j < series->marks.count; j++) {
                kept.count += series->marks.items[j].count;
                kept.busy_ns += series->marks.items[j].busy_ns;
                kept.amount += series->marks.items[j].amount;
            }
        }
        assert_int_equal(kept.count, added.count);
        assert_int_equal(kept.busy_ns, added.busy_ns);
        assert_int_equal(kept.amount, 3 * added.count);
        mt_pool_release(&pool);
    }
}

static void rare_events_stay_exact_beside_a_flood(void **unused)
{
    (void)unused;
    static const char *const sites[] = {"a", "b"};
    mt_pool pool = {.budget = 100};
    mt_series *flood = mt_pool_series(&pool);
    mt_series *rare = mt_pool_series(&pool);
    mt_mark first = add(&pool, rare, 5, 1, 7, sites[0]);
    add(&pool, rare, 7, 1, 7, sites[1]);
    for (uint64_t i = 0; i < 100000; i++)
        add(&pool, flood, 10 * i, 5, 1, sites[i % 2]);
    mt_mark long_one = add(&pool, flood, 1000000, 500000, 1, sites[0]);
    assert_int_equal(rare->marks.count, 2);
    assert_memory_equal(&rare->marks.items[0], &first, sizeof first);
    assert_memory_equal(&flood->marks.items[flood->marks.count - 1], &long_one, sizeof long_one);
    assert_ptr_equal(flood->marks.items[0].site, mt_mixed);
    mt_pool_release(&pool);
}

static void merged_levels_keep_their_peak(void **unused)
{
    (void)unused;
    mt_pool pool = {.budget = 100};
    mt_series *levels = mt_pool_series(&pool);
    levels->is_level = true;
    for (uint64_t i = 0; i < 10000; i++)
        add(&pool, levels, 10 * i, 10, i == 4321 ? 999 : 5, NULL);
    for (size_t i = 0; i < levels->marks.count; i++) {
        const mt_mark *mark = &levels->marks.items[i];
        assert_int_equal(mark->amount, mark->start_ns <= 43210 && 43210 < mark->end_ns ? 999 : 5);
    }
    mt_pool_release(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_events_fit_the_budget_and_keep_their_sums),
        cmocka_unit_test(rare_events_stay_exact_beside_a_flood),
        cmocka_unit_test(merged_levels_keep_their_peak),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
