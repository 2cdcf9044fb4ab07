#include "report/import/torch.h"

#include "report/import/json_stream.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NEWEST_SCHEMA = 1,
    /* Kineto does not say which stream is the default one. This is CUPTI's id for it in a process's
     * first context. PyTorch's other streams are all non-blocking. */
    DEFAULT_STREAM = 7,
    MAX_DEVICES = 256,
    WORD_BYTES = 32,
};

/* Times, in microseconds, are cut to this: the year 2096, where they count from 1970. */
#define MAX_US 4e15L

/* The members of one event that matter. Those that it lacks are 0. */
typedef struct {
    char phase[WORD_BYTES], category[WORD_BYTES];
    int64_t start_ns, duration_ns;
    uint64_t pid, thread;
    uint64_t correlation, device, stream, bytes, graph_node, caller_line;
    uint64_t event, event_stream, event_correlation; /* of the event that a call waited for */
    bool has_bytes, has_event;
} event_members;

typedef struct {
    mt_profile *profile;
    mt_profiled *process;
    event_members event;
    char name[MT_MAX_NAME_BYTES + 1];
    char argument_name[MT_MAX_NAME_BYTES + 1];
    char program[MT_MAX_NAME_BYTES + 1];
    struct {
        char *name, *memory_bytes;
        bool is_used;
    } devices[MAX_DEVICES];
    size_t device_count;
    bool has_pid, has_operators, has_python;
} reader;

static bool is(const char *text, const char *word)
{
    return *text == *word && strcmp(text, word) == 0;
}

/* Kineto writes -1 for "none". */
static uint64_t number_of(const char *text)
{
    return *text == '-' ? 0 : strtoull(text, NULL, 10);
}

/* A long double has the 19 digits that nanoseconds since 1970 need. */
static int64_t nanoseconds_of(const char *microseconds)
{
    return llroundl(fmaxl(fminl(strtold(microseconds, NULL), MAX_US), -MAX_US) * 1000);
}

static void take_member(reader *in, const char *key, const char *text)
{
    event_members *event = &in->event;
    if (is(key, "ph"))
        *stpncpy(event->phase, text, WORD_BYTES - 1) = '\0';
    else if (is(key, "cat"))
        *stpncpy(event->category, text, WORD_BYTES - 1) = '\0';
    else if (is(key, "name"))
        memcpy(in->name, text, strlen(text) + 1);
    else if (is(key, "ts"))
        event->start_ns = nanoseconds_of(text);
    else if (is(key, "dur"))
        event->duration_ns = nanoseconds_of(text);
    else if (is(key, "pid"))
        event->pid = number_of(text);
    else if (is(key, "tid"))
        event->thread = number_of(text + (*text == '-')); /* some versions cut ids to 32 bits */
}

static void take_argument(reader *in, const char *key, const char *text)
{
    event_members *event = &in->event;
    if (is(key, "correlation")) {
        event->correlation = number_of(text);
    } else if (is(key, "device")) {
        event->device = number_of(text);
    } else if (is(key, "stream")) {
        event->stream = number_of(text);
    } else if (is(key, "bytes")) {
        event->bytes = number_of(text);
        event->has_bytes = true;
    } else if (is(key, "graph node id")) {
        event->graph_node = number_of(text);
    } else if (is(key, "wait_on_cuda_event_id")) {
        event->event = number_of(text);
        event->has_event = *text != '-';
    } else if (is(key, "wait_on_stream")) {
        event->event_stream = number_of(text);
    } else if (is(key, "wait_on_cuda_event_record_corr_id")) {
        event->event_correlation = number_of(text);
    } else if (is(key, "CallFrom") && strchr(text, ':')) {
        event->caller_line = number_of(strrchr(text, ':') + 1);
    } else if (is(key, "name")) {
        memcpy(in->argument_name, text, strlen(text) + 1);
    }
}

