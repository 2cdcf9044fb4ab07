/* Builds traces by running a program on a simple model of a GPU, whose constants its reference
 * shares. A slow and a fixed program then give a true saving to hold a prediction against. The site
 * of a call is app.py:LINE. Use it in a test that runs IN_SCRATCH. */
#ifndef MEMTRACE_TESTS_UNIT_BUILDER_H
#define MEMTRACE_TESTS_UNIT_BUILDER_H

#include "report/result/result.h"
#include "report/result/values.h"
#include "tests/unit/scratch.h"

#include <math.h>

#define US UINT64_C(1000)
#define MS UINT64_C(1000000)
#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define HOST_BUFFER UINT64_C(0x10000000000)
#define DEVICE_BUFFER UINT64_C(0x70000000000)

enum {
    BORN_NS = 1000000000,
    ISSUE_NS = 2000,
    LATENCY_NS = 5000,
    TURNAROUND_NS = 1000,
    RETURN_NS = 4000,
    STAGING_NS = 100000, /* before a large pageable copy starts */
    ALLOCATE_NS = 100000,
    FREE_NS = 50000,
    MAPPED_BYTES_PER_NS = 50,
    MAX_LINES = 256,
    MAX_STREAMS = 8,
    /* Streams other than the legacy one are non-blocking. */
    STREAM_A = 3,
    STREAM_B = 4,
    SEES_ALL = MT_SEES_WRAPPERS | MT_SEES_CALLBACKS | MT_SEES_GPU,
};

typedef struct {
    mt_writer *writer;
    uint64_t now_ns;
    uint64_t thread;
    uint64_t device;
    uint64_t idle_ns;     /* for the next call */
    uint64_t correlation; /* of the last call */
    bool untimed;         /* leaves the GPU's records out */
    uint64_t stream_ns[MAX_STREAMS];
    uint64_t engine_ns[3]; /* up, down, compute */
    uint64_t stacks[MAX_LINES];
    uint64_t api;
    uint64_t kernel;
} builder;

static inline void add_event(const builder *b, mt_event event)
{
    assert_true(mt_writer_add(b->writer, &event));
}

static inline void set_coverage(builder *b, uint64_t sees, uint64_t cause, const char *reason)
{
    b->untimed = !(sees & MT_SEES_GPU);
    add_event(
        b, (mt_event){MT_EVENT_COVERAGE, .coverage = {b->now_ns, 0, sees, cause, SEES_ALL & ~sees,
                                                      mt_writer_string(b->writer, reason)}});
}

/* A process that starts so long after the run's first. */
static inline builder begin_later_program(const char *path, uint64_t later_ns)
{
    static uint64_t pid = 4000000;
    builder b = {.now_ns = BORN_NS, .thread = 1};
    b.writer = begin_trace(path, (mt_writer_options){7, ++pid, BORN_NS, BORN_NS + later_ns, 0});
    b.api = mt_writer_string(b.writer, "cudaCall");
    b.kernel = mt_writer_string(b.writer, "_Z5solvePf");
    mt_writer_fact(b.writer, -1, MT_FACT_PROGRAM, "app");
    mt_writer_fact(b.writer, 0, MT_FACT_GPU, "Model GPU");
    set_coverage(&b, SEES_ALL, MT_COVERAGE_NORMAL, "");
    for (uint64_t stream = STREAM_A; stream < MAX_STREAMS; stream++)
        add_event(&b, (mt_event){MT_EVENT_CALL,
                                 .call = {b.now_ns++, .stream = stream, .thread = 1,
                                          .call_class = MT_CALL_STREAM_CREATE, .argument = 1}});
    return b;
}

static inline builder begin_program(const char *path)
{
    return begin_later_program(path, 0);
}

/* The same in place of an earlier trace, which the writer would refuse to replace. */
static inline builder begin_anew(const char *path)
{
    remove(path);
    return begin_program(path);
}

