/* The rules on allocating in a loop: alloc-churn and pin-churn. */
#include "tests/unit/pairs.h"

static void churn(builder *b, bool fixed, uint64_t kind)
{
    for (int i = 0; i < ROUNDS; i++) {
        if (!fixed || i == 0)
            allocate(b, LINE, kind, 0x1000, MIB);
        launch(b, 11, 40 * US, 0);
        if (!fixed || i == ROUNDS - 1)
            release(b, 12, 0x1000);
        else if (kind == MT_KIND_PINNED)
            synchronise(b, 0);
    }
}

static void device_churn(builder *b, bool fixed)
{
    churn(b, fixed, MT_KIND_DEVICE);
}
PAIR_TEST(device_churn, "alloc-churn", 0.01, "also waits for the whole GPU")

static void pinned_churn(builder *b, bool fixed)
{
    churn(b, fixed, MT_KIND_PINNED);
}
PAIR_TEST(pinned_churn, "pin-churn", 0.02, "100 pinned allocations of 1 MiB")

static void trimmed_pool(builder *b, bool fixed)
{
    for (int i = 0; i < ROUNDS; i++) {
        make_call(b, LINE,
                  (mt_call){0, fixed && i ? US : 300 * US, .call_class = MT_CALL_ALLOC,
                            .flags = MT_FLAG_ASYNC, .dst = 0x1000, .bytes = MIB,
                            .dst_kind = MT_KIND_DEVICE});
        make_call(
            b, 11,
            (mt_call){0, US, .call_class = MT_CALL_FREE, .flags = MT_FLAG_ASYNC, .dst = 0x1000});
        make_call(b, 12,
                  (mt_call){0, fixed ? 4 * US : 200 * US, .call_class = MT_CALL_SYNC_DEVICE});
    }
}
PAIR_TEST(trimmed_pool, "alloc-churn", 0.01, "trimmed pool")

static void test_a_pools_release_is_part_of_the_cost(void **state)
{
    (void)state;
    run(trimmed_pool, false);
    json_t *result = analyse("slow.mtrace");
    assert_near(number_at(result, "totals/allocation_cost_ns"), 495 * US * ROUNDS, 0.01);
    json_decref(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_device_churn),
        IN_SCRATCH(test_pinned_churn),
        IN_SCRATCH(test_trimmed_pool),
        IN_SCRATCH(test_a_pools_release_is_part_of_the_cost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
