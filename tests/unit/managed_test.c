#include "report/output/text/terminal.h"
#include "report/symbols/signature.h"
#include "tests/unit/unified.h"

#define GRID UINT64_C(0x7f0000000000)
#define OTHER UINT64_C(0x7f0100000000)

static json_t *report_on_trace(void)
{
    mt_walk_options options = {.reference_path = save_reference(managed_reference())};
    json_t *result = analyse_with("app.mtrace", options, NULL);
    assert_int_equal(remove("app.mtrace"), 0);
    return result;
}

static json_t *report_on(builder *b)
{
    end_program(b);
    return report_on_trace();
}

static builder begin_managed(void)
{
    builder b = begin_program("app.mtrace");
    set_coverage(&b, SEES_PAGING, MT_COVERAGE_NORMAL, "");
    return b;
}

static void move_whole(builder *b, uint64_t kind, uint64_t cause, uint64_t address, uint64_t bytes)
{
    add_paging(b, (mt_paging){b->now_ns++, US, address, bytes, .kind = kind, .cause = cause});
}

static double untraced_gpu_stall_ns(uint64_t bytes)
{
    return (double)bytes / CHUNK_BYTES * GPU_FAULT_NS;
}

static const json_t *row_at_line(const json_t *result, const char *list, int line)
{
    const json_t *rows = value_at(result, list);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (number_at(json_array_get(rows, i), "site/line") == line)
            return json_array_get(rows, i);
    }
    return NULL;
}

static void a_prefetch_saves_the_untraced_stall_less_its_own_time(void **state)
{
    (void)state;
    builder b = begin_managed();
    allocate(&b, 10, MT_KIND_MANAGED, GRID, 8 * MIB);
    allocate(&b, 11, MT_KIND_MANAGED, OTHER, 8 * MIB);
    launch_faulting(&b, GRID, OTHER, 8 * MIB);
    release(&b, 12, GRID); /* begins while the kernel still faults */
    release(&b, 13, OTHER);
    json_t *result = report_on(&b);
    double stall_ns = untraced_gpu_stall_ns(8 * MIB);
    for (int line = 10; line <= 11; line++) {
        const json_t *finding = row_at_line(result, "findings", line);
        assert_string_equal(text_at(finding, "rule"), "managed-faults");
        assert_near(number_at(finding, "saving_ns"), stall_ns - 8.0 * MIB / PREFETCH_BYTES_PER_NS,
                    0.01);
        assert_holds(text_at(finding, "evidence"), "The GPU (solve)");
        assert_near(number_at(row_at_line(result, "managed", line), "h2d_bytes"), 8 * MIB, 0);
    }
    assert_near(number_at(result, "totals/paging_cost_ns"), 2 * stall_ns, 0.01);
    assert_near(number_at(result, "totals/tracer_ns"), 2 * stall_ns, 0.01);
    json_decref(result);
}

static void a_stall_that_the_host_hides_is_harmless(void **state)
{
    (void)state;
    builder b = begin_managed();
    allocate(&b, 10, MT_KIND_MANAGED, GRID, 8 * MIB);
    launch_faulting(&b, GRID, 0, 8 * MIB);
    b.now_ns += 50 * MS;
    synchronise(&b, 0);
    json_t *result = report_on(&b);
    assert_null(value_at(result, "findings/0"));
    assert_near(number_at(result, "totals/paging_cost_ns"), 0, 0);
    assert_holds(text_at(result, "managed/0/summary"), "Harmless: it moved to the GPU once");
    json_decref(result);
}

static void cpu_faults_after_the_last_call_count(void **state)
{
    (void)state;
    builder b = begin_managed();
    allocate(&b, 10, MT_KIND_MANAGED, GRID, 8 * MIB);
    move_whole(&b, MT_PAGING_H2D, MT_MOVED_USER, GRID, 8 * MIB);
    fault_to_host(&b, 20, GRID, 8 * MIB);
    b.now_ns += 30 * MS; /* the program's own work, which is no stall */
    json_t *result = report_on(&b);
    assert_near(number_at(result, "managed/0/cpu_stall_estimate_ns"), 32 * CPU_FAULT_NS, 0.01);
    assert_near(number_at(result, "findings/0/saving_ns"),
                32.0 * CPU_FAULT_NS - 8.0 * MIB / PREFETCH_BYTES_PER_NS, 0.01);
    assert_holds(text_at(result, "findings/0/evidence"),
                 "app.py:20 main) stalled for an estimated");
    json_decref(result);
}