static inline uint64_t gpu_idle_ns(const builder *b)
{
    uint64_t idle_ns = b->now_ns;
    for (int i = 0; i < MAX_STREAMS; i++)
        idle_ns = MT_MAX(idle_ns, b->stream_ns[i]);
    return idle_ns;
}

/* Returns how long the program ran. */
static inline double end_program(builder *b)
{
    mt_writer_finish(b->writer, gpu_idle_ns(b));
    mt_writer_close(b->writer);
    return (double)(gpu_idle_ns(b) - BORN_NS);
}

static inline uint64_t stack_of_line(builder *b, int line)
{
    if (!b->stacks[line]) {
        uint64_t frame[] = {mt_writer_string(b->writer, "app.py"),
                            mt_writer_string(b->writer, "main"), (uint64_t)line};
        b->stacks[line] = mt_writer_stack(b->writer, NULL, 0, frame, 1);
    }
    return b->stacks[line];
}

/* A call that starts now and takes call.duration_ns. */
static inline void make_call(builder *b, int line, mt_call call)
{
    call.start_ns = b->now_ns;
    call.correlation = b->correlation = (uint32_t)(b->correlation + 1);
    call.stack = stack_of_line(b, line);
    call.api = b->api;
    call.thread = b->thread;
    call.device = b->device;
    call.idle_ns = b->idle_ns;
    call.flags |= b->untimed ? 0 : MT_FLAG_TIMED;
    add_event(b, (mt_event){MT_EVENT_CALL, .call = call});
    b->now_ns += call.duration_ns;
    b->idle_ns = 0;
}

/* Stays at a line without calling CUDA, and is sampled there each millisecond. */
static inline void work_sampled(builder *b, int line, int milliseconds)
{
    mt_writer_fact(b->writer, -1, MT_FACT_SAMPLES, "1000000");
    for (int i = 0; i < milliseconds; i++, b->now_ns += MS)
        add_event(b, (mt_event){MT_EVENT_SAMPLE, .sample = {.start_ns = b->now_ns + MS / 2,
                                                            .period_ns = MS,
                                                            .stack = stack_of_line(b, line),
                                                            .thread = b->thread}});
}

/* Queues the operation of the next call, and returns its end. */
static inline uint64_t queue_op(builder *b, mt_op op, uint64_t latency_ns)
{
    uint64_t *engine_ns = &b->engine_ns[op.kind == MT_OP_KERNEL ? 2 : op.direction == MT_DIR_D2H];
    op.start_ns =
        MT_MAX(b->now_ns + latency_ns, MT_MAX(b->stream_ns[op.stream], *engine_ns) + TURNAROUND_NS);
    op.correlation = (uint32_t)(b->correlation + 1);
    op.device = b->device;
    if (!b->untimed)
        add_event(b, (mt_event){MT_EVENT_OP, .op = op});
    return b->stream_ns[op.stream] = *engine_ns = MT_END_NS(&op);
}

static inline uint64_t link_ns(uint64_t host_kind, uint64_t bytes)
{
    return 1000 + bytes / (host_kind == MT_KIND_PINNED ? 50 : 10);
}

static inline uint64_t latency_ns_of(uint64_t host_kind, uint64_t bytes)
{
    return host_kind == MT_KIND_PAGEABLE && bytes > 64 * KIB ? STAGING_NS : LATENCY_NS;
}

/* Only `bytes` has to be given: by default it is a blocking upload from pageable memory. */
typedef struct {
    uint64_t bytes;
    bool down, pinned, async;
    uint64_t stream;
    uint64_t host_offset, device_offset;
    uint64_t extra_ns; /* on the GPU */
    uint64_t load_ns;  /* of a module, first */
    uint64_t hash, faults, faults_before, row_bytes, flags;
} copy_args;

#define COPY(b, line, ...) make_copy(b, line, (copy_args){.bytes = __VA_ARGS__})

