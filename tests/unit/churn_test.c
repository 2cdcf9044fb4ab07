/* The rules on allocating in a loop: alloc-churn and pin-churn. */
#include "tests/unit/frameworks.h"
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

/* The CPU cannot touch what cudaMallocAsync gives, and it has no pitch and makes no array. */
static void test_a_pool_or_cache_is_offered_only_for_plain_device_memory(void **state)
{
    (void)state;
    static const struct {
        const char *api;
        uint64_t kind;
        uint64_t flags;
    } forms[] = {
        {"cudaMalloc", MT_KIND_DEVICE, 0},     {"cudaMallocManaged", MT_KIND_MANAGED, 0},
        {"cudaMallocArray", MT_KIND_ARRAY, 0}, {"cudaMallocPitch", MT_KIND_DEVICE, 0},
        {"cudaMalloc3D", MT_KIND_DEVICE, 0},   {"cuMemCreate", MT_KIND_DEVICE, MT_FLAG_PHYSICAL}};
    for (size_t form = 0; form < MT_COUNT_OF(forms); form++) {
        mt_call call = {.dst_kind = forms[form].kind, .flags = forms[form].flags};
        call.call_class = MT_CALL_ALLOC;
        call.duration_ns = ALLOCATE_NS;
        call.dst = 0x1000;
        call.bytes = MIB;
        builder b = begin_program("t.mtrace");
        b.api = mt_writer_string(b.writer, forms[form].api);
        for (int i = 0; i < ROUNDS; i++) {
            make_call(&b, LINE, call);
            release(&b, 12, call.dst);
        }
        json_t *result = report_on(&b);
        char *fixes = json_dumps(value_at(result, "findings/0/fixes"), 0);
        assert_int_equal(strstr(fixes, "cudaMallocAsync") != NULL, form == 0);
        assert_int_equal(strstr(fixes, "device-cache") != NULL, form == 0);
        free(fixes);
        check_fix(result, "allocate-once", call.dst_kind == MT_KIND_MANAGED);
    }
}

/* Two threads take turns, as PyTorch's forward and backward passes do. The second one's first
 * launch is slow, and looks as if it had waited for the lock of the allocation just before. */
static void churn_between_turns(builder *b, bool fixed)
{
    uint64_t asleep_since_ns[2] = {b->now_ns, b->now_ns};
    for (int i = 0; i < ROUNDS; i++) {
        b->thread = 1;
        b->idle_ns = b->now_ns - asleep_since_ns[0];
        launch(b, 11, US, 0);
        b->now_ns += MS;
        if (!fixed && i > 0)
            release(b, 12, 0x1000);
        if (!fixed || i == 0)
            allocate(b, LINE, MT_KIND_DEVICE, 0x1000, MIB);
        asleep_since_ns[0] = b->now_ns;
        b->now_ns += 200 * US;
        b->thread = 2;
        b->idle_ns = b->now_ns - asleep_since_ns[1];
        queue_op(b, (mt_op){0, US, .kind = MT_OP_KERNEL, .stream = MT_STREAM_LEGACY}, 60 * US);
        make_call(b, 13,
                  (mt_call){0, 60 * US, .call_class = MT_CALL_LAUNCH, .stream = MT_STREAM_LEGACY});
        asleep_since_ns[1] = b->now_ns;
        b->now_ns += 20 * US;
    }
}
FIX_TEST(churn_between_turns, "alloc-churn", 0.1, "allocate-once", false)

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

/* Three lines allocate again after each emptying. */
static void emptied_cache(builder *b, bool fixed)
{
    route_line(b, LINE, VIA_TORCH_EMPTY_CACHE);
    for (int line = 1; line <= 3; line++)
        route_line(b, line, VIA_TORCH);
    for (int i = 0; i < ROUNDS; i++) {
        for (int line = 1; line <= 3 && (!fixed || i == 0); line++)
            allocate(b, line, MT_KIND_DEVICE, (uint64_t)line << 32, MIB);
        launch(b, 5, 40 * US, 0);
        synchronise(b, 0);
        for (int line = 1; line <= 3 && (!fixed || i == ROUNDS - 1); line++)
            release(b, LINE, (uint64_t)line << 32);
    }
}

static void test_churn_from_emptying_a_cache_is_one_finding_at_that_call(void **state)
{
    (void)state;
    json_t *result = check_pair(emptied_cache, "alloc-churn", 0.01);
    assert_int_equal(json_array_size(value_at(result, "findings")), 1);
    assert_int_equal(json_array_size(value_at(result, "findings/0/other_sites")), 3);
    assert_holds(text_at(result, "findings/0/evidence"), "emptied 100 times");
    check_fix(result, "keep-cache", false);
}

/* The host reads a pinned result after the free, so a synchronise has to take the free's place. */
static void free_that_guards_a_download(builder *b, bool fixed)
{
    for (int i = 0; i < ROUNDS; i++) {
        if (!fixed || i == 0)
            allocate(b, LINE, MT_KIND_DEVICE, 0x1000, MIB);
        launch(b, 11, 300 * US, 0);
        COPY(b, 12, KIB, .down = true, .pinned = true, .async = true);
        if (!fixed || i == ROUNDS - 1)
            release(b, 13, 0x1000);
        else
            synchronise(b, 0);
        b->now_ns += 300 * US;
    }
}
FIX_TEST(free_that_guards_a_download, "alloc-churn", 0.04, "allocate-once", false)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_device_churn),
        IN_SCRATCH(test_pinned_churn),
        IN_SCRATCH(test_a_pool_or_cache_is_offered_only_for_plain_device_memory),
        IN_SCRATCH(test_churn_between_turns),
        IN_SCRATCH(test_trimmed_pool),
        IN_SCRATCH(test_a_pools_release_is_part_of_the_cost),
        IN_SCRATCH(test_churn_from_emptying_a_cache_is_one_finding_at_that_call),
        IN_SCRATCH(test_free_that_guards_a_download),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