static void faults_while_the_only_calling_thread_waits_hold_up_nothing(void **state)
{
    (void)state;
    builder b = begin_managed();
    allocate(&b, 10, MT_KIND_MANAGED, GRID, 8 * MIB);
    move_whole(&b, MT_PAGING_H2D, MT_MOVED_USER, GRID, 8 * MIB);
    launch(&b, 50, 20 * MS, 0);
    builder worker = b;
    worker.now_ns += MS;
    fault_to_host(&worker, 20, GRID, 8 * MIB);
    synchronise(&b, 0);
    b.now_ns += 30 * MS;
    json_t *result = report_on(&b);
    assert_near(number_at(result, "managed/0/cpu_faults"), 32, 0);
    assert_near(number_at(result, "totals/paging_cost_ns"), 0, 0);
    assert_false(number_at(result, "findings/0/saving_ns") > 0);
    json_decref(result);
}

static void ping_pong_round(builder *b, uint64_t bytes)
{
    launch_faulting(b, GRID, 0, bytes);
    synchronise(b, 0);
    fault_to_host(b, 20, GRID, bytes);
}

/* The CPU's stall in each round after the first, if it goes on for `extra_ns` after its faults. */
static double cpu_stall_per_round_ns(uint64_t extra_ns, bool is_throttled)
{
    builder b = begin_managed();
    allocate(&b, 10, MT_KIND_MANAGED, GRID, MIB);
    ping_pong_round(&b, MIB);
    for (int i = 0; i < 10; i++) {
        ping_pong_round(&b, MIB);
        /* The driver reports each page that it holds back. */
        for (uint64_t page = 0; is_throttled && page < 3; page++)
            add_paging(&b, (mt_paging){b.now_ns, extra_ns, GRID + page * 4096,
                                       .kind = MT_PAGING_THROTTLING});
        b.now_ns += extra_ns;
    }
    synchronise(&b, 0);
    json_t *result = report_on(&b);
    double stall_ns = number_at(result, "managed/0/cpu_stall_estimate_ns");
    json_decref(result);
    return (stall_ns - 4 * CPU_FAULT_NS) / 10;
}

static void slow_faults_and_throttling_are_stalls_and_long_work_is_not(void **state)
{
    (void)state;
    assert_near(cpu_stall_per_round_ns(200 * US, false), 4 * CPU_FAULT_NS + 200 * US, 0.02);
    assert_near(cpu_stall_per_round_ns(3 * MS, false), 1.5 * 4 * CPU_FAULT_NS, 0.02);
    assert_near(cpu_stall_per_round_ns(3 * MS, true), 4 * CPU_FAULT_NS + 3 * MS, 0.02);
}

static bool warns_of_throttling(uint64_t bytes)
{
    builder b = begin_managed();
    allocate(&b, 10, MT_KIND_MANAGED, GRID, bytes);
    for (int i = 0; i < 10; i++)
        ping_pong_round(&b, bytes);
    json_t *result = report_on(&b);
    assert_string_equal(text_at(result, "findings/0/rule"), "managed-ping-pong");
    bool warns = strstr(text_at(result, "findings/0/evidence"), "may save more") != NULL;
    json_decref(result);
    return warns;
}

static void only_a_tight_ping_pong_may_save_more_than_it_says(void **state)
{
    (void)state;
    assert_true(warns_of_throttling(MIB));
    assert_false(warns_of_throttling(16 * MIB));
}

