/* Writes the trace of a random program on the model GPU. Each thread repeats a few statements, so
 * that rules find loops to judge. The same seed gives the same program. */
#ifndef MEMTRACE_TESTS_UNIT_RANDOM_PROGRAM_H
#define MEMTRACE_TESTS_UNIT_RANDOM_PROGRAM_H

#include "tests/unit/frameworks.h"
#include "tests/unit/unified.h"

#define MANAGED_BUFFER UINT64_C(0x7f0000000000)

enum {
    MAX_THREADS = 3,
    MAX_STATEMENTS = 7,
    MANAGED_BYTES = 4 * CHUNK_BYTES,
    SET_UP_LINE = 200,
};

typedef enum {
    RECORD_ALL,
    RECORD_LIGHT,   /* windows with GPU times, and only memory calls between them */
    RECORD_REMOVED, /* the size limit leaves only totals of the middle */
    RECORD_PAUSED,  /* the middle is not recorded at all */
    RECORD_HOST,    /* no GPU times */
    RECORDING_COUNT
} recording;

typedef struct {
    uint64_t seed;
    recording recording;
    uint64_t later_ns;      /* than the run's first process */
    bool hides_round_trips; /* the host changes the data in between, in no time */
} program_options;

typedef struct statement statement;
typedef struct simulation simulation;

struct statement {
    void (*run)(simulation *sim, statement *self, uint64_t round);
    int line;
    copy_args copy;
    uint64_t duration_ns;
    uint64_t stride_bytes;
    uint64_t style; /* random bits, for a statement's own choices */
    mt_total removed;
};

typedef struct {
    statement body[MAX_STATEMENTS];
    uint64_t length;
    uint64_t done;
    uint64_t total;
    uint64_t now_ns;
    uint64_t idle_ns;
} simulated_thread;

struct simulation {
    builder b;
    program_options options;
    uint64_t random;
    mt_writer *trace;
    mt_writer *nowhere; /* takes what is not recorded */
    bool is_between_windows;
    bool is_on_gpu; /* the managed buffer */
    simulated_thread threads[MAX_THREADS];
};

static inline uint64_t random_below(uint64_t *random, uint64_t limit)
{
    return next_random(random) % limit;
}

/* Each power of two is about as likely as any other. */
static inline uint64_t random_scale(uint64_t *random, int lowest_bit, int highest_bit)
{
    uint64_t low = UINT64_C(1) << (lowest_bit + random_below(random, highest_bit - lowest_bit));
    return low + random_below(random, low);
}

static inline void skip_between_windows(simulation *sim)
{
    sim->b.writer = sim->is_between_windows ? sim->nowhere : sim->b.writer;
}

static inline void run_copy(simulation *sim, statement *self, uint64_t round)
{
    copy_args copy = self->copy;
    if (self->style % 4 == 0)
        copy.bytes = random_scale(&sim->random, 2, 25);
    else if (self->style % 4 == 1 && round < 3)
        copy.bytes = 32 * MIB;
    copy.load_ns = round == 1 ? copy.load_ns : 0;
    copy.host_offset += round * self->stride_bytes;
    copy.device_offset += round * self->stride_bytes;
    if (self->style / 4 % 3 == 0)
        make_paired_copy(&sim->b, self->line, copy);
    else
        make_copy(&sim->b, self->line, copy);
    self->removed.call_class = MT_CALL_COPY;
    self->removed.direction = copy.down ? MT_DIR_D2H : MT_DIR_H2D;
    self->removed.count += sim->b.writer == sim->nowhere;
    self->removed.bytes += sim->b.writer == sim->nowhere ? copy.bytes : 0;
}

static inline void run_round_trip(simulation *sim, statement *self, uint64_t round)
{
    /* Only whole copies of a statement's own range, which no other statement repeats. */
    copy_args copy = {.bytes = self->copy.bytes,
                      .pinned = self->copy.pinned,
                      .stream = self->copy.stream,
                      .host_offset = self->copy.host_offset,
                      .device_offset = self->copy.device_offset};
    copy.hash = mt_key(self->style, round) | 1;
    copy.down = true;
    make_copy(&sim->b, self->line, copy);
    copy.down = false;
    copy.hash += sim->options.hides_round_trips;
    make_copy(&sim->b, self->line + 1, copy);
}

