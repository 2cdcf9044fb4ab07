/* Managed and mapped memory, and the content and pages of host buffers. */
#include "tests/capture/checks.h"
#include "tests/standin/standin.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define PAGING(trace, condition) COUNT(trace, PAGING, paging, condition)

static void faults_and_migrations_are_recorded(void **state)
{
    (void)state;
    static const char *const programs[] = {"scenarios-13", "scenarios-static"};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        const outcome *run = RUN("ping_pong 5", programs[i]);
        const recording *trace = clean_trace(run);
        const mt_call *managed = nth_call(trace, MT_CALL_ALLOC, 0);
        uint64_t instruction = strtoull(run->output, NULL, 10);
        assert_true(sees_at_end(trace) & MT_SEES_PAGING);
        assert_int_equal(PAGING(trace, it->kind == MT_PAGING_GPU_FAULT && it->count == 3), 5);
        for (uint64_t kind = MT_PAGING_H2D; kind <= MT_PAGING_D2H; kind++)
            assert_int_equal(PAGING(trace, it->kind == kind && it->cause == MT_MOVED_FAULT &&
                                               it->address == managed->dst &&
                                               it->bytes == managed->bytes),
                             5);
        /* The end of a CPU fault's record is meaningless, and so are its device ids. */
        assert_int_equal(PAGING(trace, it->kind == MT_PAGING_CPU_FAULT && it->duration_ns == 0 &&
                                           it->address == managed->dst + 4096 &&
                                           stack_has(trace, it->stack, instruction)),
                         5);
        for (uint64_t kind = MT_PAGING_THRASHING; kind <= MT_PAGING_REMOTE_MAP; kind++)
            assert_int_equal(PAGING(trace, it->kind == kind), 1);
        assert_int_equal(PAGING(trace, it->device != 0), 0);
    }
}

static void a_migration_has_its_cause(void **state)
{
    (void)state;
    const recording *trace = clean_trace(RUN("prefetches"));
    assert_int_equal(PAGING(trace, it->cause == MT_MOVED_USER), 2);

    const outcome *run = RUN("eviction");
    assert_undisturbed(run);
    trace = only_trace(run);
    const mt_paging *evicted = ONLY(trace, PAGING, paging, it->cause == MT_MOVED_EVICTION);
    assert_int_equal(evicted->kind, MT_PAGING_D2H);
    assert_int_equal(evicted->address, nth_call(trace, MT_CALL_ALLOC, 0)->dst);
}

static void paging_stays_off_without_managed_memory(void **state)
{
    (void)state;
    const recording *trace = clean_trace(RUN("symbol_copies"));
    assert_int_equal(COUNT(trace, COVERAGE, coverage, it->sees & MT_SEES_PAGING), 0);
}

static void assert_paging_missing(const outcome *run, mt_coverage_cause cause)
{
    assert_undisturbed(run);
    const recording *trace = only_trace(run);
    const mt_coverage *gap =
        ONLY(trace, COVERAGE, coverage, it->cause == cause && it->wanted & MT_SEES_PAGING);
    assert_string_not_equal(mt_trace_string(trace->file, gap->reason), "");
    assert_int_equal(PAGING(trace, true), 0);
    assert_int_equal(sees_at_end(trace) & (MT_SEES_PAGING | MT_SEES_GPU), MT_SEES_GPU);
}

static void the_trace_says_why_paging_was_not_seen(void **state)
{
    (void)state;
    assert_paging_missing(RUN("ping_pong 2", .settings = {"MEMTRACE_PAGING=0"}), MT_COVERAGE_USER);
    assert_paging_missing(RUN("ping_pong 2", .settings = {"STANDIN_FAULT=no-paging"}),
                          MT_COVERAGE_FAILURE);
}

