#include "cupti/activity.h"

#include "interpose/record/recorder.h"
#include "interpose/stacks/stacks.h"

#include <string.h>

/* From CUDA 12.0 on, each new version of these records has only added to the end, so the layouts of
 * 12.0 read them all. */
typedef CUpti_ActivityMemcpy5 copy_record;
typedef CUpti_ActivityMemcpyPtoP4 peer_record;
typedef CUpti_ActivityMemset4 memset_record;
typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityOverhead overhead_record;
typedef CUpti_ActivityUnifiedMemoryCounter2 paging_record;

enum {
    /* CUDA 12.8 put the number of copies after the end of copy_record. */
    VERSION_WITH_COPY_COUNT = 26,
    /* CUpti_ActivityOverheadKind values that the headers of CUDA 12.0 lack. */
    OVERHEAD_MODULE_LOADING = 4 << 16,
    OVERHEAD_FUNCTION_LOADING = 5 << 16,
    OVERHEAD_COMMAND_BUFFER_FULL = 6 << 16,
};

#define LOOK_UP(table, index) ((index) < sizeof(table) / sizeof *(table) ? (table)[index] : 0)

static const uint8_t memory_kinds[] = {
    [CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE] = MT_KIND_PAGEABLE,
    [CUPTI_ACTIVITY_MEMORY_KIND_PINNED] = MT_KIND_PINNED,
    [CUPTI_ACTIVITY_MEMORY_KIND_DEVICE] = MT_KIND_DEVICE,
    [CUPTI_ACTIVITY_MEMORY_KIND_ARRAY] = MT_KIND_ARRAY,
    [CUPTI_ACTIVITY_MEMORY_KIND_MANAGED] = MT_KIND_MANAGED,
    [CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC] = MT_KIND_DEVICE,
    [CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC] = MT_KIND_MANAGED,
};

static const uint8_t directions[] = {
    [CUPTI_ACTIVITY_MEMCPY_KIND_HTOD] = MT_DIR_H2D, [CUPTI_ACTIVITY_MEMCPY_KIND_HTOA] = MT_DIR_H2D,
    [CUPTI_ACTIVITY_MEMCPY_KIND_DTOH] = MT_DIR_D2H, [CUPTI_ACTIVITY_MEMCPY_KIND_ATOH] = MT_DIR_D2H,
    [CUPTI_ACTIVITY_MEMCPY_KIND_ATOA] = MT_DIR_D2D, [CUPTI_ACTIVITY_MEMCPY_KIND_ATOD] = MT_DIR_D2D,
    [CUPTI_ACTIVITY_MEMCPY_KIND_DTOA] = MT_DIR_D2D, [CUPTI_ACTIVITY_MEMCPY_KIND_DTOD] = MT_DIR_D2D,
    [CUPTI_ACTIVITY_MEMCPY_KIND_HTOH] = MT_DIR_H2H, [CUPTI_ACTIVITY_MEMCPY_KIND_PTOP] = MT_DIR_P2P,
};

static const uint8_t migration_causes[] = {
    [CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER] = MT_MOVED_USER,
    [CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE] = MT_MOVED_FAULT,
    [CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_PREFETCH] = MT_MOVED_SPECULATIVE,
    [CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_EVICTION] = MT_MOVED_EVICTION,
    [CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_ACCESS_COUNTERS] = MT_MOVED_ACCESS_COUNTERS,
};

static void time_op(const mt_clock_map *clock_map, uint64_t start, uint64_t end, mt_op *op)
{
    if (!mt_clock_map_convert(clock_map, start, end, &op->start_ns, &op->duration_ns)) {
        op->start_ns = clock_map->now_ns;
        op->flags |= MT_OP_UNTIMED;
    }
}

/* The records of all kinds of work share these members' names, but not their places. */
#define READ_OP(record, op_kind)                                                                   \
    *op = (mt_op){.correlation = (record)->correlationId,                                          \
                  .stream = (record)->streamId,                                                    \
                  .kind = op_kind,                                                                 \
                  .device = (record)->deviceId,                                                    \
                  .flags = (record)->graphNodeId ? MT_OP_GRAPH : 0};                               \
    time_op(clock_map, (record)->start, (record)->end, op)

#define READ_COPY(record)                                                                          \
    READ_OP(record, MT_OP_COPY);                                                                   \
    op->bytes = (record)->bytes;                                                                   \
    op->direction = LOOK_UP(directions, (record)->copyKind);                                       \
    op->src_kind = LOOK_UP(memory_kinds, (record)->srcKind);                                       \
    op->dst_kind = LOOK_UP(memory_kinds, (record)->dstKind)