static inline void run_kernel(simulation *sim, statement *self, uint64_t round)
{
    builder *b = &sim->b;
    (void)round;
    skip_between_windows(sim);
    uint64_t duration_ns = self->duration_ns;
    if (self->style % 8 == 0) {
        add_event(b, (mt_event){MT_EVENT_PART, .part = {b->now_ns, 0, b->thread, 0, HOST_BUFFER,
                                                        self->copy.bytes}});
        duration_ns = US + self->copy.bytes / MAPPED_BYTES_PER_NS;
    }
    launch(b, self->line, duration_ns, self->copy.stream);
}

static inline void run_synchronise(simulation *sim, statement *self, uint64_t round)
{
    (void)round;
    synchronise_at(&sim->b, self->line, self->copy.stream);
}

static inline void run_event(simulation *sim, statement *self, uint64_t round)
{
    builder *b = &sim->b;
    (void)round;
    uint64_t from = self->copy.stream ? self->copy.stream : MT_STREAM_LEGACY;
    uint64_t to = STREAM_A + self->style % 2;
    skip_between_windows(sim);
    make_call(
        b, self->line,
        (mt_call){0, US, .call_class = MT_CALL_EVENT_RECORD, .stream = from, .handle = b->thread});
    make_call(
        b, self->line,
        (mt_call){0, US, .call_class = MT_CALL_STREAM_WAIT, .stream = to, .handle = b->thread});
    b->stream_ns[to] = MT_MAX(b->stream_ns[to], b->stream_ns[from]);
    /* A host function follows, in some programs. */
    if (self->duration_ns % 3 == 0) {
        b->stream_ns[to] = MT_MAX(b->stream_ns[to], b->now_ns) + self->duration_ns;
        make_call(b, self->line, (mt_call){0, US, .stream = to, .flags = MT_FLAG_HOLDS_STREAM});
    }
}

static inline void run_host_work(simulation *sim, statement *self, uint64_t round)
{
    (void)round;
    if (self->style % 3 == 1 && sim->b.thread == 1)
        work_sampled(&sim->b, self->line, 1 + (int)(self->duration_ns / MS));
    else
        sim->b.now_ns += self->duration_ns;
    sim->b.idle_ns += self->style % 3 == 0 ? self->duration_ns : 0;
}

/* Frees what the round before allocated, and allocates again. */
static inline void run_churn(simulation *sim, statement *self, uint64_t round)
{
    builder *b = &sim->b;
    uint64_t address = (uint64_t)self->line << 32;
    if (self->style % 3 == 0) {
        make_call(b, self->line,
                  (mt_call){0, 300 * US, .call_class = MT_CALL_ALLOC, .flags = MT_FLAG_ASYNC,
                            .dst = address, .bytes = MIB, .dst_kind = MT_KIND_DEVICE});
        make_call(
            b, self->line + 1,
            (mt_call){0, US, .call_class = MT_CALL_FREE, .flags = MT_FLAG_ASYNC, .dst = address});
        make_call(
            b, self->line + 1,
            (mt_call){0, gpu_idle_ns(b) - b->now_ns + 200 * US, .call_class = MT_CALL_SYNC_DEVICE});
        return;
    }
    if (round > 0)
        release(b, self->line + 1, address);
    allocate(b, self->line, self->copy.pinned ? MT_KIND_PINNED : MT_KIND_DEVICE, address,
             self->copy.bytes);
}

static inline void run_graph(simulation *sim, statement *self, uint64_t round)
{
    (void)round;
    skip_between_windows(sim);
    launch_graph(&sim->b, self->line, self->copy, self->duration_ns);
}

/* The GPU and the CPU take the managed buffer in turns. */
static inline void run_managed(simulation *sim, statement *self, uint64_t round)
{
    builder *b = &sim->b;
    (void)round;
    synchronise_at(b, self->line, 0);
    if (sim->options.recording == RECORD_HOST || sim->is_between_windows)
        b->writer = sim->nowhere;
    if (sim->is_on_gpu)
        fault_to_host(b, self->line, MANAGED_BUFFER, MANAGED_BYTES);
    else
        launch_faulting(b, MANAGED_BUFFER, 0, MANAGED_BYTES);
    sim->is_on_gpu = !sim->is_on_gpu;
}

