#include "report/import/nsys.h"

#include "report/import/nsys_facts.h"
#include "report/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_FRAMES = 128,
    /* Ids of the export's own enums. */
    FIRST_MIGRATION = 11, /* of ENUM_CUDA_MEMCPY_OPER: to the device, to the host, to a peer */
    LAST_MIGRATION = 13,
};

#define NO_ID UINT32_MAX
#define LOOK_UP(table, index) ((index) < MT_COUNT_OF(table) ? (table)[index] : 0)

/* By ENUM_CUDA_MEM_KIND, ENUM_CUDA_MEMCPY_OPER and ENUM_CUDA_UNIF_MEM_MIGRATION. */
static const uint8_t memory_kinds[] = {MT_KIND_PAGEABLE, MT_KIND_PINNED,  MT_KIND_DEVICE,
                                       MT_KIND_ARRAY,    MT_KIND_MANAGED, MT_KIND_DEVICE,
                                       MT_KIND_MANAGED};
static const uint8_t directions[] = {MT_DIR_UNKNOWN, MT_DIR_H2D, MT_DIR_D2H, MT_DIR_H2D,
                                     MT_DIR_D2H,     MT_DIR_D2D, MT_DIR_D2D, MT_DIR_D2D,
                                     MT_DIR_D2D,     MT_DIR_H2H, MT_DIR_P2P};
static const uint8_t causes[] = {MT_MOVED_UNKNOWN,     MT_MOVED_USER,     MT_MOVED_FAULT,
                                 MT_MOVED_SPECULATIVE, MT_MOVED_EVICTION, MT_MOVED_ACCESS_COUNTERS};

typedef struct {
    mt_profile *profile;
    mt_tables tables;
    sqlite3_stmt *string;
    sqlite3_stmt *callchain;
    mt_map names;            /* string id -> name */
    mt_map functions;        /* the same, without parameters */
    bool has_paging;         /* allocations and both kinds of fault were collected */
    uint64_t unplaced_bytes; /* of migrations that are left out for lack of those */
    uint64_t whole_graphs;
} reader;

/* Every table's reader starts with these columns, though some name a thread or have no end. */
enum {
    START,
    END,
    GLOBAL_ID,
    /* Those of GPU work go on with these. */
    DEVICE,
    STREAM,
    CORRELATION,
    GRAPH_NODE,
    OWN,
};
#define WORK_COLUMNS "start end globalPid deviceId streamId correlationId graphNodeId?"

static mt_profiled *process_of(reader *in, sqlite3_stmt *row)
{
    uint64_t key = mt_column_number(row, GLOBAL_ID) >> MT_NSYS_ID_BITS;
    mt_profiled *process = mt_profile_process(in->profile, key);
    process->pid = key & MT_NSYS_ID_MASK;
    return process;
}

/* Valid until the next call. */
static const char *string_at(reader *in, sqlite3_stmt *row, int column)
{
    if (!in->string || mt_column_is_null(row, column))
        return "";
    sqlite3_reset(in->string);
    sqlite3_bind_int64(in->string, 1, sqlite3_column_int64(row, column));
    return mt_tables_step(&in->tables, in->string) ? mt_column_text(in->string, 0) : "";
}

static uint32_t name_at(reader *in, sqlite3_stmt *row, int column)
{
    if (mt_column_is_null(row, column))
        return 0;
    uint32_t *name = mt_map_obtain(&in->names, mt_column_number(row, column), sizeof *name);
    if (!*name)
        *name = mt_profile_name(in->profile, string_at(in, row, column));
    return *name;
}

/* "f" of "f(int, void (*)(int)) const", as memtrace names functions. */
static uint32_t function_at(reader *in, sqlite3_stmt *row, int column)
{
    uint32_t *name = mt_map_obtain(&in->functions, mt_column_number(row, column), sizeof *name);
    if (*name)
        return *name;
    char *text = mt_format("%.*s", MT_MAX_NAME_BYTES, string_at(in, row, column));
    char *at = strrchr(text, ')');
    for (int depth = 0; at && at > text; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0) {
            *at = '\0';
            break;
        }
    }
    *name = mt_profile_name(in->profile, text);
    free(text);
    return *name;
}

static mt_span span_of(sqlite3_stmt *row, mt_span_kind kind, uint32_t name)
{
    return (mt_span){.start_ns = sqlite3_column_int64(row, START),
                     .end_ns = sqlite3_column_int64(row, END),
                     .thread = mt_column_number(row, GLOBAL_ID) & MT_NSYS_ID_MASK,
                     .kind = kind,
                     .name = name};
}

