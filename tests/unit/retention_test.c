#include "trace/merge.h"
#include "trace/retention.h"
#include "trace/writer.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    LIMIT_BYTES = MT_MIN_RETENTION_BYTES,
    /* Enough calls to fill the file about twice. */
    FILL_CALLS = 400000,
    THREADS = 6,
    STACKS = 16,
    ADDRESSES = 64,
    FILLER_STACK = STACKS - 1,
    COPY_BYTES = 4096,
};

static char path[64];
static mt_error error;
static mt_writer *writer;
static uint64_t clock_ns;
static uint32_t last_correlation;

/* What an analysis would conclude from the stream. */
typedef struct {
    uint64_t copies[STACKS];
    uint64_t bytes[STACKS];
    uint64_t call_ns[STACKS];
    uint64_t totalled[MT_DIR_COUNT];
    uint64_t live_bytes[ADDRESSES];
    uint64_t allocations;
    uint64_t calls_before, calls_inside, calls_after, carried;
    uint64_t orphan_ops;
    uint64_t failures;
    uint64_t sees;
    uint64_t removals;
    uint64_t lost;
    uint64_t damaged;
} reading;

static int choose_path(void **state)
{
    (void)state;
    snprintf(path, sizeof path, "retention_test.%d.mtrace", getpid());
    clock_ns = 0;
    last_correlation = 0;
    writer = NULL;
    return 0;
}

static void create(uint64_t limit_bytes)
{
    writer = mt_writer_create(path, &(mt_writer_options){.limit_bytes = limit_bytes}, &error);
    assert_non_null(writer);
}

static int create_small(void **state)
{
    choose_path(state);
    create(LIMIT_BYTES);
    return 0;
}

static int remove_file(void **state)
{
    (void)state;
    mt_writer_close(writer);
    return unlink(path);
}

static uint64_t tick(void)
{
    return __atomic_add_fetch(&clock_ns, 1000, __ATOMIC_RELAXED);
}

static mt_call add_call(mt_lane *lane, mt_call call)
{
    call.start_ns = tick();
    call.duration_ns = 100;
    call.correlation = __atomic_add_fetch(&last_correlation, 1, __ATOMIC_RELAXED);
    mt_event event = {MT_EVENT_CALL, .call = call};
    if (lane)
        mt_lane_add(lane, &event);
    else
        mt_writer_add(writer, &event);
    return call;
}

static mt_call add_copy(mt_lane *lane, uint64_t stack)
{
    return add_call(lane, (mt_call){.call_class = MT_CALL_COPY,
                                    .stack = stack,
                                    .bytes = COPY_BYTES,
                                    .src = (uint64_t)random()});
}

static void add_memory_call(mt_lane *lane, uint64_t call_class, uint64_t address, uint64_t bytes)
{
    add_call(lane, (mt_call){.call_class = call_class, .dst = address, .bytes = bytes});
}

static void fill(void)
{
    for (int i = 0; i < FILL_CALLS; i++)
        add_copy(NULL, FILLER_STACK);
}

static void tally_call(reading *seen, const mt_call *call, bool inside)
{
    if (call->call_class == MT_CALL_ALLOC || call->call_class == MT_CALL_MAP) {
        assert_int_equal(seen->live_bytes[call->dst % ADDRESSES], 0);
        seen->live_bytes[call->dst % ADDRESSES] = call->bytes;
    } else if (call->call_class == MT_CALL_FREE || call->call_class == MT_CALL_UNMAP) {
        assert_int_not_equal(seen->live_bytes[call->dst % ADDRESSES], 0);
        seen->live_bytes[call->dst % ADDRESSES] = 0;
    }
    if (call->flags & MT_FLAG_CARRIED) {
        assert_true(inside);
        assert_int_equal(call->duration_ns, 0);
        seen->carried++;
        return;
    }
    *(inside           ? &seen->calls_inside
      : seen->removals ? &seen->calls_after
                       : &seen->calls_before) += 1;
    seen->allocations += call->call_class == MT_CALL_ALLOC;
    if (call->call_class == MT_CALL_COPY) {
        seen->copies[call->stack]++;
        seen->bytes[call->stack] += call->bytes;
        seen->call_ns[call->stack] += call->duration_ns;
    }
}

