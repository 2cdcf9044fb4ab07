/* The library's lock-free containers and its view of a thread's pauses. */
#include "interpose/cache.h"
#include "interpose/calls/ranges.h"
#include "interpose/clock.h"
#include "interpose/gate.h"
#include "interpose/message.h"
#include "interpose/record/pauses.h"
#include "interpose/record/shortcuts.h"
#include "trace/codec.h"

#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    NOT_READY = 600,
    ROUNDS = 20000,
    STABLE_ADDRESS = 1 << 20,
};

MT_STATIC_CACHE(cache, 64);

static void a_crowded_cache_forgets_but_never_lies(void **state)
{
    (void)state;
    for (uint64_t key = 0; key < 1000; key++) {
        mt_cache_put(&cache, key, key + 7);
        assert_int_equal(mt_cache_get(&cache, key), key + 7);
    }
    size_t kept = 0;
    for (uint64_t key = 0; key < 1000; key++) {
        uint64_t value = mt_cache_get(&cache, key);
        assert_true(value == 0 || value == key + 7);
        kept += value != 0;
    }
    assert_int_equal(kept, 64);
    mt_cache_clear(&cache);
    assert_int_equal(mt_cache_get(&cache, 999), 0);
}

static void a_new_range_replaces_those_it_overlaps(void **state)
{
    (void)state;
    mt_range found;
    mt_ranges_add((mt_range){1000, 100, MT_KIND_PINNED, 0});
    mt_ranges_add((mt_range){1100, 100, MT_KIND_PINNED, 0});
    mt_ranges_add((mt_range){1200, 100, MT_KIND_PINNED, 1});
    mt_ranges_add((mt_range){1050, 150, MT_KIND_MANAGED, 0});
    assert_false(mt_ranges_find(1049, &found));
    assert_true(mt_ranges_find(1199, &found));
    assert_int_equal(found.kind, MT_KIND_MANAGED);
    assert_int_equal(mt_ranges_live_bytes(MT_KIND_PINNED), 100);
    mt_ranges_remove_device(0);
    assert_int_equal(mt_ranges_live_bytes(MT_KIND_MANAGED), 0);
    assert_true(mt_ranges_find(1200, &found));
    assert_false(mt_ranges_find(1300, &found));
}

static void any_number_of_ranges_can_come_and_go_in_any_order(void **state)
{
    (void)state;
    enum {
        COUNT = 100000,
        STRIDE = 7919, /* shares no factor with COUNT */
        DEVICE = 5,
    };
    const uint64_t base = UINT64_C(1) << 40;
    for (uint64_t i = 0; i < COUNT; i++)
        mt_ranges_add((mt_range){base + 16 * i, 8, MT_KIND_DEVICE, DEVICE});
    for (uint64_t i = 0; i < COUNT; i += 2)
        mt_ranges_remove(base + 16 * (i * STRIDE % COUNT));
    mt_range found;
    for (uint64_t i = 0; i < COUNT; i++) {
        assert_int_equal(mt_ranges_find(base + 16 * i + 7, &found), i % 2);
        assert_false(mt_ranges_find(base + 16 * i + 8, &found));
    }
    assert_int_equal(mt_ranges_live_bytes(MT_KIND_DEVICE), 8 * COUNT / 2);
    mt_ranges_remove_device(DEVICE);
    assert_int_equal(mt_ranges_live_bytes(MT_KIND_DEVICE), 0);
}

static void *move_the_stable_range_about(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        mt_ranges_add((mt_range){2 * STABLE_ADDRESS, 1, MT_KIND_MANAGED, 0});
        mt_ranges_remove(2 * STABLE_ADDRESS);
    }
    return unused;
}

static void lookups_are_right_during_changes(void **state)
{
    (void)state;
    mt_ranges_add((mt_range){STABLE_ADDRESS, 64, MT_KIND_PINNED, 0});
    pthread_t changer;
    pthread_create(&changer, NULL, move_the_stable_range_about, NULL);
    size_t right = 0;
    for (int i = 0; i < ROUNDS; i++) {
        mt_range found;
        right += mt_ranges_find(STABLE_ADDRESS + 8, &found) && found.kind == MT_KIND_PINNED;
    }
    pthread_join(changer, NULL);
    assert_int_equal(right, ROUNDS);
}

/* Returns how long the record of a query of 1 us says that the thread waited; 0 if it has none. */
static uint64_t query(mt_pauses *pauses, uint64_t start_us, uint64_t idle_us, uint64_t stream,
                      uint64_t result)
{
    mt_call call = {.start_ns = start_us * 1000,
                    .duration_ns = 1000,
                    .idle_ns = idle_us * 1000,
                    .stream = stream,
                    .flags = MT_FLAG_POLL,
                    .result = result};
    return mt_pauses_end_call(pauses, &call) ? call.duration_ns / 1000 : 0;
}