static void add_event(reader *in, sqlite3_stmt *row, mt_event event)
{
    event.start_ns = mt_column_number(row, START);
    event.duration_ns = mt_column_number(row, END) - event.start_ns;
    mt_profile_add_event(in->profile, process_of(in, row), event);
}

static uint32_t backtrace_at(reader *in, sqlite3_stmt *call, int column)
{
    if (!in->callchain || mt_column_is_null(call, column))
        return 0;
    mt_backtrace_frame frames[MAX_FRAMES];
    size_t count = 0;
    sqlite3_stmt *row = in->callchain;
    sqlite3_bind_int64(row, 1, sqlite3_column_int64(call, column));
    while (mt_tables_step(&in->tables, row)) {
        if (count < MAX_FRAMES)
            frames[count++] = (mt_backtrace_frame){
                .module = name_at(in, row, 0),
                .function = mt_column_number(row, 3) ? 0 : function_at(in, row, 1),
                .address = mt_column_number(row, 2)};
    }
    return mt_profile_backtrace(in->profile, frames, count);
}

static void take_call(reader *in, sqlite3_stmt *row)
{
    mt_span call = span_of(row, MT_SPAN_CALL, name_at(in, row, 3));
    call.correlation = (uint32_t)mt_column_number(row, 4);
    call.result = (uint32_t)mt_column_number(row, 5);
    call.backtrace = backtrace_at(in, row, 6);
    mt_profile_add_span(in->profile, process_of(in, row), call);
}

static void add_op(reader *in, sqlite3_stmt *row, mt_op op)
{
    op.device = mt_column_number(row, DEVICE);
    op.stream = (uint32_t)mt_column_number(row, STREAM);
    op.correlation = (uint32_t)mt_column_number(row, CORRELATION);
    op.flags |= mt_column_number(row, GRAPH_NODE) ? MT_OP_GRAPH : 0;
    add_event(in, row, (mt_event){MT_EVENT_OP, .op = op});
}

static uint8_t memory_kind_at(sqlite3_stmt *row, int column)
{
    return mt_column_is_null(row, column) ? MT_KIND_UNKNOWN
                                          : LOOK_UP(memory_kinds, mt_column_number(row, column));
}

static void take_migration(reader *in, sqlite3_stmt *row, uint64_t operation)
{
    mt_paging paging = {.bytes = mt_column_number(row, OWN),
                        .kind = MT_PAGING_H2D + operation - FIRST_MIGRATION,
                        .cause = LOOK_UP(causes, mt_column_number(row, OWN + 4)),
                        .address = mt_column_number(row, OWN + 5),
                        .device = mt_column_number(row, DEVICE)};
    if (in->has_paging)
        add_event(in, row, (mt_event){MT_EVENT_PAGING, .paging = paging});
    else
        in->unplaced_bytes += paging.bytes;
}

static void take_copy(reader *in, sqlite3_stmt *row)
{
    uint64_t operation = mt_column_number(row, OWN + 1);
    uint64_t copies = mt_column_number(row, OWN + 6);
    if (operation >= FIRST_MIGRATION && operation <= LAST_MIGRATION)
        take_migration(in, row, operation);
    else
        add_op(in, row,
               (mt_op){.kind = MT_OP_COPY,
                       .bytes = mt_column_number(row, OWN),
                       .direction = LOOK_UP(directions, operation),
                       .src_kind = memory_kind_at(row, OWN + 2),
                       .dst_kind = memory_kind_at(row, OWN + 3),
                       .copies = copies > 1 ? copies : 0});
}

static void take_memset(reader *in, sqlite3_stmt *row)
{
    add_op(in, row,
           (mt_op){.kind = MT_OP_MEMSET,
                   .bytes = mt_column_number(row, OWN),
                   .dst_kind = memory_kind_at(row, OWN + 1)});
}

static void take_kernel(reader *in, sqlite3_stmt *row)
{
    uint32_t mangled = name_at(in, row, OWN);
    add_op(in, row,
           (mt_op){.kind = MT_OP_KERNEL, .name = mangled ? mangled : name_at(in, row, OWN + 1)});
}

static void take_graph(reader *in, sqlite3_stmt *row)
{
    in->whole_graphs++;
    add_op(in, row,
           (mt_op){.kind = MT_OP_KERNEL,
                   .name = mt_profile_name(in->profile, "(a whole graph)"),
                   .flags = MT_OP_GRAPH});
}

