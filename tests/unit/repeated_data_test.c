/* The rules that read hashes: duplicate and round-trip. */
#include "report/output/diff/diff.h"
#include "tests/unit/pairs.h"

/* The kernel may write to the table, so the safe fix restores it from a copy on the device. */
static void same_table(builder *b, bool fixed)
{
    b->now_ns += fixed ? ALLOCATE_NS + FREE_NS : 0;
    for (int i = 0; i < ROUNDS; i++) {
        if (!fixed || i == 0)
            COPY(b, LINE, 8 * MIB, .pinned = true, .hash = 77);
        else
            copy_on_device(b, LINE, 0, 8 * MIB);
        launch(b, 11, 20 * US, 0);
    }
}
PAIR_TEST(same_table, "duplicate", 0.01, "Kernels ran in between")

static void there_and_back(builder *b, bool fixed)
{
    for (uint64_t i = 0; i < ROUNDS; i++) {
        launch(b, 8, 20 * US, 0);
        if (!fixed) {
            COPY(b, 9, 8 * MIB, .pinned = true, .down = true, .hash = i + 1);
            COPY(b, LINE, 8 * MIB, .pinned = true, .hash = i + 1);
        }
    }
}
PAIR_TEST(there_and_back, "round-trip", 0.01, "what app.py:9 main had downloaded")

static void test_a_diff_credits_a_fix_with_all_its_lines(void **state)
{
    (void)state;
    double saving_ns = run(there_and_back, false) - run(there_and_back, true);
    json_t *slow = analyse("slow.mtrace");
    json_t *fixed = analyse("fixed.mtrace");
    json_t *diff = mt_diff(slow, fixed, NAN);
    assert_near(number_at(slow, "findings/0/other_sites/0/line"), 9, 0);
    assert_near(number_at(diff, "findings/0/achieved_ns"), saving_ns, 0.02);
    json_decref(diff);
    json_decref(fixed);
    json_decref(slow);
}

static void test_a_repeat_after_kernels_may_only_be_left_out_if_they_did_not_write(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    same_table(&b, false);
    json_t *result = report_on(&b);
    assert_string_equal(text_at(result, "findings/0/fixes/1/id"), "copy-once");
    assert_true(json_is_true(value_at(result, "findings/0/fixes/1/bound")));
    check_fix(result, "restore-on-device", false);
}

static void repeat_without_kernels(builder *b, bool fixed)
{
    for (int i = 0; i < (fixed ? 1 : ROUNDS); i++)
        COPY(b, LINE, 8 * MIB, .pinned = true, .hash = 77);
}
FIX_TEST(repeat_without_kernels, "duplicate", 0.01, "copy-once", false)

static void test_a_copy_that_undoes_a_partial_overwrite_is_no_duplicate(void **state)
{
    (void)state;
    for (uint64_t is_outside = 0; is_outside < 2; is_outside++) {
        builder b = begin_program("t.mtrace");
        for (int i = 0; i < ROUNDS; i++) {
            COPY(&b, LINE, 8 * MIB, .pinned = true, .hash = 77);
            copy_on_device(&b, 11, 8 * MIB - 1 + is_outside, KIB);
        }
        json_t *result = report_on(&b);
        assert_int_equal(row_of_rule(result, "findings", "duplicate") != NULL, is_outside);
        json_decref(result);
    }
}

/* The host cannot know that the kernel changed nothing without downloading it. */
static void test_a_repeated_download_after_kernels_has_no_firm_saving(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    for (int i = 0; i < ROUNDS; i++) {
        launch(&b, 5, 5 * US, 0);
        COPY(&b, LINE, 8 * MIB, .down = true, .pinned = true, .hash = 77);
    }
    json_t *result = report_on(&b);
    assert_string_equal(text_at(result, "findings/0/rule"), "duplicate");
    assert_near(number_at(result, "totals/saving_ns"), 0, 0);
    check_fix(result, "copy-once", true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_same_table),
        IN_SCRATCH(test_there_and_back),
        IN_SCRATCH(test_a_diff_credits_a_fix_with_all_its_lines),
        IN_SCRATCH(test_a_repeat_after_kernels_may_only_be_left_out_if_they_did_not_write),
        IN_SCRATCH(test_repeat_without_kernels),
        IN_SCRATCH(test_a_copy_that_undoes_a_partial_overwrite_is_no_duplicate),
        IN_SCRATCH(test_a_repeated_download_after_kernels_has_no_firm_saving),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