static void take_device_property(reader *in, const char *key, const char *text)
{
    if (in->device_count == MAX_DEVICES || !(is(key, "name") || is(key, "totalGlobalMem")))
        return;
    char **value = is(key, "name") ? &in->devices[in->device_count].name
                                   : &in->devices[in->device_count].memory_bytes;
    free(*value);
    *value = mt_format("%s", text);
}

static void take_header(reader *in, const char *key, const char *text)
{
    if (is(key, "schemaVersion") && number_of(text) > NEWEST_SCHEMA)
        mt_profile_fail(in->profile,
                        "torch.profiler's schema %.32s is newer than this memtrace "
                        "reads (%d); upgrade memtrace",
                        text, NEWEST_SCHEMA);
    else if (is(key, "baseTimeNanoseconds"))
        in->profile->epoch_ns = number_of(text);
    else if (is(key, "cuda_driver_version"))
        mt_profiled_fact(in->process, MT_PROCESS, MT_FACT_DRIVER_VERSION, text);
    else if (is(key, "host_name"))
        mt_profiled_fact(in->process, MT_PROCESS, MT_FACT_HOST, text);
}

/* The depth of the events; 0 if the path leads to none. The first versions wrote a bare array. */
static size_t event_depth(const mt_json_path *path)
{
    return path->depth == 0 ? 0 : is(path->keys[0], "traceEvents") ? 2 : !*path->keys[0];
}

static void on_value(void *context, const mt_json_path *path, const char *text)
{
    reader *in = context;
    size_t depth = event_depth(path);
    const char *first = path->keys[0];
    if (depth && path->depth == depth + 1)
        take_member(in, path->keys[depth], text);
    else if (depth && path->depth == depth + 2 && is(path->keys[depth], "args"))
        take_argument(in, path->keys[depth + 1], text);
    else if (path->depth == 1)
        take_header(in, first, text);
    else if (path->depth == 2 && is(first, "distributedInfo") && is(path->keys[1], "rank"))
        mt_profiled_fact(in->process, MT_PROCESS, MT_FACT_RANK, text);
    else if (path->depth == 2 && is(first, "distributedInfo") && is(path->keys[1], "world_size"))
        mt_profiled_fact(in->process, MT_PROCESS, MT_FACT_WORLD_SIZE, text);
    else if (path->depth == 3 && is(first, "deviceProperties"))
        take_device_property(in, path->keys[2], text);
}

static void add_span(reader *in, mt_span_kind kind, uint32_t name)
{
    const event_members *event = &in->event;
    mt_profile_add_span(in->profile, in->process,
                        (mt_span){.start_ns = event->start_ns,
                                  .end_ns = event->start_ns + event->duration_ns,
                                  .thread = event->thread,
                                  .kind = kind,
                                  .name = name,
                                  .correlation = (uint32_t)event->correlation,
                                  .caller_line = (uint32_t)event->caller_line});
}

static void add_call(reader *in)
{
    if (strncmp(in->name, "hip", strlen("hip")) == 0)
        mt_profile_fail(in->profile, "it is a profile of an AMD GPU; memtrace knows only CUDA");
    if (in->has_pid && in->process->pid != in->event.pid)
        mt_profile_fail(in->profile, "it merges the profiles of several processes; give memtrace "
                                     "each rank's own file");
    in->process->pid = in->event.pid;
    in->has_pid = true;
    if (in->event.start_ns > 0)
        add_span(in, MT_SPAN_CALL, mt_profile_name(in->profile, in->name));
    else
        in->process->lost_records++;
}

static void add_operator(reader *in)
{
    in->has_operators = true;
    add_span(in, MT_SPAN_OPERATOR, mt_profile_name(in->profile, in->name));
}

static void add_range(reader *in)
{
    add_span(in, MT_SPAN_RANGE, mt_profile_range_name(in->profile, in->name));
}

