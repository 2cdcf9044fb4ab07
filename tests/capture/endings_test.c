/* However the program ends, and while it runs, the trace holds every call that has returned. */
#include "tests/capture/checks.h"

#include <signal.h>
#include <unistd.h>

static void an_early_end_keeps_every_call(void **state)
{
    (void)state;
    static const struct {
        const char *command;
        int status;
    } endings[] = {
        {"uploads 4321 kill", 128 + SIGKILL},
        {"uploads 4321 crash", 128 + SIGSEGV},
        {"uploads 4321 abort", 128 + SIGABRT},
        {"uploads 4321 _exit", 3},
    };
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        const outcome *run = RUN(endings[i].command, i % 2 ? "scenarios-13" : "scenarios-static");
        assert_status(run, endings[i].status);
        assert_int_equal(copy_calls(only_trace(run)), 4321);
        assert_int_equal(only_trace(run)->file->header.end_ns, 0);
    }
}

static void exit_is_a_clean_end_with_one_closing_line(void **state)
{
    (void)state;
    const outcome *run = RUN("uploads 127 exit");
    assert_status(run, 3);
    assert_warnings(run, 0);
    char name[64];
    (void)snprintf(name, sizeof name, "memtrace.scenarios-13.%d.mtrace", run->pid);
    assert_contains(run->errors, "memtrace: 127 copies, ");
    assert_contains(run->errors, name);
    assert_contains(only_trace(run)->file->path, name);
    assert_int_equal(timed_copies(only_trace(run)), 127);
    assert_int_not_equal(only_trace(run)->file->header.end_ns, 0);
}

static size_t returned_calls(void)
{
    size_t count = 0;
    FILE *file = fopen(run_path("returned"), "re");
    assert_non_null(file);
    assert_int_equal(fread(&count, sizeof count, 1, file), 1);
    (void)fclose(file);
    return count;
}

/* The delays only spread the kills; what is asserted holds wherever one lands. */
static void a_kill_at_any_moment_leaves_a_whole_trace(void **state)
{
    (void)state;
    for (unsigned round = 0; round < 20; round++) {
        const outcome *run = start_program(
            (launch){"endless", .program = round % 2 ? "scenarios-13" : "scenarios-static"});
        resume_program();
        usleep(round * 1373);
        kill(run->pid, SIGKILL);
        const recording *trace = only_trace(finish_program());
        assert_in_range(copy_calls(trace), returned_calls(), returned_calls() + 1);
        size_t n = 0;
        EACH (trace, CALL, call) {
            if (it->call_class == MT_CALL_COPY)
                assert_int_equal(it->bytes, 1 + n++ % 1000);
        }
    }
}

static bool gpu_times_arrived(const outcome *run)
{
    reload_recordings();
    return timed_copies(only_trace(run)) == 10;
}

static void a_live_trace_can_be_read_and_gets_its_gpu_times(void **state)
{
    (void)state;
    const outcome *run = start_program((launch){.command = "uploads 10 wait"});
    reload_recordings();
    assert_int_equal(copy_calls(only_trace(run)), 10);
    wait_until(gpu_times_arrived);
    assert_int_equal(only_trace(run)->file->header.end_ns, 0);
    resume_program();
    assert_int_equal(timed_copies(clean_trace(finish_program())), 20);
}

static void a_trace_can_be_read_while_it_grows(void **state)
{
    (void)state;
    const outcome *run = start_program((launch){.command = "uploads 30000 wait"});
    resume_program();
    for (size_t round = 0, before = 30000; round < 10; round++) {
        reload_recordings();
        assert_in_range(copy_calls(only_trace(run)), before, 60000);
        before = copy_calls(only_trace(run));
    }
    assert_int_equal(copy_calls(clean_trace(finish_program())), 60000);
}

static void a_copy_in_an_exit_handler_is_recorded(void **state)
{
    (void)state;
    assert_int_equal(copy_calls(clean_trace(RUN("copy_at_exit"))), 2);
    assert_int_equal(copy_calls(clean_trace(RUN("copy_at_exit", "scenarios-static"))), 2);
}

static void other_threads_may_copy_through_the_exit(void **state)
{
    (void)state;
    for (int round = 0; round < 4; round++) {
        const outcome *run =
            RUN("exit_while_copying", round % 2 ? "scenarios-13" : "scenarios-static");
        assert_undisturbed(run);
        assert_true(timed_copies(only_trace(run)) >= 100);
    }
}

static void a_signal_handler_may_exit_from_within_a_call(void **state)
{
    (void)state;
    const outcome *run = RUN("exit_from_a_handler");
    assert_status(run, SIGALRM);
    assert_int_equal(copy_calls(only_trace(run)), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CAPTURE_TEST(an_early_end_keeps_every_call),
        CAPTURE_TEST(exit_is_a_clean_end_with_one_closing_line),
        CAPTURE_TEST(a_kill_at_any_moment_leaves_a_whole_trace),
        CAPTURE_TEST(a_live_trace_can_be_read_and_gets_its_gpu_times),
        CAPTURE_TEST(a_trace_can_be_read_while_it_grows),
        CAPTURE_TEST(a_copy_in_an_exit_handler_is_recorded),
        CAPTURE_TEST(other_threads_may_copy_through_the_exit),
        CAPTURE_TEST(a_signal_handler_may_exit_from_within_a_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