static void sleep_between_queries_is_waiting_and_work_is_not(void **state)
{
    (void)state;
    mt_pauses pauses = {0};
    assert_int_equal(query(&pauses, 1000, 0, 5, NOT_READY), 0);
    assert_int_equal(query(&pauses, 2000, 995, 5, 0), 1001);
    assert_int_equal(query(&pauses, 3000, 0, 5, NOT_READY), 0);
    assert_int_equal(query(&pauses, 4000, 0, 5, 0), 1);
}

static void a_stream_that_stays_ready_is_recorded_once(void **state)
{
    (void)state;
    mt_pauses pauses = {0};
    assert_int_equal(query(&pauses, 10, 0, 5, 0), 1);
    assert_int_equal(query(&pauses, 12, 0, 6, NOT_READY), 0);
    assert_int_equal(query(&pauses, 14, 0, 5, 0), 0);
    assert_int_equal(query(&pauses, 16, 0, 6, 0), 5);
}

static mt_shortcuts shortcuts;

/* Checks the shortcut against a real unwind, and returns 1 if there was one. */
__attribute__((noinline)) static size_t look_up_this_stack(void)
{
    void *all[64];
    size_t count = (size_t)backtrace(all, 64);
    void **frames = all;
    for (; count && *frames != __builtin_return_address(0); count--)
        frames++;
    uint64_t key = mt_checksum(frames, count * sizeof *frames);
    uint64_t found = mt_shortcuts_find(&shortcuts, __builtin_frame_address(0));
    if (found)
        assert_int_equal(found, key);
    else
        mt_shortcuts_learn(&shortcuts, __builtin_frame_address(0), frames, count, key, false);
    return found != 0;
}

__attribute__((noinline)) static void through_a_helper(volatile size_t *hits)
{
    *hits += look_up_this_stack();
}

static void shortcuts_tell_sites_at_one_depth_apart(void **state)
{
    (void)state;
    size_t hits[3] = {0};
    for (int i = 0; i < ROUNDS; i++) {
        through_a_helper(&hits[0]);
        through_a_helper(&hits[1]);
        hits[2] += look_up_this_stack();
    }
    for (int site = 0; site < 3; site++)
        assert_true(hits[site] > ROUNDS / 2);
}

static int launches; /* guarded by the gate alone */

static void *launch_often(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        mt_gate_enter(MT_GATE_LAUNCH);
        launches++;
        mt_gate_enter(MT_GATE_LAUNCH);
        mt_gate_leave(MT_GATE_LAUNCH);
        launches++;
        mt_gate_leave(MT_GATE_LAUNCH);
    }
    return unused;
}

static void a_closed_gate_has_nobody_inside(void **state)
{
    (void)state;
    mt_gate_leave(MT_GATE_LAUNCH);
    mt_gate_enter(MT_GATE_LAUNCH);
    assert_false(mt_gate_close(MT_GATE_LAUNCH, MT_MS));
    mt_gate_open(MT_GATE_LAUNCH);
    mt_gate_leave(MT_GATE_LAUNCH);

    pthread_t launcher;
    pthread_create(&launcher, NULL, launch_often, NULL);
    for (int seen = 0; seen < 2 * ROUNDS; nanosleep(&(struct timespec){0, 1}, NULL)) {
        assert_true(mt_gate_close(MT_GATE_LAUNCH, 60 * MT_SECONDS));
        seen = launches;
        mt_gate_open(MT_GATE_LAUNCH);
        assert_int_equal(seen % 2, 0);
    }
    pthread_join(launcher, NULL);
}

static void sizes_round_into_the_next_unit(void **state)
{
    (void)state;
    assert_string_equal(mt_size_in_words(999).text, "999 B");
    assert_string_equal(mt_size_in_words(999960).text, "1.0 MB");
    assert_string_equal(mt_size_in_words(UINT64_MAX).text, "18.4 EB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crowded_cache_forgets_but_never_lies),
        cmocka_unit_test(a_new_range_replaces_those_it_overlaps),
        cmocka_unit_test(any_number_of_ranges_can_come_and_go_in_any_order),
        cmocka_unit_test(lookups_are_right_during_changes),
        cmocka_unit_test(sleep_between_queries_is_waiting_and_work_is_not),
        cmocka_unit_test(a_stream_that_stays_ready_is_recorded_once),
        cmocka_unit_test(shortcuts_tell_sites_at_one_depth_apart),
        cmocka_unit_test(a_closed_gate_has_nobody_inside),
        cmocka_unit_test(sizes_round_into_the_next_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