static inline void make_copy(builder *b, int line, copy_args copy)
{
    uint64_t kind = copy.pinned ? MT_KIND_PINNED : MT_KIND_PAGEABLE;
    uint64_t host = HOST_BUFFER + copy.host_offset;
    uint64_t device = DEVICE_BUFFER + copy.device_offset;
    mt_call call = {.call_class = MT_CALL_COPY,
                    .bytes = copy.bytes,
                    .direction = copy.down ? MT_DIR_D2H : MT_DIR_H2D,
                    .src = copy.down ? device : host,
                    .dst = copy.down ? host : device,
                    .src_kind = copy.down ? MT_KIND_DEVICE : kind,
                    .dst_kind = copy.down ? kind : MT_KIND_DEVICE,
                    .stream = copy.stream ? copy.stream : MT_STREAM_LEGACY,
                    .faults = copy.faults,
                    .faults_before = copy.faults_before ? copy.faults_before + 1 : 0,
                    .row_bytes = copy.row_bytes,
                    .flags = copy.flags | (copy.async ? MT_FLAG_ASYNC : 0)};
    mt_op op = {.duration_ns = link_ns(kind, copy.bytes) + copy.extra_ns,
                .bytes = copy.bytes,
                .stream = call.stream,
                .direction = call.direction,
                .src_kind = call.src_kind,
                .dst_kind = call.dst_kind};
    uint64_t end_ns = queue_op(b, op, copy.load_ns + latency_ns_of(kind, copy.bytes));
    call.duration_ns =
        copy.async && copy.pinned ? copy.load_ns + ISSUE_NS : end_ns + RETURN_NS - b->now_ns;
    if (copy.load_ns)
        add_event(b, (mt_event){MT_EVENT_PHASE, .phase = {b->now_ns, copy.load_ns, b->thread,
                                                          MT_PHASE_MODULE_LOAD}});
    if (copy.hash)
        add_event(b,
                  (mt_event){MT_EVENT_PART, .part = {b->now_ns, 0, b->thread, .hash = copy.hash}});
    make_call(b, line, call);
}

static inline uint64_t device_copy_ns(uint64_t bytes)
{
    return 1000 + bytes / 1000;
}

/* On the legacy stream, to this offset of the device's buffer. */
static inline void copy_on_device(builder *b, int line, uint64_t offset, uint64_t bytes)
{
    queue_op(b,
             (mt_op){0, device_copy_ns(bytes), .bytes = bytes, .stream = MT_STREAM_LEGACY,
                     .direction = MT_DIR_D2D},
             LATENCY_NS);
    make_call(b, line,
              (mt_call){0, ISSUE_NS, .call_class = MT_CALL_COPY, .bytes = bytes,
                        .stream = MT_STREAM_LEGACY, .src = DEVICE_BUFFER - bytes,
                        .dst = DEVICE_BUFFER + offset, .direction = MT_DIR_D2D,
                        .src_kind = MT_KIND_DEVICE, .dst_kind = MT_KIND_DEVICE});
}

static inline void launch(builder *b, int line, uint64_t duration_ns, uint64_t stream)
{
    stream = stream ? stream : MT_STREAM_LEGACY;
    queue_op(b, (mt_op){0, duration_ns, .kind = MT_OP_KERNEL, .name = b->kernel, .stream = stream},
             LATENCY_NS);
    make_call(b, line, (mt_call){0, ISSUE_NS, .call_class = MT_CALL_LAUNCH, .stream = stream});
}

/* Stream 0 stands for the whole device. */
static inline void synchronise_at(builder *b, int line, uint64_t stream)
{
    uint64_t until_ns = stream ? MT_MAX(b->stream_ns[stream], b->now_ns) : gpu_idle_ns(b);
    make_call(b, line,
              (mt_call){0, until_ns - b->now_ns + RETURN_NS, .stream = stream,
                        .call_class = stream ? MT_CALL_SYNC_STREAM : MT_CALL_SYNC_DEVICE});
}

static inline void synchronise(builder *b, uint64_t stream)
{
    synchronise_at(b, MAX_LINES - 1, stream);
}

/* A blocking copy as frameworks make it: an async one and a synchronise. */
#define PAIRED_COPY(b, line, ...) make_paired_copy(b, line, (copy_args){.bytes = __VA_ARGS__})