static void overcommit_is_told_at_once_and_survives_the_kill(void **state)
{
    (void)state;
    static const launch ways[] = {{"overcommit", .settings = {WRAPPERS_ONLY}},
                                  {"overcommit", .program = "scenarios-static"}};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        const outcome *run = run_program(ways[i]);
        assert_status(run, 128 + SIGKILL);
        assert_warnings(run, 1);
        assert_contains(run->errors, "managed");
        const recording *trace = only_trace(run);
        const mt_call *culprit = nth_call(trace, MT_CALL_ALLOC, 1);
        const mt_overcommit *event = ONLY(trace, OVERCOMMIT, overcommit, true);
        assert_int_equal(event->stack, culprit->stack);
        assert_int_equal(event->bytes, culprit->bytes);
        assert_int_equal(event->live_bytes, culprit->bytes + 4096);
        assert_int_equal(event->ram_bytes, culprit->bytes);
        assert_true(event->device_bytes >= STANDIN_CARD_BYTES);
    }
}

static void freed_memory_does_not_count_towards_overcommit(void **state)
{
    (void)state;
    assert_int_equal(COUNT(clean_trace(RUN("managed_turnover")), OVERCOMMIT, overcommit, true), 0);
}

static void arguments_in_mapped_memory_are_found_inside_structs_too(void **state)
{
    (void)state;
    static const char *const programs[] = {"scenarios-13", "scenarios-static"};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        const recording *trace = clean_trace(RUN("mapped_arguments", programs[i]));
        const mt_call *mapped = nth_call(trace, MT_CALL_ALLOC, 2);
        assert_int_equal(COUNT(trace, PART, part, true), 2);
        static const uint64_t offsets[] = {1024, 4096};
        for (size_t n = 0; n < COUNT_OF(offsets); n++) {
            const mt_part *part = ONLY(trace, PART, part, it->src == mapped->dst + offsets[n]);
            assert_int_equal(part->start_ns, nth_call(trace, MT_CALL_LAUNCH, n + 1)->start_ns);
            assert_int_equal(part->bytes, mapped->bytes - offsets[n]);
        }
    }
}

static uint64_t hash_of_copy(const recording *trace, size_t n)
{
    uint64_t start_ns = nth_call(trace, MT_CALL_COPY, n)->start_ns;
    uint64_t hash = 0;
    EACH (trace, PART, part)
        hash = it->start_ns == start_ns ? it->hash : hash;
    return hash;
}

static void host_bytes_are_hashed_only_when_final(void **state)
{
    (void)state;
    const recording *trace = clean_trace(RUN("repeated_content", .settings = {"MEMTRACE_HASH=1"}));
    uint64_t a = hash_of_copy(trace, 0);
    uint64_t b = hash_of_copy(trace, 2);
    assert_true(sees_at_end(trace) & MT_SEES_CONTENT);
    assert_true(a && b && a != b);
    assert_int_equal(hash_of_copy(trace, 1), a);
    assert_int_equal(hash_of_copy(trace, 3), b);
    assert_int_not_equal(hash_of_copy(trace, 4), a);

    assert_int_equal(COUNT(clean_trace(RUN("repeated_content")), PART, part, true), 0);
}

static void a_download_that_is_overwritten_before_its_wait_has_no_hash(void **state)
{
    (void)state;
    static const char *const commands[] = {
        "overwritten_download copy", "overwritten_download memset",
        "overwritten_download async-memset", "overwritten_download batch"};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        assert_int_equal(
            hash_of_copy(clean_trace(RUN(commands[i], .settings = {"MEMTRACE_HASH=1"})), 1), 0);
}

static void a_download_is_hashed_at_the_first_call_that_finishes_it(void **state)
{
    (void)state;
    static const char *const commands[] = {
        "overwritten_download nothing", "download_ended_on_the_host copy",
        "download_ended_on_the_host memset", "download_on_another_device device",
        "download_on_another_device stream"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        print_message("%s\n", commands[i]);
        const recording *trace = clean_trace(RUN(commands[i], .settings = {"MEMTRACE_HASH=1"}));
        assert_int_not_equal(hash_of_copy(trace, 0), 0);
        assert_int_equal(hash_of_copy(trace, 1), hash_of_copy(trace, 0));
    }
}

