#include "tests/unit/rows.h"

#define TRACE "t.mtrace"
#define SHARE(row, CAUSE) rows[row].gap->shares_ns[MT_CAUSE_##CAUSE]

static void add_op(const builder *b, uint64_t start_ns, uint64_t duration_ns, uint64_t device)
{
    add_event(b, (mt_event){MT_EVENT_OP, .op = {BORN_NS + start_ns, duration_ns, .bytes = 1,
                                                .direction = MT_DIR_H2D, .device = device}});
}

/* tests/data/README.md says where the timelines come from. */
static void test_published_l4_gaps(void **state)
{
    (void)state;
    static const char *const variants[] = {"pageable", "pinned", "pinned-async"};
    size_t checked_gaps = 0;
    size_t first_rows = 0;
    for (size_t v = 0; v < MT_COUNT_OF(variants); v++) {
        builder b = begin_program(TRACE);
        char published[16][32];
        size_t count = 0;
        FILE *csv = fopen(TEST_DATA "/l4-timelines.csv", "r");
        assert_non_null(csv);
        for (char line[256]; fgets(line, sizeof line, csv);) {
            char *rest = line;
            char *fields[6];
            for (int i = 0; i < 6; i++)
                fields[i] = strsep(&rest, ",\r\n");
            if (strcmp(fields[0], variants[v]) != 0)
                continue;
            add_op(&b, strtoull(fields[1], NULL, 10), strtoull(fields[2], NULL, 10), 0);
            snprintf(published[count++], sizeof *published, "%s", fields[5]);
        }
        fclose(csv);
        read_rows(&b, TRACE);
        assert_int_equal(row_count, count);
        for (size_t i = 0; i < count; i++) {
            assert_int_equal(rows[i].gap->exists, published[i][0] != '\0');
            assert_int_equal(rows[i].gap->total_ns, strtoull(published[i], NULL, 10));
            *(rows[i].gap->exists ? &checked_gaps : &first_rows) += 1;
        }
    }
    assert_int_equal(checked_gaps, 18);
    assert_int_equal(first_rows, 3);
}

static void test_gap_counts_from_the_latest_end_on_its_own_device(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    add_op(&b, 1000, 9000, 0);
    add_op(&b, 2000, 1000, 0);
    add_op(&b, 10500, 100, 1);
    add_op(&b, 11000, 1000, 0);
    read_rows(&b, TRACE);
    assert_true(rows[1].gap->exists);
    assert_int_equal(rows[1].gap->total_ns, 0);
    assert_false(rows[2].gap->exists);
    assert_int_equal(rows[3].gap->total_ns, 1000);
    assert_int_equal(SHARE(3, UNKNOWN), 1000);
}

static void test_staging_blocking_call_and_engine(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (int i = 0; i < 6; i++)
        COPY(&b, 1, 4 * MIB, .pinned = i >= 2, .async = i >= 4);
    read_rows(&b, TRACE);
    assert_int_equal(SHARE(1, STAGING), RETURN_NS + STAGING_NS);
    assert_int_equal(SHARE(3, BLOCKING_CALL), RETURN_NS + LATENCY_NS);
    assert_int_equal(SHARE(4, DRIVER), ISSUE_NS);
    assert_int_equal(SHARE(4, ENGINE), LATENCY_NS - ISSUE_NS);
    assert_int_equal(SHARE(5, ENGINE), TURNAROUND_NS);
    assert_int_equal(rows[5].gap->total_ns, TURNAROUND_NS);
}

static void test_what_the_gpu_did_comes_before_what_the_thread_did(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    COPY(&b, 1, MIB, .pinned = true);
    add_event(&b, (mt_event){MT_EVENT_PAGING, .paging = {b.now_ns + 10 * US, 30 * US,
                                                         .kind = MT_PAGING_GPU_FAULT, .count = 1}});
    launch(&b, 2, 100 * US, 0);
    b.now_ns += 500 * US;
    allocate(&b, 3, MT_KIND_DEVICE, 0x1000, MIB);
    add_event(&b,
              (mt_event){MT_EVENT_PHASE, .phase = {b.now_ns + US, 7 * US, 1, MT_PHASE_PROFILER}});
    COPY(&b, 4, MIB, .pinned = true, .load_ns = 400 * US);
    read_rows(&b, TRACE);
    assert_int_equal(SHARE(1, PAGE_FAULTS), 30 * US);
    assert_int_equal(SHARE(1, KERNEL), 70 * US);
    assert_int_equal(SHARE(1, HOST), 400 * US);
    assert_int_equal(SHARE(1, ALLOCATION), 100 * US);
    assert_int_equal(SHARE(1, MODULE_LOAD), 393 * US);
    assert_int_equal(SHARE(1, PROFILER), 7 * US);
    assert_int_equal(SHARE(1, UNKNOWN), 0);
}