static inline void make_paired_copy(builder *b, int line, copy_args copy)
{
    copy.async = true;
    make_copy(b, line, copy);
    synchronise_at(b, line, copy.stream ? copy.stream : MT_STREAM_LEGACY);
}

/* A graph that uploads and then runs a kernel. Its launch blocks if the memory is pageable. */
static inline void launch_graph(builder *b, int line, copy_args copy, uint64_t kernel_ns)
{
    uint64_t kind = copy.pinned ? MT_KIND_PINNED : MT_KIND_PAGEABLE;
    uint64_t stream = copy.stream ? copy.stream : MT_STREAM_LEGACY;
    queue_op(b,
             (mt_op){0, link_ns(kind, copy.bytes), .bytes = copy.bytes, .stream = stream,
                     .direction = MT_DIR_H2D, .src_kind = kind, .dst_kind = MT_KIND_DEVICE,
                     .flags = MT_OP_GRAPH},
             latency_ns_of(kind, copy.bytes));
    uint64_t end_ns = queue_op(b,
                               (mt_op){0, kernel_ns, .kind = MT_OP_KERNEL, .name = b->kernel,
                                       .stream = stream, .flags = MT_OP_GRAPH},
                               0);
    make_call(b, line,
              (mt_call){0, copy.pinned ? ISSUE_NS : end_ns + RETURN_NS - b->now_ns,
                        .call_class = MT_CALL_GRAPH_LAUNCH, .stream = stream, .handle = 1});
}

/* What a process pays once more for the first memory that it registers. */
#define FIRST_PINNING_NS register_ns(0)

static inline uint64_t register_ns(uint64_t bytes)
{
    return 200 * US + bytes / 10;
}

static inline void allocate(builder *b, int line, uint64_t kind, uint64_t address, uint64_t bytes)
{
    make_call(b, line,
              (mt_call){0, kind == MT_KIND_PINNED ? register_ns(bytes) : ALLOCATE_NS,
                        .call_class = MT_CALL_ALLOC, .dst = address, .bytes = bytes,
                        .dst_kind = kind});
}

static inline void release(builder *b, int line, uint64_t address)
{
    make_call(b, line,
              (mt_call){0, gpu_idle_ns(b) - b->now_ns + FREE_NS, .call_class = MT_CALL_FREE,
                        .dst = address});
}

/* What the CPU takes to copy memory, and to fault fresh pages in and give them back. */
static inline uint64_t host_copy_ns(uint64_t bytes)
{
    return 10 + bytes / 10;
}

static inline uint64_t touch_ns(uint64_t bytes)
{
    return bytes / 4;
}

static inline uint64_t unmap_ns(uint64_t bytes)
{
    return bytes / 50;
}

static inline void add_point(json_t *curves, const char *name, uint64_t bytes, double ns)
{
    if (!json_object_get(curves, name))
        json_object_set_new(curves, name, json_array());
    json_array_append_new(json_object_get(curves, name),
                          json_pack("[I, f, f]", (json_int_t)bytes, ns, 0.0));
}