static void a_hot_and_a_quiet_allocation_are_told_apart(void **state)
{
    (void)state;
    builder b = begin_managed();
    allocate(&b, 10, MT_KIND_MANAGED, GRID, MIB);
    allocate(&b, 11, MT_KIND_MANAGED, OTHER, MIB);
    move_whole(&b, MT_PAGING_H2D, MT_MOVED_USER, OTHER, MIB);
    for (int i = 0; i < 20; i++)
        ping_pong_round(&b, MIB);
    json_t *result = report_on(&b);
    const json_t *hot = row_at_line(result, "managed", 10);
    assert_near(number_at(hot, "h2d_bytes"), 20 * MIB, 0);
    assert_near(number_at(hot, "d2h_by_cause/fault"), 20 * MIB, 0);
    assert_near(number_at(hot, "cpu_faults"), 80, 0);
    assert_near(number_at(hot, "gpu_fault_groups"), 240, 0);
    assert_near(number_at(hot, "most_moves"), 40, 0);
    assert_near(number_at(hot, "lines/0/site/line"), 20, 0);
    assert_string_equal(text_at(hot, "kernels/0/kernel"), "solve");
    assert_string_equal(text_at(hot, "lived"), "both");
    assert_holds(text_at(row_at_line(result, "managed", 11), "summary"), "only when prefetched");

    assert_int_equal(json_array_size(value_at(result, "findings")), 1);
    const json_t *finding = row_at_line(result, "findings", 10);
    assert_string_equal(text_at(finding, "rule"), "managed-ping-pong");
    assert_holds(text_at(finding, "evidence"), "The CPU (app.py:20 main) and the GPU (solve)");
    /* Prefetches take the place of all moves but the first, which is no return. */
    assert_string_equal(text_at(finding, "fixes/0/id"), "prefetch-each-way");
    assert_true(json_is_false(value_at(finding, "bound")));
    assert_near(number_at(finding, "saving_ns"),
                4 * (19 * GPU_FAULT_NS + 20 * CPU_FAULT_NS) - 39.0 * MIB / PREFETCH_BYTES_PER_NS,
                0.02);
    /* With the CPU's step on the GPU, the grid moves there once and back once. */
    assert_string_equal(text_at(finding, "fixes/1/id"), "keep-pages-on-gpu");
    assert_true(json_is_true(value_at(finding, "fixes/1/bound")));
    assert_near(number_at(finding, "fixes/1/saving_ns"), 19 * 4 * (GPU_FAULT_NS + CPU_FAULT_NS),
                0.02);

    char *text = NULL;
    size_t size_bytes = 0;
    mt_terminal terminal = {.out = open_memstream(&text, &size_bytes), .top = SIZE_MAX};
    mt_render_report(&terminal, result);
    fclose(terminal.out);
    assert_holds(text, "Harmless: it moved only when prefetched.");
    free(text);
    json_decref(result);
}

static void a_reused_address_starts_afresh(void **state)
{
    (void)state;
    builder b = begin_managed();
    for (int i = 0; i < 12; i++) {
        allocate(&b, i < 10 ? 10 : 11, MT_KIND_MANAGED, GRID, MIB);
        ping_pong_round(&b, MIB);
        release(&b, 12, GRID);
    }
    json_t *result = report_on(&b);
    assert_near(number_at(row_at_line(result, "managed", 10), "h2d_bytes"), 10 * MIB, 0);
    assert_near(number_at(row_at_line(result, "managed", 11), "d2h_bytes"), 2 * MIB, 0);
    assert_null(row_of_rule(result, "findings", "managed-ping-pong"));
    assert_non_null(row_of_rule(result, "findings", "managed-faults"));
    json_decref(result);
}

static void every_migrated_byte_is_counted_once(void **state)
{
    (void)state;
    builder b = begin_managed();
    allocate(&b, 10, MT_KIND_MANAGED, GRID + 512, 100);
    allocate(&b, 11, MT_KIND_MANAGED, GRID + 1024, 100);
    move_whole(&b, MT_PAGING_H2D, MT_MOVED_FAULT, GRID, 4096);
    move_whole(&b, MT_PAGING_H2D, MT_MOVED_FAULT, OTHER, 8192);
    move_whole(&b, MT_PAGING_D2H, MT_MOVED_FAULT, UINT64_MAX - 1, UINT64_MAX);
    json_t *result = report_on(&b);
    assert_near(number_at(row_at_line(result, "managed", 10), "h2d_bytes"), 1024, 0);
    assert_near(number_at(row_at_line(result, "managed", 11), "h2d_bytes"), 3072, 0);
    const json_t *rows = value_at(result, "managed");
    double stray_bytes = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (json_is_null(value_at(json_array_get(rows, i), "bytes")))
            stray_bytes += number_at(json_array_get(rows, i), "h2d_bytes");
    }
    assert_near(stray_bytes, 8192, 0);
    json_decref(result);
}

static uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return (*seed >> 33) % limit;
}