/* The rarer calls, none of which has an operation in the trace. */
static inline void run_other_call(simulation *sim, statement *self, uint64_t round)
{
    builder *b = &sim->b;
    (void)round;
    uint64_t drained_ns = MT_MAX(b->stream_ns[MT_STREAM_LEGACY], b->now_ns) - b->now_ns + RETURN_NS;
    const mt_call calls[] = {
        {0, drained_ns, .call_class = MT_CALL_COPY, .bytes = KIB, .stream = MT_STREAM_LEGACY,
         .direction = MT_DIR_H2H, .src_kind = MT_KIND_PAGEABLE, .dst_kind = MT_KIND_PAGEABLE},
        {0, drained_ns, .call_class = MT_CALL_MEMSET, .bytes = KIB, .stream = MT_STREAM_LEGACY,
         .dst = HOST_BUFFER, .dst_kind = MT_KIND_PINNED},
        {0, 50 * US, .call_class = MT_CALL_PREFETCH, .bytes = MANAGED_BYTES, .dst = MANAGED_BUFFER,
         .stream = MT_STREAM_LEGACY, .direction = MT_DIR_H2D},
        {0, 50 * US, .call_class = MT_CALL_ALLOC, .bytes = MIB << 20, .dst_kind = MT_KIND_DEVICE,
         .result = MT_RESULT_OUT_OF_MEMORY}};
    make_call(b, self->line, calls[self->style % MT_COUNT_OF(calls)]);
}

static inline copy_args random_copy(uint64_t *random)
{
    copy_args copy = {0};
    copy.bytes = random_scale(random, 2, 25);
    copy.down = random_below(random, 2);
    copy.pinned = random_below(random, 2);
    copy.async = random_below(random, 2);
    copy.stream = random_below(random, 2) ? 0 : STREAM_A + random_below(random, 3);
    copy.host_offset = random_below(random, 4) << 32;
    copy.device_offset = random_below(random, 4) << 32;
    bool is_large = copy.bytes > 64 * KIB;
    switch (random_below(random, 10)) {
    case 0:
        copy.faults = is_large && !copy.pinned ? copy.bytes / 4096 : 0;
        copy.extra_ns = copy.faults * US;
        break;
    case 1:
        copy.faults_before = is_large && !copy.pinned ? copy.bytes / 4096 : 0;
        break;
    case 2:
        copy.row_bytes = is_large ? 16 : 0;
        copy.extra_ns = is_large ? copy.bytes / 4 : 0;
        break;
    case 3:
        copy.hash = 77;
        break;
    case 4:
        copy.load_ns = 400 * US;
        break;
    default:
        break;
    }
    return copy;
}

static inline statement random_statement(simulation *sim, int line)
{
    static void (*const kinds[])(simulation *, statement *, uint64_t) = {
        run_copy,      run_copy,      run_copy,   run_copy,        run_copy,    run_copy,
        run_kernel,    run_kernel,    run_kernel, run_synchronise, run_event,   run_round_trip,
        run_host_work, run_host_work, run_churn,  run_graph,       run_managed, run_other_call};
    const framework_path paths[] = {VIA_TORCH, VIA_TORCH_TEMPORARY, VIA_TORCH_WEIGHTS,
                                    VIA_CUPY,  VIA_CUPY_ASARRAY,    VIA_TORCH_EMPTY_CACHE,
                                    VIA_JAX,   VIA_TORCH_MASK,      VIA_NUMBA};
    uint64_t *random = &sim->random;
    statement made = {.line = line};
    made.run = kinds[random_below(random, MT_COUNT_OF(kinds))];
    made.copy = random_copy(random);
    made.duration_ns = random_scale(random, 11, 22);
    made.stride_bytes = random_below(random, 3) * made.copy.bytes;
    made.style = next_random(random);
    if (made.run == run_round_trip)
        made.copy.device_offset = (uint64_t)(4 + line) << 32;
    for (int own = line; own <= line + 1; own++) {
        uint64_t path = random_below(random, 3 * MT_COUNT_OF(paths));
        if (path < MT_COUNT_OF(paths))
            route_line(&sim->b, own, paths[path]);
        stack_of_line(&sim->b, own);
    }
    return made;
}

/* Returns how many statements the threads will run. */
static inline uint64_t make_threads(simulation *sim)
{
    uint64_t count =
        random_below(&sim->random, 2) ? 1 : 1 + random_below(&sim->random, MAX_THREADS);
    uint64_t total = 0;
    int line = 1;
    for (simulated_thread *thread = sim->threads; thread < sim->threads + count; thread++) {
        thread->length = 1 + random_below(&sim->random, MAX_STATEMENTS);
        for (uint64_t i = 0; i < thread->length; i++, line += 2)
            thread->body[i] = random_statement(sim, line);
        total += thread->total = thread->length * random_scale(&sim->random, 2, 7);
        thread->now_ns = sim->b.now_ns + random_scale(&sim->random, 10, 22);
    }
    return total;
}