/* Of "<built-in method item of Tensor object at 0x7f...>" only the function's name is kept. */
static void add_python(reader *in)
{
    char function[128];
    bool is_built_in =
        *in->name == '<' && sscanf(in->name, "<built-in %*s %127[^ >]", function) == 1;
    in->has_python = true;
    add_span(in, MT_SPAN_PYTHON, mt_profile_name(in->profile, is_built_in ? function : in->name));
}

static uint64_t memory_kind_of(const char *label)
{
    static const char *const labels[MT_KIND_COUNT] = {[MT_KIND_PAGEABLE] = "Pageable",
                                                      [MT_KIND_PINNED] = "Pinned",
                                                      [MT_KIND_DEVICE] = "Device",
                                                      [MT_KIND_MANAGED] = "Managed",
                                                      [MT_KIND_ARRAY] = "Array"};
    for (int kind = MT_KIND_PAGEABLE; label && kind < MT_KIND_COUNT; kind++) {
        const char *word = label + strspn(label, "(-> ");
        if (strncmp(word, labels[kind], strlen(labels[kind])) == 0)
            return (uint64_t)kind;
    }
    return MT_KIND_UNKNOWN;
}

/* A copy is named as in "Memcpy HtoD (Pageable -> Device)". */
static uint64_t direction_of(const char *name)
{
    char from = 0;
    char to = 0;
    if (sscanf(name, "Memcpy %cto%c", &from, &to) != 2)
        return MT_DIR_UNKNOWN;
    if (from == 'H')
        return to == 'H' ? MT_DIR_H2H : MT_DIR_H2D;
    return from == 'P' ? MT_DIR_P2P : to == 'H' ? MT_DIR_D2H : MT_DIR_D2D;
}

static void add_op(reader *in, mt_op op)
{
    const event_members *event = &in->event;
    /* CUPTI gives no times for work that had not ended when the profile did. */
    if (event->start_ns <= 0 || (op.kind == MT_OP_COPY && !event->has_bytes)) {
        in->process->lost_records++;
        return;
    }
    op.start_ns = (uint64_t)event->start_ns;
    op.duration_ns = (uint64_t)event->duration_ns;
    op.correlation = (uint32_t)event->correlation;
    op.bytes = event->bytes;
    op.stream = (uint32_t)event->stream;
    op.device = event->device % MAX_DEVICES;
    op.flags = event->graph_node ? MT_OP_GRAPH : 0;
    in->devices[op.device].is_used = true;
    mt_profile_add_event(in->profile, in->process, (mt_event){MT_EVENT_OP, .op = op});
}

static void add_kernel(reader *in)
{
    add_op(in, (mt_op){.kind = MT_OP_KERNEL, .name = mt_profile_name(in->profile, in->name)});
}

static void add_copy(reader *in)
{
    add_op(in, (mt_op){.kind = MT_OP_COPY,
                       .direction = direction_of(in->name),
                       .src_kind = memory_kind_of(strchr(in->name, '(')),
                       .dst_kind = memory_kind_of(strstr(in->name, "->"))});
}

static void add_memset(reader *in)
{
    add_op(in, (mt_op){.kind = MT_OP_MEMSET, .dst_kind = memory_kind_of(strchr(in->name, '('))});
}

/* Only the wait for an event says which call recorded it, and on which stream. */
static void add_sync(reader *in)
{
    const event_members *event = &in->event;
    mt_detail detail = {.kind = MT_DETAIL_ORDER,
                        .device = (uint32_t)(event->device % MAX_DEVICES),
                        .stream = event->stream < UINT32_MAX ? (uint32_t)event->stream : 0,
                        .event = event->has_event ? (uint32_t)event->event + 1 : 0};
    mt_profile_add_detail(in->profile, in->process, (uint32_t)event->correlation, detail);
    detail.stream = (uint32_t)event->event_stream;
    mt_profile_add_detail(in->profile, in->process, (uint32_t)event->event_correlation, detail);
}