static void read_copy(const copy_record *record, const mt_clock_map *clock_map, mt_op *op)
{
    READ_COPY(record);
    uint64_t count = 0;
    if (mt_cupti.version >= VERSION_WITH_COPY_COUNT)
        memcpy(&count, (const char *)record + sizeof *record, sizeof count);
    op->copies = count > 1 ? count : 0;
}

static void read_peer_copy(const peer_record *record, const mt_clock_map *clock_map, mt_op *op)
{
    READ_COPY(record);
}

static void read_memset(const memset_record *record, const mt_clock_map *clock_map, mt_op *op)
{
    READ_OP(record, MT_OP_MEMSET);
    op->bytes = record->bytes;
    op->dst_kind = LOOK_UP(memory_kinds, record->memoryKind);
}

static void read_kernel(const kernel_record *record, const mt_clock_map *clock_map, mt_op *op)
{
    READ_OP(record, MT_OP_KERNEL);
    op->name = mt_record_string(record->name);
}

/* CUPTI calls all of these overhead, though some are costs that the program has without it. */
static bool read_overhead(const overhead_record *record, const mt_clock_map *clock_map,
                          mt_phase *phase)
{
    *phase = (mt_phase){.thread = record->objectId.pt.threadId, .kind = MT_PHASE_PROFILER};
    switch ((int)record->overheadKind) {
    case CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER:
    case OVERHEAD_MODULE_LOADING:
    case OVERHEAD_FUNCTION_LOADING:
        phase->kind = MT_PHASE_MODULE_LOAD;
        break;
    case OVERHEAD_COMMAND_BUFFER_FULL:
        phase->kind = MT_PHASE_QUEUE_FULL;
        break;
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH:
        /* Flushes run on memtrace's thread and CUPTI's, or inside a phase of memtrace's. */
        return false;
    default:
        break;
    }
    return record->objectKind == CUPTI_ACTIVITY_OBJECT_THREAD &&
           mt_clock_map_convert(clock_map, record->start, record->end, &phase->start_ns,
                                &phase->duration_ns);
}

static void read_migration(const paging_record *record, mt_paging_kind kind, mt_paging *paging)
{
    paging->kind = kind;
    paging->bytes = record->value;
    paging->cause = LOOK_UP(migration_causes, record->flags);
    paging->device = kind == MT_PAGING_D2H ? record->srcId : record->dstId;
}

static bool read_paging(const paging_record *record, const mt_clock_map *clock_map,
                        mt_paging *paging)
{
    *paging = (mt_paging){.address = record->address};
    uint64_t end = record->end;
    switch (record->counterKind) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD:
        read_migration(record, MT_PAGING_H2D, paging);
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH:
        read_migration(record, MT_PAGING_D2H, paging);
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD:
        read_migration(record, MT_PAGING_D2D, paging);
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT:
        paging->kind = MT_PAGING_CPU_FAULT;
        paging->count = 1;
        paging->stack = mt_stack_of_instruction(record->value);
        end = record->start;
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT:
        paging->kind = MT_PAGING_GPU_FAULT;
        paging->count = record->value;
        paging->device = record->srcId;
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THRASHING:
        paging->kind = MT_PAGING_THRASHING;
        paging->bytes = record->value;
        end = record->start;
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THROTTLING:
        paging->kind = MT_PAGING_THROTTLING;
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_REMOTE_MAP:
        paging->kind = MT_PAGING_REMOTE_MAP;
        paging->bytes = record->value;
        end = record->start;
        break;
    default:
        return false;
    }
    if (mt_clock_map_convert(clock_map, record->start, end > record->start ? end : record->start,
                             &paging->start_ns, &paging->duration_ns))
        return true;
    /* Without a time it cannot be tied to an allocation, since addresses are reused. */
    mt_writer *writer = mt_recorder_writer();
    if (writer)
        mt_writer_count_lost(writer, 1);
    return false;
}

bool mt_activity_translate(const CUpti_Activity *record, const mt_clock_map *clock_map,
                           mt_event *event)
{
    const void *any = record;
    event->type = MT_EVENT_OP;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        read_copy(any, clock_map, &event->op);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        read_peer_copy(any, clock_map, &event->op);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        read_memset(any, clock_map, &event->op);
        return true;
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        read_kernel(any, clock_map, &event->op);
        return true;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        event->type = MT_EVENT_PHASE;
        return read_overhead(any, clock_map, &event->phase);
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        event->type = MT_EVENT_PAGING;
        return read_paging(any, clock_map, &event->paging);
    default:
        return false;
    }
}