/* Overlapping allocations, frees of nothing and events anywhere, as only a damaged trace has. */
static void no_order_of_events_loses_a_byte_or_a_fault(void **state)
{
    (void)state;
    for (uint64_t first_seed = 1; first_seed <= 10; first_seed++) {
        uint64_t seed = first_seed;
        builder b = begin_managed();
        double h2d_bytes = 0;
        double cpu_faults = 0;
        for (int i = 0; i < 3000; i++) {
            uint64_t address = GRID + random_below(&seed, 32) * 300 * KIB;
            uint64_t bytes = random_below(&seed, UINT64_C(2) << random_below(&seed, 28));
            uint64_t action = random_below(&seed, MT_PAGING_COUNT + 4);
            int line = 1 + (int)random_below(&seed, 30);
            if (action < MT_PAGING_COUNT)
                add_paging(&b, (mt_paging){b.now_ns++, random_below(&seed, MS), address, bytes, 1,
                                           .kind = action,
                                           .cause = random_below(&seed, MT_MOVED_COUNT)});
            else if (action == MT_PAGING_COUNT)
                allocate(&b, line, MT_KIND_MANAGED, address, bytes);
            else if (action == MT_PAGING_COUNT + 1)
                release(&b, line, address);
            else if (action == MT_PAGING_COUNT + 2)
                launch(&b, line, random_below(&seed, MS), 0);
            else
                make_call(&b, line,
                          (mt_call){0, US, .dst = address, .bytes = bytes,
                                    .call_class = random_below(&seed, MT_CALL_CLASS_COUNT)});
            h2d_bytes += action == MT_PAGING_H2D ? (double)bytes : 0;
            cpu_faults += action == MT_PAGING_CPU_FAULT;
        }
        json_t *result = report_on(&b);
        const json_t *rows = value_at(result, "managed");
        for (size_t i = 0; i < json_array_size(rows); i++) {
            h2d_bytes -= number_at(json_array_get(rows, i), "h2d_bytes");
            cpu_faults -= number_at(json_array_get(rows, i), "cpu_faults");
        }
        assert_near(h2d_bytes, 0, 0);
        assert_near(cpu_faults, 0, 0);
        assert_true(number_at(result, "totals/paging_cost_ns") <=
                    number_at(result, "totals/wall_ns"));
        json_decref(result);
    }
}

static void kernels_that_ran_together_are_candidates(void **state)
{
    (void)state;
    builder b = begin_managed();
    allocate(&b, 10, MT_KIND_MANAGED, GRID, MIB);
    fault_to_gpu(&b, b.now_ns + 100 * US, GRID, MIB);
    launch(&b, 50, 2 * MS, STREAM_A);
    b.engine_ns[2] = 0;
    b.kernel = mt_writer_string(b.writer, "_Z5otherv");
    launch(&b, 51, 2 * MS, STREAM_B);
    json_t *result = report_on(&b);
    assert_int_equal(json_array_size(value_at(result, "managed/0/kernels")), 2);
    assert_true(json_is_true(value_at(result, "managed/0/kernels/0/candidate")));
    assert_near(number_at(result, "managed/0/gpu_fault_groups"), 12, 0);
    json_decref(result);
}

static void missing_counters_give_null_and_a_reason(void **state)
{
    (void)state;
    builder b = begin_program("app.mtrace");
    add_event(&b,
              (mt_event){MT_EVENT_COVERAGE,
                         .coverage = {b.now_ns, 0, SEES_ALL, MT_COVERAGE_FAILURE, MT_SEES_PAGING,
                                      mt_writer_string(b.writer, "this platform has none")}});
    allocate(&b, 10, MT_KIND_MANAGED, GRID, MIB);
    launch(&b, 50, MS, 0);
    json_t *result = report_on(&b);
    static const char *const keys[] = {"managed/0/cpu_faults", "managed/0/gpu_fault_groups",
                                       "managed/0/h2d_bytes",  "managed/0/d2h_bytes",
                                       "managed/0/harmless",   "totals/paging_cost_ns"};
    for (size_t i = 0; i < MT_COUNT_OF(keys); i++)
        assert_true(json_is_null(value_at(result, keys[i])));
    assert_near(number_at(result, "managed/0/bytes"), MIB, 0);
    assert_holds(text_at(result, "managed/0/summary"), "unavailable: this platform has none");
    assert_holds(text_at(result, "verdict"), "Nothing that was seen");
    json_decref(result);
}

static void a_program_without_managed_memory_has_an_empty_list(void **state)
{
    (void)state;
    builder b = begin_program("app.mtrace");
    COPY(&b, 10, MIB);
    json_t *result = report_on(&b);
    assert_true(json_is_array(value_at(result, "managed")));
    assert_null(value_at(result, "managed/0"));
    assert_near(number_at(result, "totals/paging_cost_ns"), 0, 0);
    json_decref(result);
}

