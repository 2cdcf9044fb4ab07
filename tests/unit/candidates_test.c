/* Which remedies `try` takes from a report, and the line that applies them. */
#include "tools/memtrace/try/candidates.h"

#include "report/containers.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define LARGE MT_BOOST_MIN_STAGED_BYTES

/* The rows are JSON with ' for ". The run lasts 1,000 ns, and has one pageable copy. */
static mt_program expect(const char *findings, const char *checked, size_t copy_bytes,
                         const char *expected)
{
    char *text = mt_format("{'totals': {'wall_ns': 1000}, 'findings': [%s], 'checked': [%s], "
                           "'transfers': [{'src_kind': 'device', 'dst_kind': 'pageable', "
                           "'by_size': [{'count': 1, 'bytes': %zu}]}]}",
                           findings, checked, copy_bytes);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *report = json_loads(text, 0, NULL);
    assert_non_null(report);
    mt_program program = {0};
    char *names = mt_remedies_text(mt_candidates_of(report, &program));
    assert_string_equal(names, expected);
    free(names);
    json_decref(report);
    free(text);
    return program;
}

static void each_finding_brings_its_remedies(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{'rule': 'pageable'}", "staging"},
        {"{'rule': 'alloc-churn'}, {'rule': 'pin-churn'}", "device-cache,pinned-cache"},
        {"{'rule': 'alloc-churn', 'fixes': [{'id': 'keep-pool'}]}", "pool-keep"},
        {"{'rule': 'managed-ping-pong'}", "prefetch"},
        {"{'rule': 'cold-pages', 'fixes': [{'id': 'keep-heap'}, {'id': 'huge-heap'}]}",
         "staging,huge-pages,keep-heap"},
        {"{'rule': 'slow-link', 'fixes': [{'id': 'bind-to-node'}]}", "numa"},
        {"{'rule': 'slow-link', 'fixes': [{'id': 'check-slot', 'remedy': null}]}", ""},
        {"{'rule': 'no-overlap', 'fixes': [{'id': 'boost', 'remedy': 'staging'}]}", "staging"},
    };
    for (size_t i = 0; i < MT_COUNT_OF(cases); i++)
        assert_false(expect(cases[i][0], "", LARGE, cases[i][1]).may_use_torch);
}

static void checked_rows_count_once_their_sum_could_show(void **state)
{
    (void)state;
#define ROW "{'rule': 'pageable', 'cost_ns': 6}"
    expect("", ROW, LARGE, "");
    expect("", ROW "," ROW, LARGE, "staging");
}

static void small_copies_are_not_staged(void **state)
{
    (void)state;
    expect("{'rule': 'pageable', 'cost_ns': 500}", "", MT_BOOST_MIN_STAGED_BYTES - 1, "");
}

static void eager_loading_needs_a_cost_that_could_show(void **state)
{
    (void)state;
#define LOADING(ns) "{'rule': 'lazy-load', 'cost_ns': " #ns ", 'fixes': [{'id': 'load-eagerly'}]}"
    expect(LOADING(5), "", LARGE, "");
    expect(LOADING(50), "", LARGE, "eager-loading");
}

static void pytorch_gets_its_own_setting(void **state)
{
    (void)state;
    assert_true(expect("{'fixes': [{'id': 'huge-heap', 'text': 'THP_MEM_ALLOC_ENABLE=1'}]}", "",
                       LARGE, "huge-pages")
                    .may_use_torch);
}

static void numa_goes_between_the_settings_and_the_program(void **state)
{
    (void)state;
    clearenv();
    mt_program program = {(const char *[]){"./app", "a b", NULL}, true, 1};
    mt_error error;
    char *line =
        mt_remedies_line(mt_remedy_named("numa") | mt_remedy_named("huge-pages"), &program, &error);
    assert_string_equal(line, "GLIBC_TUNABLES=glibc.malloc.hugetlb=1 THP_MEM_ALLOC_ENABLE=1 "
                              "numactl --cpunodebind=1 --membind=1 ./app 'a b'");
    assert_null(getenv("GLIBC_TUNABLES"));
    free(line);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_finding_brings_its_remedies),
        cmocka_unit_test(checked_rows_count_once_their_sum_could_show),
        cmocka_unit_test(small_copies_are_not_staged),
        cmocka_unit_test(eager_loading_needs_a_cost_that_could_show),
        cmocka_unit_test(pytorch_gets_its_own_setting),
        cmocka_unit_test(numa_goes_between_the_settings_and_the_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
