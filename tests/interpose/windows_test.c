/* When light mode times the GPU, on a clock that the test sets. */
#include "interpose/clock.h"
#include "interpose/process/windows.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* What a program does in each millisecond. */
typedef struct {
    uint64_t launches;
    uint64_t copies;
    uint64_t new_kernels;
    uint64_t other_calls_ns;
} pace;

typedef struct {
    mt_windows windows;
    mt_activity activity;
    uint64_t now_ns;
    uint64_t open_ms;
    unsigned closings;
} program;

static const pace idle = {0};
static const pace copying = {.copies = 100, .other_calls_ns = 900 * MT_US};
static const pace warming_up = {.launches = 10, .new_kernels = 1};
static const pace inference = {.launches = 49, .copies = 1, .other_calls_ns = 20 * MT_US};

static void run(program *p, pace each_ms, unsigned ms)
{
    for (unsigned i = 0; i < ms; i++) {
        bool was_open = mt_windows_are_open(&p->windows);
        if (was_open) {
            p->activity.timed_calls += each_ms.launches + each_ms.copies;
            p->activity.launches += each_ms.launches;
            p->activity.new_kernels += each_ms.new_kernels;
        }
        p->activity.other_calls_ns += each_ms.other_calls_ns;
        p->now_ns += MT_MS + 37;
        mt_windows_advance(&p->windows, &p->activity, p->now_ns);
        p->open_ms += was_open;
        p->closings += was_open && !mt_windows_are_open(&p->windows);
    }
}

static program resting(void)
{
    program p = {0};
    run(&p, inference, 1000);
    assert_int_equal(p.windows.stage, MT_WINDOWS_RESTING);
    return p;
}

static void a_loop_of_copies_is_timed_for_about_a_fiftieth_of_its_time(void **state)
{
    (void)state;
    program p = {0};
    run(&p, copying, 20);
    assert_int_equal(p.closings, 1);
    run(&p, copying, 100000);
    assert_in_range(p.open_ms, 1500, 2500);
}

static void inference_gets_one_window_that_reaches_its_steady_state(void **state)
{
    (void)state;
    program p = {0};
    run(&p, copying, 3);
    run(&p, idle, 10000);
    run(&p, warming_up, 2000);
    assert_int_equal(p.closings, 0);
    uint64_t calls_before = p.activity.timed_calls;
    run(&p, inference, 50000);
    run(&p, idle, 50000);
    assert_int_equal(p.closings, 1);
    assert_in_range(p.activity.timed_calls - calls_before, 10000, 12000);
}

static void windows_resume_when_other_calls_take_more_time(void **state)
{
    (void)state;
    program p = resting();
    run(&p, copying, 10000);
    assert_true(p.closings > 10);
}

static void windows_resume_for_graphs_and_managed_memory(void **state)
{
    (void)state;
    program p = resting();
    p.activity.has_uncounted_work = true;
    run(&p, inference, 1);
    assert_true(mt_windows_are_open(&p.windows));
}

static void the_first_window_ends_even_if_nothing_settles(void **state)
{
    (void)state;
    program compiling = {0};
    run(&compiling, warming_up, 10000);
    assert_int_equal(compiling.closings, 1);

    program slow = {0};
    run(&slow, idle, 100000);
    run(&slow, copying, 1);
    run(&slow, idle, 59000);
    assert_int_equal(slow.closings, 0);
    run(&slow, idle, 1100);
    assert_int_equal(slow.closings, 1);

    program paging = {.activity.has_uncounted_work = true};
    run(&paging, copying, 1);
    run(&paging, idle, 2100);
    assert_int_equal(paging.closings, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_of_copies_is_timed_for_about_a_fiftieth_of_its_time),
        cmocka_unit_test(inference_gets_one_window_that_reaches_its_steady_state),
        cmocka_unit_test(windows_resume_when_other_calls_take_more_time),
        cmocka_unit_test(windows_resume_for_graphs_and_managed_memory),
        cmocka_unit_test(the_first_window_ends_even_if_nothing_settles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