static void light_mode_scales_what_repeats_but_not_what_happened_once(void **state)
{
    (void)state;
    const uint64_t round_ns = UINT64_C(4) * (GPU_FAULT_NS + CPU_FAULT_NS) + WORK_NS + 9 * US;
    builder b = begin_managed();
    allocate(&b, 10, MT_KIND_MANAGED, GRID, MIB);
    allocate(&b, 11, MT_KIND_MANAGED, OTHER, 4 * MIB);
    launch_faulting(&b, OTHER, 0, 4 * MIB);
    synchronise(&b, 0);
    for (int window = 0; window < 5; window++) {
        for (int i = 0; i < 10; i++)
            ping_pong_round(&b, MIB);
        synchronise(&b, 0);
        set_coverage(&b, MT_SEES_CALLBACKS, MT_COVERAGE_SAMPLING, "");
        b.now_ns += 190 * round_ns;
        set_coverage(&b, SEES_PAGING, MT_COVERAGE_SAMPLING, "");
    }
    json_t *result = report_on(&b);
    assert_near(number_at(row_at_line(result, "managed", 10), "d2h_bytes"), 1000 * MIB, 0.03);
    assert_near(number_at(row_at_line(result, "managed", 11), "h2d_bytes"), 4 * MIB, 0);
    assert_near(number_at(result, "findings/0/saving_ns"),
                4000 * (GPU_FAULT_NS + CPU_FAULT_NS) - 2000.0 * MIB / PREFETCH_BYTES_PER_NS, 0.05);
    json_decref(result);
}

static void eviction_is_a_finding_only_if_the_pages_are_needed_again(void **state)
{
    (void)state;
    builder b = begin_managed();
    allocate(&b, 10, MT_KIND_MANAGED, GRID, 4 * MIB);
    allocate(&b, 11, MT_KIND_MANAGED, OTHER, 4 * MIB);
    move_whole(&b, MT_PAGING_H2D, MT_MOVED_USER, OTHER, 4 * MIB);
    move_whole(&b, MT_PAGING_D2H, MT_MOVED_EVICTION, OTHER, 4 * MIB);
    for (int i = 0; i < 6; i++) {
        launch_faulting(&b, GRID, 0, 4 * MIB);
        synchronise(&b, 0);
        move_whole(&b, MT_PAGING_D2H, MT_MOVED_EVICTION, GRID, 4 * MIB);
    }
    json_t *result = report_on(&b);
    const json_t *finding = value_at(result, "findings/0");
    assert_string_equal(text_at(finding, "rule"), "managed-eviction");
    assert_holds(text_at(finding, "evidence"), "24 MiB of this memory was evicted, and 20 MiB");
    assert_near(number_at(finding, "saving_ns"), 5 * untraced_gpu_stall_ns(4 * MIB), 0.01);
    assert_true(json_is_true(value_at(finding, "bound")));
    assert_null(row_of_rule(result, "findings", "managed-ping-pong"));
    assert_holds(text_at(row_at_line(result, "checked", 11), "text"), "no kernel needed it again");
    json_decref(result);
}

typedef struct {
    uint64_t parameter; /* of scale(float *out, const float *in), from 1; 0 if in a struct */
    uint64_t kernel_ns;
    uint64_t stride_bytes; /* from one launch's pointer to the next */
    bool synchronises;
} mapped_use;

static json_t *report_on_mapped(mapped_use use)
{
    builder b = begin_program("app.mtrace");
    b.kernel = mt_writer_string(b.writer, "_Z5scalePfPKf");
    for (uint64_t i = 0; i < 50; i++) {
        add_event(&b,
                  (mt_event){MT_EVENT_PART, .part = {b.now_ns, 0, b.thread, use.parameter,
                                                     HOST_BUFFER + i * use.stride_bytes, 8 * MIB}});
        launch(&b, 30, use.kernel_ns, 0);
        if (use.synchronises)
            synchronise(&b, 0);
    }
    synchronise(&b, 0);
    return report_on(&b);
}