/* The model's reference. A test may change it before save_reference. */
static inline json_t *model_reference(void)
{
    json_t *curves = json_object();
    for (uint64_t bytes = 4; bytes <= 256 * MIB; bytes *= 2) {
        for (int i = 0; i < 4; i++) {
            uint64_t kind = i % 2 ? MT_KIND_PINNED : MT_KIND_PAGEABLE;
            mt_curve first = MT_CURVE_H2D_PAGEABLE_BLOCKING + 3 * i;
            double blocking_ns =
                (double)(latency_ns_of(kind, bytes) + link_ns(kind, bytes) + RETURN_NS);
            add_point(curves, mt_curve_name(first), bytes, blocking_ns);
            add_point(curves, mt_curve_name(first + 1), bytes,
                      i % 2 ? (double)(link_ns(kind, bytes) + TURNAROUND_NS) : blocking_ns);
            add_point(curves, mt_curve_name(first + 2), bytes, i % 2 ? ISSUE_NS : blocking_ns);
        }
        add_point(curves, "alloc.register", bytes, (double)register_ns(bytes));
        add_point(curves, "alloc.pinned", bytes, (double)register_ns(bytes));
        add_point(curves, "alloc.pooled", bytes, 2000);
        add_point(curves, "alloc.device", bytes, ALLOCATE_NS + FREE_NS);
        add_point(curves, "d2d.async", bytes, (double)device_copy_ns(bytes) + TURNAROUND_NS);
        add_point(curves, "host.memcpy", bytes, (double)host_copy_ns(bytes));
        add_point(curves, "host.first_touch", bytes, (double)MT_MAX(touch_ns(bytes), 1));
        add_point(curves, "host.release", bytes, (double)MT_MAX(unmap_ns(bytes), 1));
        /* Huge pages halve the speed of a pageable download. */
        add_point(curves, "d2h.huge.blocking", bytes, 2 * (double)link_ns(MT_KIND_PAGEABLE, bytes));
        add_point(curves, "host.memcpy.fresh_huge", bytes, 1.5 * (double)host_copy_ns(bytes));
        add_point(curves, "kernel.mapped.read", bytes, 1 + (double)bytes / MAPPED_BYTES_PER_NS);
        add_point(curves, "rows.host", bytes, 2 + (double)bytes / 10);
    }
    return json_pack("{s:i, s:{s:s, s:s, s:i}, s:o, s:{}}", "memtrace_reference", 1, "machine",
                     "gpu", "Model GPU", "cpu", "Model CPU", "driver_version", 13000, "curves",
                     curves, "traced");
}

/* Takes the document, and returns the file's name. */
static inline const char *save_reference(json_t *reference)
{
    assert_int_equal(json_dump_file(reference, "reference.json", 0), 0);
    json_decref(reference);
    return "reference.json";
}

/* `options` need not have a run or sites. */
static inline json_t *analyse_with(const char *path, mt_walk_options options,
                                   const mt_section *extra)
{
    mt_error error = {""};
    mt_run *run = mt_run_open(&path, 1, &error);
    options.run = run;
    options.sites = mt_sites_new(NULL, 0);
    json_t *result = run ? mt_report_result(&options, extra, &error) : NULL;
    mt_sites_free(options.sites);
    mt_run_close(run);
    if (!result)
        fail_msg("%s", error.text);
    return result;
}

/* The report on a trace or folder, with the model's reference. The caller owns it. */
static inline json_t *analyse(const char *path)
{
    return analyse_with(
        path, (mt_walk_options){.reference_path = save_reference(model_reference())}, NULL);
}

/* The value at a path such as "findings/0/site/line"; NULL if there is none. */
static inline const json_t *value_at(const json_t *value, const char *path)
{
    for (size_t length = 0; value && *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        value = json_is_array(value) ? json_array_get(value, strtoul(path, NULL, 10))
                                     : json_object_getn(value, path, length);
    }
    return value;
}

static inline double number_at(const json_t *value, const char *path)
{
    value = value_at(value, path);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static inline const char *text_at(const json_t *value, const char *path)
{
    const char *text = json_string_value(value_at(value, path));
    return text ? text : "";
}

/* The first row of a list such as "findings" or "checked" with this rule; NULL if there is none. */
static inline const json_t *row_of_rule(const json_t *result, const char *list, const char *rule)
{
    const json_t *rows = value_at(result, list);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (strcmp(text_at(json_array_get(rows, i), "rule"), rule) == 0)
            return json_array_get(rows, i);
    }
    return NULL;
}

#define assert_near(value, expected, share)                                                        \
    do {                                                                                           \
        double got_ = (double)(value);                                                             \
        double expected_ = (double)(expected);                                                     \
        if (!(fabs(got_ - expected_) <= (share)*fabs(expected_)))                                  \
            fail_msg("%s is %.0f, not %.0f", #value, got_, expected_);                             \
    } while (0)

#endif