static void test_the_next_transfers_thread_is_the_one_that_counts(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    COPY(&b, 1, MIB, .pinned = true);
    allocate(&b, 2, MT_KIND_DEVICE, 0x1000, MIB);
    b.thread = 2;
    COPY(&b, 3, MIB, .pinned = true);
    read_rows(&b, TRACE);
    assert_int_equal(SHARE(1, ALLOCATION), 0);
    assert_int_equal(SHARE(1, HOST), 100 * US + RETURN_NS);
}

static void test_the_space_between_sampling_windows_is_no_gap(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (int i = 0; i < 6; i++) {
        if (i == 2 || i == 4)
            set_coverage(&b, i == 2 ? SEES_ALL & ~MT_SEES_GPU : SEES_ALL, MT_COVERAGE_SAMPLING, "");
        COPY(&b, 1, MIB, .pinned = true);
    }
    read_rows(&b, TRACE);
    for (int i = 0; i < 6; i++)
        assert_int_equal(rows[i].gap->exists, i == 1 || i == 5);
    assert_int_equal(rows[3].timing, MT_NOT_TIMED);
}

static void test_without_cupti_times_are_the_hosts(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    set_coverage(&b, MT_SEES_WRAPPERS, MT_COVERAGE_FAILURE, "no CUPTI");
    COPY(&b, 1, MIB, .pinned = true);
    b.now_ns += 70 * US;
    COPY(&b, 1, MIB, .pinned = true);
    read_rows(&b, TRACE);
    assert_int_equal(rows[1].timing, MT_TIMED_ON_HOST);
    assert_int_equal(rows[1].duration_ns, LATENCY_NS + link_ns(MT_KIND_PINNED, MIB) + RETURN_NS);
    assert_int_equal(SHARE(1, HOST), 70 * US);
}

/* keep_row checks the sums. */
static void test_shares_sum_to_the_gap_in_random_programs(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        uint64_t random = seed;
        builder b = begin_program(TRACE);
        for (int i = 0; i < 1000; i++) {
            uint64_t bits = next_random(&random);
            uint64_t stream = bits & 8 ? STREAM_A + (bits >> 4 & 1) : 0;
            b.thread = 1 + (bits >> 5 & 3);
            b.now_ns += bits >> 48;
            if (bits % 8 < 5)
                COPY(&b, 1, 1 + (bits >> 40), .pinned = bits >> 7 & 1, .async = bits >> 8 & 1,
                     .down = bits >> 9 & 1, .stream = stream, .load_ns = bits >> 10 & 1 ? 0 : US);
            else if (bits % 8 < 7)
                launch(&b, 2, bits >> 46, stream);
            else
                synchronise(&b, stream);
        }
        read_rows(&b, TRACE);
        assert_true(row_count > 500);
        for (size_t i = 0; i < row_count; i++)
            assert_int_equal(SHARE(i, UNKNOWN), 0);
    }
}

static void test_a_tiny_pageable_read_is_a_blocking_call_not_staging(void **state)
{
    (void)state;
    builder b = begin_program(TRACE);
    for (int i = 0; i < 2; i++)
        COPY(&b, 1, 4, .down = true);
    read_rows(&b, TRACE);
    assert_int_equal(SHARE(1, BLOCKING_CALL), RETURN_NS + LATENCY_NS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_published_l4_gaps),
        IN_SCRATCH(test_gap_counts_from_the_latest_end_on_its_own_device),
        IN_SCRATCH(test_staging_blocking_call_and_engine),
        IN_SCRATCH(test_what_the_gpu_did_comes_before_what_the_thread_did),
        IN_SCRATCH(test_the_next_transfers_thread_is_the_one_that_counts),
        IN_SCRATCH(test_the_space_between_sampling_windows_is_no_gap),
        IN_SCRATCH(test_without_cupti_times_are_the_hosts),
        IN_SCRATCH(test_shares_sum_to_the_gap_in_random_programs),
        IN_SCRATCH(test_a_tiny_pageable_read_is_a_blocking_call_not_staging),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
