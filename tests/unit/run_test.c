#include "report/load/run.h"
#include "tests/unit/scratch.h"

#include <sys/resource.h>
#include <sys/stat.h>

static mt_error error;

/* A higher run id is a later run. */
static void write_process(const char *path, uint64_t run_id, uint64_t pid, const char *rank)
{
    mt_writer *writer =
        begin_trace(path, (mt_writer_options){.run_id = run_id, .pid = pid, .wall_ns = run_id});
    if (rank)
        mt_writer_fact(writer, MT_PROCESS, MT_FACT_RANK, rank);
    end_trace(writer);
}

static void the_default_is_the_newest_run_by_rank(void **state)
{
    (void)state;
    write_process("a.mtrace", 2, 10, "10");
    write_process("any-name", 2, 11, "9");
    write_process("old.mtrace", 1, 12, "0");
    write_file("notes.txt", "not a trace");
    mt_run *run = mt_run_open(NULL, 0, &error);
    assert_int_equal(run->traces.count, 2);
    assert_string_equal(run->traces.items[0]->path, "any-name");
    assert_int_equal(run->unreadable_count, 0);
    assert_holds(run->notes.items[0], "newest run");
    mt_run_close(run);

    run = mt_run_open_by_id("*", 1, &error);
    assert_string_equal(run->traces.items[0]->path, "old.mtrace");
    mt_run_close(run);
    assert_null(mt_run_open_by_id("*", 3, &error));
    assert_string_equal(error.text, "");
}

static void a_folder_gives_each_trace_once_and_names_the_mix(void **state)
{
    (void)state;
    assert_int_equal(mkdir("d", 0700), 0);
    write_process("d/a.mtrace", 1, 2, NULL);
    write_process("d/b.mtrace", 2, 1, NULL);
    assert_int_equal(symlink("d/a.mtrace", "link"), 0);
    mt_run *run = mt_run_open((const char *[]){"d/", "d/b.mtrace", "link"}, 3, &error);
    assert_int_equal(run->traces.count, 2);
    assert_string_equal(run->traces.items[0]->path, "d/b.mtrace");
    assert_holds(run->notes.items[0], "2 separate runs");
    mt_run_close(run);
}

static void an_unreadable_file_is_never_passed_over_silently(void **state)
{
    (void)state;
    assert_null(mt_run_open(NULL, 0, &error));
    assert_holds(error.text, "memtrace run");
    write_file("bad.mtrace", "");
    assert_null(mt_run_open(NULL, 0, &error));
    assert_holds(error.text, "bad.mtrace");

    write_process("good.mtrace", 1, 1, NULL);
    assert_null(mt_run_open((const char *[]){"good.mtrace", "bad.mtrace"}, 2, &error));
    assert_holds(error.text, "bad.mtrace");
    mt_run *run = mt_run_open(NULL, 0, &error);
    assert_int_equal(run->unreadable_count, 1);
    assert_holds(run->notes.items[0], "bad.mtrace");
    mt_run_close(run);
}

static void a_run_may_have_more_files_than_descriptors(void **state)
{
    (void)state;
    const uint64_t count = 64;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){count / 2, count / 2}), 0);
    for (uint64_t pid = 0; pid < count; pid++) {
        char *path = mt_format("%d.mtrace", (int)pid);
        write_process(path, 1, pid, NULL);
        free(path);
    }
    mt_run *run = mt_run_open(NULL, 0, &error);
    assert_int_equal(run->traces.count, count);
    assert_int_equal(run->notes.count, 0);
    mt_run_close(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(the_default_is_the_newest_run_by_rank),
        IN_SCRATCH(a_folder_gives_each_trace_once_and_names_the_mix),
        IN_SCRATCH(an_unreadable_file_is_never_passed_over_silently),
        IN_SCRATCH(a_run_may_have_more_files_than_descriptors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