static void tally_total(reading *seen, const mt_total *total)
{
    seen->allocations += total->call_class == MT_CALL_ALLOC ? total->count : 0;
    if (total->call_class == MT_CALL_COPY) {
        seen->copies[total->stack] += total->count;
        seen->bytes[total->stack] += total->bytes;
        seen->call_ns[total->stack] += total->call_ns;
        seen->totalled[total->direction] += total->count;
    }
}

static reading read_stream(mt_trace *trace)
{
    static mt_call recent[1024];
    memset(recent, 0, sizeof recent);
    reading seen = {.lost = trace->header.lost_records};
    mt_merge *merge = mt_merge_open(trace, &error);
    bool inside = false;
    uint64_t last_ns = 0;
    for (const mt_event *event = NULL; (event = mt_merge_next(merge)) != NULL;) {
        assert_true(event->start_ns >= last_ns);
        last_ns = event->start_ns;
        if (event->type == MT_EVENT_COVERAGE) {
            inside = event->coverage.cause == MT_COVERAGE_REMOVED;
            seen.removals += inside;
            seen.failures += event->coverage.cause == MT_COVERAGE_FAILURE;
            seen.sees = event->coverage.sees;
        } else if (event->type == MT_EVENT_CALL) {
            recent[event->call.correlation % 1024] = event->call;
            tally_call(&seen, &event->call, inside);
        } else if (event->type == MT_EVENT_TOTAL) {
            tally_total(&seen, &event->total);
        } else if (event->type == MT_EVENT_OP) {
            const mt_call *call = &recent[event->op.correlation % 1024];
            assert_false(inside);
            seen.orphan_ops += call->correlation != event->op.correlation;
            seen.copies[call->stack] += mt_is_graph_copy(event);
        }
    }
    assert_false(inside);
    assert_true(mt_merge_close(merge, &error));
    seen.damaged = trace->damaged_chunks + trace->cut;
    mt_trace_close(trace);
    return seen;
}

static mt_trace *open_trace(void)
{
    mt_trace *trace = mt_trace_open(path, &error);
    if (!trace)
        fail_msg("%s", error.text);
    return trace;
}

/* For a run that outlasted the limit and lost nothing. */
static reading finish_and_read(uint64_t limit_bytes)
{
    mt_writer_finish(writer, tick());
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_true((uint64_t)status.st_size <= limit_bytes);
    reading seen = read_stream(open_trace());
    assert_int_equal(seen.lost, 0);
    assert_int_equal(seen.damaged, 0);
    assert_int_equal(seen.removals, 1);
    return seen;
}

static void keeps_start_and_recent_detail_and_exact_totals(void **state)
{
    (void)state;
    fill();
    mt_call failed = {.call_class = MT_CALL_COPY, .stack = 1, .result = 1};
    mt_call captured = {.call_class = MT_CALL_COPY, .stack = 1, .flags = MT_FLAG_CAPTURED};
    add_call(NULL, failed);
    add_call(NULL, captured);
    fill();
    reading seen = finish_and_read(LIMIT_BYTES);
    assert_int_equal(seen.copies[FILLER_STACK], 2 * FILL_CALLS);
    assert_int_equal(seen.bytes[FILLER_STACK], UINT64_C(2) * FILL_CALLS * COPY_BYTES);
    assert_int_equal(seen.call_ns[FILLER_STACK], 2 * FILL_CALLS * 100);
    assert_int_equal(seen.copies[1], 0);
    assert_int_equal(seen.calls_inside, 0);
    assert_true(seen.calls_before > 10000);
    assert_true(seen.calls_after > 3 * seen.calls_before);
}

