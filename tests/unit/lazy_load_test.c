/* The lazy-load rule, and when eager loading is no good advice. */
#include "tests/unit/frameworks.h"
#include "tests/unit/pairs.h"

static void late_module(builder *b, bool fixed)
{
    COPY(b, 5, 4 * MIB, .pinned = true);
    COPY(b, LINE, 16 * KIB, .pinned = true, .load_ns = fixed ? 0 : 400 * US);
}
PAIR_TEST(late_module, "lazy-load", 0.01, "400 us")

static void check_dismissed(builder *b)
{
    late_module(b, false);
    json_t *result = report_on(b);
    assert_holds(text_at(row_of_rule(result, "checked", "lazy-load"), "text"), "400 us");
    check_silent(result, "lazy-load");
}

static void test_eager_loading_is_not_advised_beside_a_large_library(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    mt_writer_module(b.writer, "/usr/local/cuda/lib64/libcublas.so.13", "");
    check_dismissed(&b);
}

static void test_eager_loading_is_not_advised_to_a_framework(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    route_line(&b, LINE, VIA_CUPY);
    check_dismissed(&b);
}

static void test_loading_is_outside_the_totals(void **state)
{
    (void)state;
    builder b = begin_program("t.mtrace");
    late_module(&b, false);
    json_t *result = report_on(&b);
    uint64_t copies_ns = link_ns(MT_KIND_PINNED, 4 * MIB) + link_ns(MT_KIND_PINNED, 16 * KIB) +
                         UINT64_C(2) * (LATENCY_NS + RETURN_NS);
    assert_near(number_at(result, "totals/cost_ns"), copies_ns, 0.01);
    assert_near(number_at(result, "totals/bound_ns"), 0, 0);
    check_fix(result, "load-eagerly", true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_late_module),
        IN_SCRATCH(test_eager_loading_is_not_advised_beside_a_large_library),
        IN_SCRATCH(test_eager_loading_is_not_advised_to_a_framework),
        IN_SCRATCH(test_loading_is_outside_the_totals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