/* The one whose turn comes first, so that work reaches the GPU in order of time. */
static inline simulated_thread *next_thread(simulation *sim)
{
    simulated_thread *first = NULL;
    for (simulated_thread *thread = sim->threads; thread < sim->threads + MAX_THREADS; thread++) {
        if (thread->done < thread->total && (!first || thread->now_ns < first->now_ns))
            first = thread;
    }
    return first;
}

static inline void add_totals(simulation *sim, uint64_t at_ns)
{
    for (simulated_thread *thread = sim->threads; thread < sim->threads + MAX_THREADS; thread++) {
        for (statement *each = thread->body; each < thread->body + thread->length; each++) {
            each->removed.start_ns = at_ns;
            each->removed.stack = sim->b.stacks[each->line];
            each->removed.api = sim->b.api;
            if (each->removed.count)
                add_event(&sim->b, (mt_event){MT_EVENT_TOTAL, .total = each->removed});
        }
    }
}

static inline void run_statements(simulation *sim, uint64_t count, bool is_recorded)
{
    builder *b = &sim->b;
    for (simulated_thread *thread = NULL; count > 0 && (thread = next_thread(sim)); count--) {
        statement *next = &thread->body[thread->done % thread->length];
        b->writer = is_recorded ? sim->trace : sim->nowhere;
        b->thread = 1 + (uint64_t)(thread - sim->threads);
        b->now_ns = thread->now_ns;
        b->idle_ns = thread->idle_ns;
        next->run(sim, next, thread->done++ / thread->length);
        thread->now_ns = b->now_ns;
        thread->idle_ns = b->idle_ns;
    }
    b->writer = sim->trace;
    b->now_ns = next_thread(sim) ? next_thread(sim)->now_ns : b->now_ns;
}

static inline void run_in_windows(simulation *sim, uint64_t total)
{
    mt_writer_fact(sim->trace, -1, MT_FACT_MODE, "light");
    for (;;) {
        uint64_t most = sim->is_between_windows ? total : total / 6;
        run_statements(sim, 1 + random_below(&sim->random, most + 1), true);
        if (!next_thread(sim))
            return;
        sim->is_between_windows = !sim->is_between_windows;
        set_coverage(&sim->b, sim->is_between_windows ? SEES_ALL & ~MT_SEES_GPU : SEES_PAGING,
                     MT_COVERAGE_SAMPLING, "");
    }
}

static inline void run_with_a_hole(simulation *sim, uint64_t total)
{
    bool is_removed = sim->options.recording == RECORD_REMOVED;
    run_statements(sim, random_below(&sim->random, total / 4 + 1), true);
    uint64_t from_ns = sim->b.now_ns;
    set_coverage(&sim->b, 0, is_removed ? MT_COVERAGE_REMOVED : MT_COVERAGE_USER, "paused");
    run_statements(sim, 1 + random_below(&sim->random, total / 2 + 1), false);
    if (is_removed)
        add_totals(sim, from_ns);
    sim->b.now_ns = MT_MAX(sim->b.now_ns, from_ns + 1);
    set_coverage(&sim->b, SEES_PAGING, MT_COVERAGE_NORMAL, "");
    run_statements(sim, total, true);
}

static inline void write_random_program(const char *path, program_options options)
{
    simulation sim = {begin_later_program(path, options.later_ns), options, .random = options.seed};
    builder *b = &sim.b;
    sim.trace = b->writer;
    sim.nowhere = begin_trace("nowhere", (mt_writer_options){0});
    if (options.recording == RECORD_HOST)
        set_coverage(b, MT_SEES_WRAPPERS, MT_COVERAGE_FAILURE, "CUPTI is missing");
    else
        set_coverage(b, SEES_PAGING, MT_COVERAGE_NORMAL, "");
    stack_of_line(b, FAULTING_LINE);
    bool has_managed_memory = random_below(&sim.random, 2);
    allocate(b, SET_UP_LINE, has_managed_memory ? MT_KIND_MANAGED : MT_KIND_DEVICE, MANAGED_BUFFER,
             MANAGED_BYTES);
    uint64_t total = make_threads(&sim);
    if (options.recording == RECORD_LIGHT)
        run_in_windows(&sim, total);
    else if (options.recording == RECORD_REMOVED || options.recording == RECORD_PAUSED)
        run_with_a_hole(&sim, total);
    else
        run_statements(&sim, total, true);
    for (int i = 0; i < MAX_THREADS; i++)
        b->now_ns = MT_MAX(b->now_ns, sim.threads[i].now_ns);
    end_program(b);
    end_trace(sim.nowhere);
    assert_int_equal(remove("nowhere"), 0);
}

#endif
