#include "interpose/clock.h"
#include "interpose/python/handoff.h"
#include "interpose/trace_state.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const char images[64] = "images";
static const char labels[64] = "labels";

static int forget(void **state)
{
    (void)state;
    mt_trace_state_reset();
    return 0;
}

static void offer(const char *data, uint64_t line)
{
    mt_handoff_offer((uintptr_t)data, &(mt_python_lines){line, 1, {1, 1, line}}, 0);
}

/* The line that an upload of a staged copy of the data gets, or 0. */
static uint64_t claim(const char *data, uint64_t size_bytes, uint64_t now_ns)
{
    char staged[64];
    memcpy(staged, data, sizeof staged);
    mt_python_lines lines;
    return mt_handoff_claim((uintptr_t)staged, size_bytes, now_ns, &lines) ? lines.numbers[2] : 0;
}

static void uploads_find_their_lines_in_any_order_and_once(void **state)
{
    (void)state;
    offer(images, 10);
    offer(labels, 11);
    assert_int_equal(claim(labels, 64, 1), 11);
    assert_int_equal(claim(images, 64, 1), 10);
    assert_int_equal(claim(images, 64, 1), 0);
}

static void equal_bytes_match_only_if_one_line_offered_them(void **state)
{
    (void)state;
    offer(images, 10);
    offer(images, 10);
    assert_int_equal(claim(images, 64, 1), 10);
    offer(images, 11);
    assert_int_equal(claim(images, 64, 1), 0);
    assert_int_equal(claim(images, 64, 1), 0);
    offer(images, 12);
    assert_int_equal(claim(images, 64, 1), 12);
}

static void scalars_old_offers_and_bad_addresses_match_nothing(void **state)
{
    (void)state;
    offer(NULL, 9);
    offer(images, 10);
    assert_int_equal(claim(images, 4, 1), 0);
    assert_int_equal(claim(images, 64, 60 * MT_SECONDS), 0);
    assert_false(mt_handoff_claim(0, 64, 1, &(mt_python_lines){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(uploads_find_their_lines_in_any_order_and_once, forget),
        cmocka_unit_test_setup(equal_bytes_match_only_if_one_line_offered_them, forget),
        cmocka_unit_test_setup(scalars_old_offers_and_bad_addresses_match_nothing, forget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