static void zero_copy_is_reported_where_data_may_cross_the_bus_again(void **state)
{
    (void)state;
    const uint64_t pass_ns = 8 * MIB / MAPPED_BYTES_PER_NS;
    const mapped_use uses[] = {
        {2, pass_ns, 0, true}, {0, pass_ns, 0, true}, {1, pass_ns, 0, false}};
    for (size_t i = 0; i < MT_COUNT_OF(uses); i++) {
        json_t *result = report_on_mapped(uses[i]);
        const json_t *finding = row_at_line(result, "findings", 30);
        assert_string_equal(text_at(finding, "rule"), "zero-copy");
        assert_true(json_is_true(value_at(finding, "bound")));
        assert_holds(text_at(finding, "evidence"), "loads from memory are not seen");
        double kept_share = (double)MAPPED_BYTES_PER_NS / DEVICE_BYTES_PER_NS;
        assert_near(number_at(finding, "saving_ns"),
                    50 * (double)uses[i].kernel_ns * (1 - kept_share) - (double)pass_ns, 0.02);
        /* The data has to cross once. */
        assert_near(number_at(result, "totals/mapped_cost_ns"),
                    49 * (double)pass_ns * (1 - kept_share), 0.01);
        json_decref(result);
    }
}

/* Only a kernel that lasts about one pass is known to be held up by the bus. */
static void zero_copy_gives_no_figure_for_a_kernel_of_many_passes(void **state)
{
    (void)state;
    json_t *result =
        report_on_mapped((mapped_use){2, 20 * (8 * MIB / MAPPED_BYTES_PER_NS), 0, true});
    const json_t *finding = row_at_line(result, "findings", 30);
    assert_string_equal(text_at(finding, "rule"), "zero-copy");
    assert_true(json_is_null(value_at(finding, "saving_ns")));
    assert_holds(text_at(finding, "evidence"), "as long as 20 passes");
    assert_near(number_at(result, "totals/cost_ns"), 0, 0);
    json_decref(result);
}

static void zero_copy_is_no_finding_for_data_that_crosses_once(void **state)
{
    (void)state;
    const uint64_t pass_ns = 8 * MIB / MAPPED_BYTES_PER_NS;
    const mapped_use uses[] = {{1, 10 * pass_ns, 0, false},
                               {0, 10 * pass_ns, 0, true},
                               {1, pass_ns, 0, true},
                               {2, pass_ns, 8 * MIB, false}};
    for (size_t i = 0; i < MT_COUNT_OF(uses); i++) {
        json_t *result = report_on_mapped(uses[i]);
        assert_null(value_at(result, "findings/0"));
        assert_non_null(row_of_rule(result, "checked", "zero-copy"));
        json_decref(result);
    }
}

static void const_pointers_are_read_off_a_signature(void **state)
{
    (void)state;
    /* f<2>(Pair<const int *, int>, const int *, void (*)(int, const char *), float *,
     *      const double *), in an anonymous namespace */
    const char *name = "_ZN12_GLOBAL__N_11fILi2EEEv4PairIPKiiES3_PFviPKcEPfPKd";
    assert_int_equal(mt_signature_inputs(name), 1U << 1 | 1U << 4);
    assert_int_equal(mt_signature_inputs("plain_c_name"), 0);
    assert_int_equal(mt_signature_inputs("broken))"), 0);
    assert_int_equal(mt_signature_inputs(""), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(a_prefetch_saves_the_untraced_stall_less_its_own_time),
        IN_SCRATCH(a_stall_that_the_host_hides_is_harmless),
        IN_SCRATCH(cpu_faults_after_the_last_call_count),
        IN_SCRATCH(faults_while_the_only_calling_thread_waits_hold_up_nothing),
        IN_SCRATCH(only_a_tight_ping_pong_may_save_more_than_it_says),
        IN_SCRATCH(a_hot_and_a_quiet_allocation_are_told_apart),
        IN_SCRATCH(a_reused_address_starts_afresh),
        IN_SCRATCH(every_migrated_byte_is_counted_once),
        IN_SCRATCH(no_order_of_events_loses_a_byte_or_a_fault),
        IN_SCRATCH(kernels_that_ran_together_are_candidates),
        IN_SCRATCH(missing_counters_give_null_and_a_reason),
        IN_SCRATCH(a_program_without_managed_memory_has_an_empty_list),
        IN_SCRATCH(light_mode_scales_what_repeats_but_not_what_happened_once),
        IN_SCRATCH(eviction_is_a_finding_only_if_the_pages_are_needed_again),
        IN_SCRATCH(zero_copy_is_reported_where_data_may_cross_the_bus_again),
        IN_SCRATCH(zero_copy_gives_no_figure_for_a_kernel_of_many_passes),
        IN_SCRATCH(zero_copy_is_no_finding_for_data_that_crosses_once),
        IN_SCRATCH(slow_faults_and_throttling_are_stalls_and_long_work_is_not),
        cmocka_unit_test(const_pointers_are_read_off_a_signature),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