static void hashing_reads_nothing_that_it_should_not(void **state)
{
    (void)state;
    static const char *const scenarios[] = {"freed_before_sync", "failed_calls",   "linear_copies",
                                            "array_copies",      "changing_kinds", "graph_copies",
                                            "batch_copies",      "symbol_copies",  "driver_calls"};
    for (size_t i = 0; i < COUNT_OF(scenarios); i++)
        assert_true(copy_calls(clean_trace(RUN(scenarios[i], .settings = {"MEMTRACE_HASH=1"}))));
}

/* Some sandboxed kernels count no faults at all. */
static void needs_fault_counts(void **state)
{
    (void)state;
    struct rusage usage;
    if (getrusage(RUSAGE_THREAD, &usage) != 0 || usage.ru_minflt == 0)
        skip();
}

static void a_buffer_that_was_just_filled_shows_as_faults_before_its_copy(void **state)
{
    needs_fault_counts(state);
    const recording *trace = clean_trace(RUN("filled_pages"));
    uint64_t pages = nth_call(trace, MT_CALL_COPY, 0)->bytes / (uint64_t)getpagesize();
    assert_in_range(nth_call(trace, MT_CALL_COPY, 1)->faults_before, 1, pages / 2);
    assert_int_equal(nth_call(trace, MT_CALL_COPY, 2)->faults_before, 0);
    assert_true(nth_call(trace, MT_CALL_COPY, 3)->faults_before > pages);
}

static void first_touch_shows_as_faults(void **state)
{
    needs_fault_counts(state);
    const recording *trace = clean_trace(RUN("fresh_pages"));
    const mt_call *fresh = nth_call(trace, MT_CALL_COPY, 0);
    assert_true(fresh->faults > nth_call(trace, MT_CALL_COPY, 1)->faults);
    assert_false(fresh->flags & MT_FLAG_FILE_BACKED);
}

static void a_managed_variable_counts_as_managed_memory(void **state)
{
    (void)state;
    const recording *trace = clean_trace(RUN("managed_variable"));
    const mt_call *variable = nth_call(trace, MT_CALL_ALLOC, 0);
    assert_int_equal(variable->dst_kind, MT_KIND_MANAGED);
    assert_int_equal(variable->bytes, STANDIN_VARIABLE_BYTES);
    assert_true(variable->flags & MT_FLAG_SYMBOL);
    assert_int_equal(ONLY(trace, PAGING, paging, true)->address, variable->dst);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CAPTURE_TEST(faults_and_migrations_are_recorded),
        CAPTURE_TEST(a_migration_has_its_cause),
        CAPTURE_TEST(paging_stays_off_without_managed_memory),
        CAPTURE_TEST(the_trace_says_why_paging_was_not_seen),
        CAPTURE_TEST(overcommit_is_told_at_once_and_survives_the_kill),
        CAPTURE_TEST(freed_memory_does_not_count_towards_overcommit),
        CAPTURE_TEST(arguments_in_mapped_memory_are_found_inside_structs_too),
        CAPTURE_TEST(host_bytes_are_hashed_only_when_final),
        CAPTURE_TEST(a_download_that_is_overwritten_before_its_wait_has_no_hash),
        CAPTURE_TEST(a_download_is_hashed_at_the_first_call_that_finishes_it),
        CAPTURE_TEST(hashing_reads_nothing_that_it_should_not),
        CAPTURE_TEST(first_touch_shows_as_faults),
        CAPTURE_TEST(a_buffer_that_was_just_filled_shows_as_faults_before_its_copy),
        CAPTURE_TEST(a_managed_variable_counts_as_managed_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
