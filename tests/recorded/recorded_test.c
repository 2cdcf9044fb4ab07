/* The analysis on traces from a real GPU. tests/data/README.md says what each is. */
#include "tests/unit/builder.h"

enum {
    MAX_ROWS = 64
};

typedef struct {
    size_t count;
    mt_transfer rows[MAX_ROWS];
    mt_gap gaps[MAX_ROWS];
    uint64_t lines[MAX_ROWS];
    uint64_t offsets[MAX_ROWS];
} table;

static void keep_row(void *context, const mt_transfer *transfer)
{
    table *kept = context;
    assert_true(kept->count < MAX_ROWS);
    kept->lines[kept->count] = transfer->place->site->frame.line;
    kept->offsets[kept->count] = transfer->place->site->frame.offset;
    kept->gaps[kept->count] = *transfer->gap;
    kept->rows[kept->count++] = *transfer;
}

static json_t *report(const char *name, table *rows)
{
    char *path = mt_format("%s/%s", TEST_DATA, name);
    mt_section section = {.visitor = {.context = rows, .transfer = keep_row}};
    json_t *result = analyse_with(path, (mt_walk_options){0}, rows ? &section : NULL);
    free(path);
    assert_true(json_is_true(value_at(result, "complete")));
    assert_string_equal(text_at(result, "timing"), "gpu");
    assert_near(number_at(result, "gaps/by_cause/unknown"), 0, 0);
    return result;
}

static void test_uploads(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        uint64_t kind;
        mt_gap_cause cause;
    } variants[] = {{"upload-pageable.mtrace", MT_KIND_PAGEABLE, MT_CAUSE_STAGING},
                    {"upload-pinned.mtrace", MT_KIND_PINNED, MT_CAUSE_BLOCKING_CALL},
                    {"upload-pinned-async.mtrace", MT_KIND_PINNED, MT_CAUSE_ENGINE}};
    for (size_t v = 0; v < MT_COUNT_OF(variants); v++) {
        table kept = {0};
        json_decref(report(variants[v].name, &kept));
        assert_int_equal(kept.count, 7);
        for (size_t i = 0; i < kept.count; i++) {
            assert_int_equal(kept.rows[i].bytes, i < 5 ? 4 * MIB : 16 * KIB);
            assert_int_equal(kept.rows[i].src_kind, variants[v].kind);
            assert_int_equal(kept.rows[i].timing, MT_TIMED_ON_GPU);
            assert_int_equal(kept.lines[i], kept.lines[0] + (i < 5 ? 0 : i - 4));
        }
        for (size_t i = 1; i < 5; i++)
            assert_int_equal(mt_gap_main_cause(&kept.gaps[i]), variants[v].cause);
        assert_int_equal(mt_gap_main_cause(&kept.gaps[5]), MT_CAUSE_MODULE_LOAD);
    }
}

static void test_sites_of_a_stripped_static_binary_stay_distinct(void **state)
{
    (void)state;
    table kept = {0};
    json_decref(report("upload-stripped.mtrace", &kept));
    static const uint64_t offsets[] = {0x8b30, 0x8b30, 0x8b30, 0x8b30, 0x8b30, 0x8b5e, 0x8b82};
    assert_memory_equal(kept.offsets, offsets, sizeof offsets);
}

/* The figures are the programs' own tallies. */
static void test_counts(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        uint64_t copies, bytes;
    } programs[] = {{"graph.mtrace", 20, 20 * MIB},
                    {"copy-variants.mtrace", 32, 3700872},
                    {"mpi", 28, 4 * (20 * MIB + 32 * KIB)}};
    for (size_t i = 0; i < MT_COUNT_OF(programs); i++) {
        json_t *result = report(programs[i].name, NULL);
        assert_near(number_at(result, "totals/copies"), programs[i].copies, 0);
        assert_near(number_at(result, "totals/bytes"), programs[i].bytes, 0);
        json_decref(result);
    }
}

static void check_top(const json_t *result, const char *rule, const char *file, int line)
{
    assert_string_equal(text_at(result, "findings/0/rule"), rule);
    assert_holds(text_at(result, "findings/0/site/file"), file);
    assert_near(number_at(result, "findings/0/site/line"), line, 0);
}

static void test_predicted_saving_is_near_the_measured_one(void **state)
{
    (void)state;
    /* Untraced, the slow form's median was 271 ms and the fixed form's 55 ms. */
    json_t *result = report("demo.mtrace", NULL);
    check_top(result, "pageable", "pageable.cu", 9);
    assert_near(number_at(result, "findings/0/saving_ns"), 216 * MS, 0.1);
    json_decref(result);
    result = report("demo-fixed.mtrace", NULL);
    assert_null(row_of_rule(result, "findings", "pageable"));
    json_decref(result);
}

static void test_training_loop(void **state)
{
    (void)state;
    json_t *result = report("resnet.mtrace", NULL);
    check_top(result, "pageable", "resnet.py", 35);
    assert_holds(text_at(result, "findings/0/fix"), "pin_memory=True");
    json_decref(result);
}

static void test_ping_pong(void **state)
{
    (void)state;
    json_t *result = report("managed-ping-pong.mtrace", NULL);
    check_top(result, "managed-ping-pong", "managed_ping_pong.cu", 17);
    assert_near(number_at(result, "managed/0/h2d_bytes"), 28 * MIB, 0);
    assert_near(number_at(result, "managed/0/d2h_bytes"), 30 * MIB, 0);
    assert_near(number_at(result, "managed/1/site/line"), 18, 0);
    assert_near(number_at(result, "managed/1/cpu_faults"), 0, 0);
    json_decref(result);
}

static void test_good_programs_get_no_finding(void **state)
{
    (void)state;
    json_t *result = report("pipeline.mtrace", NULL);
    assert_int_equal(json_array_size(value_at(result, "findings")), 0);
    /* Of 50 ms of copying, only the first upload and the last download show. */
    assert_true(number_at(result, "totals/copy_cost_ns") < 5 * MS);
    json_decref(result);
    result = report("read-back.mtrace", NULL);
    assert_int_equal(json_array_size(value_at(result, "findings")), 0);
    assert_string_equal(text_at(result, "waiting/0/kernel"), "transform");
    json_decref(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_uploads),
        cmocka_unit_test(test_sites_of_a_stripped_static_binary_stay_distinct),
        cmocka_unit_test(test_counts),
        cmocka_unit_test(test_predicted_saving_is_near_the_measured_one),
        cmocka_unit_test(test_training_loop),
        cmocka_unit_test(test_ping_pong),
        cmocka_unit_test(test_good_programs_get_no_finding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