static void take_order(reader *in, sqlite3_stmt *row)
{
    uint32_t stream = (uint32_t)mt_column_number(row, STREAM);
    mt_profile_add_detail(in->profile, process_of(in, row),
                          (uint32_t)mt_column_number(row, CORRELATION),
                          (mt_detail){.kind = MT_DETAIL_ORDER,
                                      .device = (uint32_t)mt_column_number(row, DEVICE),
                                      .stream = stream == NO_ID ? 0 : stream,
                                      .event = (uint32_t)mt_column_number(row, 6) + 1});
}

static void take_allocation(reader *in, sqlite3_stmt *row)
{
    uint32_t stream = (uint32_t)mt_column_number(row, STREAM);
    mt_profiled *process = process_of(in, row);
    process->lacks &= ~(MT_NEEDS(ALLOCATIONS) | (in->has_paging ? MT_NEEDS(PAGING) : 0));
    mt_profile_add_detail(in->profile, process, (uint32_t)mt_column_number(row, CORRELATION),
                          (mt_detail){.kind = MT_DETAIL_MEMORY,
                                      .device = (uint32_t)mt_column_number(row, DEVICE),
                                      .stream = stream == NO_ID ? 0 : stream,
                                      .address = mt_column_number(row, 6),
                                      .bytes = mt_column_number(row, 7),
                                      .dst_kind = memory_kind_at(row, 8)});
}

static void take_cpu_fault(reader *in, sqlite3_stmt *row)
{
    mt_backtrace_frame frame = {.module = name_at(in, row, 4),
                                .function = mt_column_number(row, 7) ? 0 : function_at(in, row, 5),
                                .address = mt_column_number(row, 6),
                                .file = name_at(in, row, 8),
                                .line = (uint32_t)mt_column_number(row, 9)};
    mt_paging fault = {.kind = MT_PAGING_CPU_FAULT,
                       .address = mt_column_number(row, 3),
                       .count = 1,
                       .stack = mt_profile_backtrace(in->profile, &frame, 1)};
    if (in->has_paging)
        add_event(in, row, (mt_event){MT_EVENT_PAGING, .paging = fault});
}

static void take_gpu_fault(reader *in, sqlite3_stmt *row)
{
    mt_paging fault = {.kind = MT_PAGING_GPU_FAULT,
                       .device = mt_column_number(row, DEVICE),
                       .address = mt_column_number(row, 4),
                       .count = mt_column_number(row, 5)};
    if (in->has_paging)
        add_event(in, row, (mt_event){MT_EVENT_PAGING, .paging = fault});
}

static void take_range(reader *in, sqlite3_stmt *row)
{
    const char *text = mt_column_is_null(row, 3) ? string_at(in, row, 4) : mt_column_text(row, 3);
    mt_profile_add_span(in->profile, process_of(in, row),
                        span_of(row, MT_SPAN_RANGE, mt_profile_range_name(in->profile, text)));
}

static void take_overhead(reader *in, sqlite3_stmt *row)
{
    mt_phase phase = {.thread = mt_column_number(row, GLOBAL_ID) & MT_NSYS_ID_MASK,
                      .kind = mt_phase_of_overhead(string_at(in, row, 3))};
    if (phase.kind < MT_PHASE_COUNT && phase.thread)
        add_event(in, row, (mt_event){MT_EVENT_PHASE, .phase = phase});
}