static void carries_live_allocations_and_frees_of_the_start(void **state)
{
    (void)state;
    add_memory_call(NULL, MT_CALL_ALLOC, 1, 10); /* lives on */
    add_memory_call(NULL, MT_CALL_ALLOC, 2, 20); /* is freed, and its address reused */
    add_memory_call(NULL, MT_CALL_MAP, 8, 2);
    add_memory_call(NULL, MT_CALL_MAP, 10, 2);
    fill();
    add_memory_call(NULL, MT_CALL_FREE, 2, 0);
    add_memory_call(NULL, MT_CALL_ALLOC, 2, 21);
    add_memory_call(NULL, MT_CALL_ALLOC, 3, 30); /* is freed a few removals later */
    add_memory_call(NULL, MT_CALL_ALLOC, 4, 40); /* is freed in the recent detail */
    add_memory_call(NULL, MT_CALL_UNMAP, 8, 4);
    fill();
    add_memory_call(NULL, MT_CALL_FREE, 3, 0);
    fill();
    add_memory_call(NULL, MT_CALL_FREE, 4, 0);
    reading seen = finish_and_read(LIMIT_BYTES);
    uint64_t expected[ADDRESSES] = {[1] = 10, [2] = 21};
    assert_memory_equal(seen.live_bytes, expected, sizeof expected);
    assert_int_equal(seen.allocations, 5);
    assert_int_equal(seen.carried, 5);
}

static void a_removed_reset_ends_the_allocations_of_its_device(void **state)
{
    (void)state;
    add_memory_call(NULL, MT_CALL_ALLOC, 1, 10);
    add_call(NULL, (mt_call){.call_class = MT_CALL_ALLOC, .dst = 2, .bytes = 20, .device = 1});
    fill();
    add_memory_call(NULL, MT_CALL_ALLOC, 3, 30);
    add_memory_call(NULL, MT_CALL_RESET, 0, 0);
    add_memory_call(NULL, MT_CALL_ALLOC, 4, 40);
    fill();
    reading seen = finish_and_read(LIMIT_BYTES);
    uint64_t expected[ADDRESSES] = {[2] = 20, [4] = 40};
    assert_memory_equal(seen.live_bytes, expected, sizeof expected);
}

static void one_thread_frees_what_another_allocates(void **state)
{
    (void)state;
    mt_lane *allocating = mt_lane_take(writer);
    mt_lane *freeing = mt_lane_take(writer);
    for (uint64_t i = 0; i < FILL_CALLS; i++) {
        add_memory_call(allocating, MT_CALL_ALLOC, i % 7, i + 1);
        if (i >= 3)
            add_memory_call(freeing, MT_CALL_FREE, (i - 3) % 7, 0);
    }
    reading seen = finish_and_read(LIMIT_BYTES);
    assert_int_equal(seen.allocations, FILL_CALLS);
    for (uint64_t i = FILL_CALLS - 7; i < FILL_CALLS; i++)
        assert_int_equal(seen.live_bytes[i % 7], i < FILL_CALLS - 3 ? 0 : i + 1);
}

static void counts_a_call_that_returns_after_its_span_was_removed(void **state)
{
    (void)state;
    mt_lane *blocked = mt_lane_take(writer);
    fill();
    add_copy(blocked, 1);
    mt_call slow = {.start_ns = tick(), .call_class = MT_CALL_COPY, .stack = 1};
    fill();
    slow.duration_ns = tick() - slow.start_ns;
    mt_lane_add(blocked, &(mt_event){MT_EVENT_CALL, .call = slow});
    assert_int_equal(read_stream(open_trace()).copies[1], 2);
    fill();
    reading seen = finish_and_read(LIMIT_BYTES);
    assert_int_equal(seen.copies[1], 2);
    assert_int_equal(seen.calls_inside, 0);
}

static void counts_the_items_of_a_batch_by_direction(void **state)
{
    (void)state;
    fill();
    mt_call batch = add_call(NULL, (mt_call){.call_class = MT_CALL_COPY,
                                             .flags = MT_FLAG_BATCH,
                                             .stack = 1,
                                             .argument = 3,
                                             .bytes = 6});
    for (uint64_t i = 1; i <= 3; i++) {
        mt_part part = {batch.start_ns, .bytes = i, .direction = i < 3 ? MT_DIR_H2D : MT_DIR_D2H};
        mt_writer_add(writer, &(mt_event){MT_EVENT_PART, .part = part});
    }
    fill();
    reading seen = finish_and_read(LIMIT_BYTES);
    assert_int_equal(seen.copies[1], 3);
    assert_int_equal(seen.bytes[1], 6);
    assert_int_equal(seen.call_ns[1], batch.duration_ns);
    assert_int_equal(seen.totalled[MT_DIR_H2D], 2);
    assert_int_equal(seen.totalled[MT_DIR_D2H], 1);
}