static void add_overhead(reader *in)
{
    mt_phase phase = {(uint64_t)in->event.start_ns, (uint64_t)in->event.duration_ns,
                      .kind = mt_phase_of_overhead(in->name)};
    if (phase.kind < MT_PHASE_COUNT && in->event.start_ns > 0)
        mt_profile_add_event(in->profile, in->process, (mt_event){MT_EVENT_PHASE, .phase = phase});
}

/* It spans the time in which the profiler recorded. */
static void add_window(reader *in)
{
    const event_members *event = &in->event;
    if (event->start_ns > 0 && event->duration_ns > 0)
        mt_profile_cover(in->profile, in->process, event->start_ns,
                         event->start_ns + event->duration_ns);
}

/* The names with a capital are those of PyTorch 1.8 and 1.9. */
static const struct {
    const char *category;
    void (*add)(reader *in);
} categories[] = {
    {"python_function", add_python}, {"cpu_op", add_operator},
    {"Operator", add_operator},      {"cuda_runtime", add_call},
    {"cuda_driver", add_call},       {"Runtime", add_call},
    {"kernel", add_kernel},          {"Kernel", add_kernel},
    {"gpu_memcpy", add_copy},        {"Memcpy", add_copy},
    {"gpu_memset", add_memset},      {"Memset", add_memset},
    {"user_annotation", add_range},  {"cuda_sync", add_sync},
    {"overhead", add_overhead},      {"Trace", add_window},
};

static void take_event(reader *in)
{
    const event_members *event = &in->event;
    /* The first process to be named is the CPU's; the others stand for its GPUs. */
    if (is(event->phase, "M") && is(in->name, "process_name") && !*in->program)
        memcpy(in->program, in->argument_name, sizeof in->program);
    for (size_t i = 0; is(event->phase, "X") && i < MT_COUNT_OF(categories); i++) {
        if (is(event->category, categories[i].category))
            categories[i].add(in);
    }
    in->event = (event_members){0};
    *in->name = *in->argument_name = '\0';
}

static void on_object_end(void *context, const mt_json_path *path)
{
    reader *in = context;
    if (path->depth && path->depth == event_depth(path))
        take_event(in);
    else if (path->depth == 2 && is(path->keys[0], "deviceProperties"))
        in->device_count += in->device_count < MAX_DEVICES;
}

static void finish(reader *in)
{
    mt_profiled *process = in->process;
    mt_profiled_fact(process, MT_PROCESS, MT_FACT_PROGRAM, *in->program ? in->program : "python");
    for (int i = 0; i < MAX_DEVICES; i++) {
        if (in->devices[i].is_used) {
            mt_profiled_fact(process, i, MT_FACT_GPU, in->devices[i].name);
            mt_profiled_fact(process, i, MT_FACT_MEMORY_BYTES, in->devices[i].memory_bytes);
        }
        free(in->devices[i].name);
        free(in->devices[i].memory_bytes);
    }
    if (in->has_operators)
        process->lacks &= ~MT_NEEDS(OPERATORS);
    if (!in->has_python)
        mt_profiled_fact(process, MT_PROCESS, MT_FACT_NO_STACKS,
                         "for Python lines, give torch.profiler with_stack=True");
    if (!process->has_ops)
        mt_profile_fail(in->profile, "it has no copy or kernel on a GPU as torch.profiler records "
                                     "them; profile with ProfilerActivity.CUDA");
}

void mt_torch_read(mt_profile *profile)
{
    reader *in = mt_allocate(sizeof *in);
    in->profile = profile;
    in->process = mt_profile_process(profile, 0);
    in->process->framework = MT_VIA_TORCH;
    profile->tool = mt_format("torch.profiler");
    mt_profiled_stream(in->process, DEFAULT_STREAM, MT_STREAM_IS_DEFAULT);
    mt_json_stream(profile, (mt_json_listener){in, on_value, on_object_end});
    finish(in);
    free(in);
}