/* An export has only the tables that it has rows for. Event type 59 is a pushed range. */
static const struct {
    const char *table, *columns, *rest;
    void (*take)(reader *in, sqlite3_stmt *row);
} readers[] = {
    {"CUPTI_ACTIVITY_KIND_RUNTIME",
     "start end globalTid nameId correlationId returnValue callchainId?", "", take_call},
    {"CUPTI_ACTIVITY_KIND_MEMCPY",
     WORK_COLUMNS " bytes copyKind srcKind dstKind migrationCause? virtualAddress? copyCount?", "",
     take_copy},
    {"CUPTI_ACTIVITY_KIND_MEMSET", WORK_COLUMNS " bytes memKind?", "", take_memset},
    {"CUPTI_ACTIVITY_KIND_KERNEL", WORK_COLUMNS " mangledName? demangledName", "", take_kernel},
    {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", WORK_COLUMNS, "", take_graph},
    {"CUPTI_ACTIVITY_KIND_SYNCHRONIZATION",
     "start end globalPid deviceId streamId correlationId eventId", "", take_order},
    {"CUPTI_ACTIVITY_KIND_CUDA_EVENT",
     "start? end? globalPid deviceId streamId correlationId eventId", "", take_order},
    {"CUDA_GPU_MEMORY_USAGE_EVENTS",
     "start end? globalPid deviceId streamId? correlationId address bytes memKind", "",
     take_allocation},
    {"CUDA_UM_CPU_PAGE_FAULT_EVENTS",
     "start start globalPid address module CpuInstruction originalFaultPc? unresolvedFaultPc? "
     "sourceFile? sourceLine?",
     "", take_cpu_fault},
    {"CUDA_UM_GPU_PAGE_FAULT_EVENTS", "start end globalPid deviceId address numberOfPageFaults", "",
     take_gpu_fault},
    {"NVTX_EVENTS", "start end globalTid text textId?", "WHERE eventType = 59 AND end IS NOT NULL",
     take_range},
    {"PROFILER_OVERHEAD", "start end globalTid nameId", "", take_overhead},
    {"CUPTI_ACTIVITY_KIND_OVERHEAD", "start end globalTid? nameId?", "", take_overhead},
};

static bool collected(const reader *in, const char *table, const char *setting)
{
    return mt_tables_have(&in->tables, table) || mt_nsys_setting_is_on(&in->tables, setting);
}

static void tell_limits(reader *in)
{
    mt_profile *profile = in->profile;
    char *uncounted = mt_format(
        "Unified memory migrated %s, whose cost the figures leave out. To have it counted, give "
        "nsys profile --cuda-memory-usage=true --cuda-um-cpu-page-faults=true "
        "--cuda-um-gpu-page-faults=true.",
        mt_bytes_text(in->unplaced_bytes).text);
    if (in->whole_graphs)
        *MT_PUSH(&profile->notes) =
            mt_format("%s records graphs whole, so any copies in them are not counted. To "
                      "see those, give nsys profile --cuda-graph-trace=node",
                      profile->path);
    bool has_ops = false;
    bool has_calls = false;
    for (size_t i = 0; i < profile->processes.count; i++) {
        mt_profiled *process = profile->processes.items[i];
        has_ops |= process->has_ops;
        has_calls |= process->uses_cuda;
        if (in->unplaced_bytes)
            mt_profiled_fact(process, MT_PROCESS, MT_FACT_UNCOUNTED, uncounted);
        if (!in->callchain)
            mt_profiled_fact(process, MT_PROCESS, MT_FACT_NO_STACKS,
                             "for the calling functions, give nsys profile --cudabacktrace=all:0");
    }
    free(uncounted);
    if (!has_ops)
        mt_profile_fail(profile, "%s",
                        has_calls ? "it has CUDA calls, but no copy or kernel on the GPU; the "
                                    "Diagnostics Summary in Nsight Systems may say why"
                                  : "it has no CUDA activity; profile with --trace=cuda");
}

static void read_tables(reader *in)
{
    const mt_tables *tables = &in->tables;
    in->string = mt_tables_select(tables, "StringIds", "value", "WHERE id = ?");
    in->callchain =
        mt_tables_select(tables, "CUDA_CALLCHAINS", "module symbol originalIP unresolved?",
                         "WHERE id = ? ORDER BY stackDepth");
    in->has_paging =
        mt_tables_have(tables, "CUDA_GPU_MEMORY_USAGE_EVENTS") &&
        collected(in, "CUDA_UM_CPU_PAGE_FAULT_EVENTS", "COLLECT_UVM_CPU_PAGE_FAULTS") &&
        collected(in, "CUDA_UM_GPU_PAGE_FAULT_EVENTS", "COLLECT_UVM_GPU_PAGE_FAULTS");
    for (size_t i = 0; i < MT_COUNT_OF(readers); i++) {
        sqlite3_stmt *row =
            mt_tables_select(tables, readers[i].table, readers[i].columns, readers[i].rest);
        while (mt_tables_next(tables, row))
            readers[i].take(in, row);
    }
    mt_nsys_read_facts(tables);
    tell_limits(in);
    sqlite3_finalize(in->string);
    sqlite3_finalize(in->callchain);
}

void mt_nsys_read(mt_profile *profile)
{
    reader in = {.profile = profile};
    profile->has_results = true;
    if (mt_tables_open(&in.tables, profile) && mt_nsys_read_version(&in.tables))
        read_tables(&in);
    mt_tables_close(&in.tables);
    mt_map_clear(&in.names, free);
    mt_map_clear(&in.functions, free);
}