/* The GPU runs 50 calls behind, so some operations are always cut off from their calls. The
 * correlation ids wrap on the way. */
static void gpu_work_goes_with_its_call(void **state)
{
    (void)state;
    last_correlation = UINT32_MAX - FILL_CALLS / 2;
    mt_lane *gpu = mt_lane_take(writer);
    uint64_t launches = 0;
    for (int i = 0; i < FILL_CALLS; i++) {
        bool graph = i % 2;
        last_correlation += last_correlation == UINT32_MAX;
        mt_call call =
            graph ? add_call(NULL, (mt_call){.call_class = MT_CALL_GRAPH_LAUNCH, .stack = 2})
                  : add_copy(NULL, 1);
        mt_op op = {call.start_ns + 50500, 10, call.correlation, .flags = graph ? MT_OP_GRAPH : 0};
        mt_lane_add(gpu, &(mt_event){MT_EVENT_OP, .op = op});
        launches += graph;
    }
    reading seen = finish_and_read(LIMIT_BYTES);
    assert_int_equal(seen.copies[1], FILL_CALLS - launches);
    assert_int_equal(seen.copies[2], launches);
    assert_int_equal(seen.orphan_ops, 0);
}

static void add_coverage(uint64_t sees, uint64_t cause)
{
    mt_coverage coverage = {tick(), .sees = sees, .cause = cause};
    mt_writer_add(writer, &(mt_event){MT_EVENT_COVERAGE, .coverage = coverage});
}

static void restores_coverage_and_keeps_failures(void **state)
{
    (void)state;
    add_coverage(MT_SEES_GPU | MT_SEES_CALLBACKS, MT_COVERAGE_NORMAL);
    fill();
    add_coverage(MT_SEES_CALLBACKS, MT_COVERAGE_FAILURE);
    add_coverage(MT_SEES_WRAPPERS, MT_COVERAGE_SAMPLING);
    fill();
    reading seen = finish_and_read(LIMIT_BYTES);
    assert_int_equal(seen.sees, MT_SEES_WRAPPERS);
    assert_int_equal(seen.failures, 1);
}

static void *copy_on_own_lane(void *stack)
{
    mt_lane *lane = mt_lane_take(writer);
    for (int i = 0; i < FILL_CALLS / 2; i++)
        add_copy(lane, *(const uint64_t *)stack);
    mt_lane_release(lane);
    return NULL;
}

