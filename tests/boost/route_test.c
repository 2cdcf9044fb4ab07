/* The choice of a download's route, on made-up speeds. Each test has a size of its own. */
#include "interpose/boost/route.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define MIB ((size_t)1 << 20)

typedef struct {
    unsigned of[BOOST_ROUTE_COUNT];
} by_route;

static by_route run_downloads(size_t bytes, unsigned count, by_route gb_per_s)
{
    by_route taken = {0};
    for (unsigned i = 0; i < count; i++) {
        boost_route route = boost_choose_route(bytes);
        boost_note_route(route, bytes, bytes / gb_per_s.of[route]);
        taken.of[route]++;
    }
    return taken;
}

static void a_fast_ring_never_tries_the_driver(void **state)
{
    (void)state;
    by_route taken = run_downloads(MIB, 512, (by_route){{40, 1, 30, 12}});
    assert_int_equal(taken.of[BOOST_BY_DRIVER], 0);
    assert_int_equal(taken.of[BOOST_BY_RING], 504);
}

static void the_fastest_kind_of_ring_is_kept(void **state)
{
    (void)state;
    assert_int_equal(
        run_downloads(2 * MIB, 512, (by_route){{10, 1, 30, 12}}).of[BOOST_BY_FLUSHED_RING], 496);
    assert_int_equal(
        run_downloads(16 * MIB, 512, (by_route){{10, 30, 20, 12}}).of[BOOST_BY_CACHED_RING], 496);
}

static void a_slow_ring_yields_to_the_driver_until_it_recovers(void **state)
{
    (void)state;
    assert_int_equal(run_downloads(4 * MIB, 512, (by_route){{10, 1, 8, 15}}).of[BOOST_BY_DRIVER],
                     492);
    assert_int_equal(run_downloads(4 * MIB, 512, (by_route){{18, 1, 8, 15}}).of[BOOST_BY_RING],
                     500);
}

static void one_disturbed_copy_changes_nothing(void **state)
{
    (void)state;
    run_downloads(8 * MIB, 100, (by_route){{18, 1, 8, 15}});
    run_downloads(8 * MIB, 1, (by_route){{1, 1, 1, 1}});
    assert_int_equal(boost_choose_route(8 * MIB), BOOST_BY_RING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fast_ring_never_tries_the_driver),
        cmocka_unit_test(the_fastest_kind_of_ring_is_kept),
        cmocka_unit_test(a_slow_ring_yields_to_the_driver_until_it_recovers),
        cmocka_unit_test(one_disturbed_copy_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