static void threads_that_outrun_the_removal_lose_nothing(void **state)
{
    (void)state;
    create(2 * LIMIT_BYTES);
    pthread_t threads[THREADS];
    uint64_t stacks[THREADS];
    for (int i = 0; i < THREADS; i++) {
        stacks[i] = (uint64_t)i;
        pthread_create(&threads[i], NULL, copy_on_own_lane, &stacks[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    reading seen = finish_and_read(2 * LIMIT_BYTES);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(seen.copies[i], FILL_CALLS / 2);
}

static void allocations_that_fill_the_limit_end_the_trace_with_a_reason(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < FILL_CALLS; i++)
        add_memory_call(NULL, MT_CALL_ALLOC, (i + 1) * ADDRESSES, 0);
    assert_non_null(strstr(mt_writer_stop_reason(writer), "reached its size limit, and"));
    mt_writer_finish(writer, tick());
    reading seen = read_stream(open_trace());
    assert_int_equal(seen.damaged, 0);
    assert_true(seen.lost > 0);
    assert_int_equal(seen.allocations + seen.lost, FILL_CALLS);
}

static void an_open_trace_stays_readable_while_its_chunks_are_reused(void **state)
{
    (void)state;
    fill();
    mt_trace *trace = open_trace();
    fill();
    reading seen = read_stream(trace);
    assert_int_equal(seen.damaged, 0);
    assert_int_equal(seen.copies[FILLER_STACK], FILL_CALLS);
}

static void a_reader_that_is_overtaken_says_so(void **state)
{
    (void)state;
    for (int i = 0; i < FILL_CALLS / 8; i++)
        add_copy(NULL, 1);
    mt_trace *trace = open_trace();
    fill();
    mt_merge *merge = mt_merge_open(trace, &error);
    for (const mt_event *event = NULL; (event = mt_merge_next(merge)) != NULL;)
        assert_int_equal(event->call.stack, 1);
    assert_false(mt_merge_close(merge, &error));
    assert_non_null(strstr(error.text, "MEMTRACE_MAX_SIZE"));
    mt_trace_close(trace);
}

static void a_lost_checkpoint_is_reported_as_damage(void **state)
{
    (void)state;
    fill();
    finish_and_read(LIMIT_BYTES);
    mt_trace *trace = open_trace();
    FILE *file = fopen(path, "r+b");
    for (size_t i = 0; i < trace->chunk_count; i++) {
        if (trace->chunks[i].header.kind == MT_CHUNK_SUMMARY) {
            fseek(file, (long)(trace->chunks[i].index + 1) * MT_CHUNK_BYTES, SEEK_SET);
            fwrite(&(mt_chunk_header){MT_CHUNK_MAGIC, .kind = MT_CHUNK_FREE},
                   sizeof(mt_chunk_header), 1, file);
        }
    }
    fclose(file);
    mt_trace_close(trace);
    assert_int_equal(read_stream(open_trace()).damaged, 1);
}

static uint64_t returned_calls(const uint64_t *shared)
{
    return __atomic_load_n(shared, __ATOMIC_ACQUIRE);
}

static void is_exact_while_running_and_after_a_kill(void **state)
{
    (void)state;
    uint64_t *returned =
        mmap(NULL, sizeof *returned, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int round = 0; round < 10; round++) {
        *returned = 0;
        unlink(path);
        pid_t child = fork();
        if (child == 0) {
            create(LIMIT_BYTES);
            /* Bounded, in case the parent fails an assertion and never kills it. */
            for (uint64_t i = 1; i < UINT64_C(100) * FILL_CALLS; i++) {
                add_copy(NULL, 1);
                __atomic_store_n(returned, i, __ATOMIC_RELEASE);
            }
            _exit(0);
        }
        uint64_t before = 0;
        while ((before = returned_calls(returned)) < FILL_CALLS / 2)
            usleep(100);
        reading running = read_stream(open_trace());
        uint64_t after = returned_calls(returned);
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        assert_in_range(running.copies[1], before, after + 1);
        reading killed = read_stream(open_trace());
        assert_in_range(killed.copies[1], *returned, *returned + 1);
        assert_int_equal(running.damaged + killed.damaged + killed.lost, 0);
    }
    munmap(returned, sizeof *returned);
}

#define SMALL(test) cmocka_unit_test_setup_teardown(test, create_small, remove_file)
#define OWN_FILE(test) cmocka_unit_test_setup_teardown(test, choose_path, remove_file)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SMALL(keeps_start_and_recent_detail_and_exact_totals),
        SMALL(carries_live_allocations_and_frees_of_the_start),
        SMALL(a_removed_reset_ends_the_allocations_of_its_device),
        SMALL(one_thread_frees_what_another_allocates),
        SMALL(counts_a_call_that_returns_after_its_span_was_removed),
        SMALL(counts_the_items_of_a_batch_by_direction),
        SMALL(gpu_work_goes_with_its_call),
        SMALL(restores_coverage_and_keeps_failures),
        OWN_FILE(threads_that_outrun_the_removal_lose_nothing),
        SMALL(allocations_that_fill_the_limit_end_the_trace_with_a_reason),
        SMALL(an_open_trace_stays_readable_while_its_chunks_are_reused),
        SMALL(a_reader_that_is_overtaken_says_so),
        SMALL(a_lost_checkpoint_is_reported_as_damage),
        OWN_FILE(is_exact_while_running_and_after_a_kill),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
