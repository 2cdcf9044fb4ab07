/* Activity records, laid out by NVIDIA's headers. */
#include "tests/standin/cupti/internal.h"

#include <unistd.h>

#if STANDIN_ABI >= 13 && CUDA_VERSION >= 13000
typedef CUpti_ActivityKernel10 kernel_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
#endif

#define COUNTER(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##name

/* What stands in the fields that the headers say to ignore. */
#define GARBAGE UINT64_C(0xdeadbeefdeadbeef)

#define TIMES(a)                                                                                   \
    .kind = (a)->kind, .start = standin_cupti_time_ns((a)->start_ns),                              \
    .end = standin_cupti_time_ns((a)->end_ns)

#define ON_GPU(a)                                                                                  \
    TIMES(a), .deviceId = (a)->device, .contextId = (a)->device + 1, .streamId = (a)->stream,      \
              .correlationId = (a)->correlation, .graphId = (a)->graph,                            \
              .graphNodeId = (uint64_t)(a)->graph << 32

#define COPY(a)                                                                                    \
    ON_GPU(a), .copyKind = (a)->detail, .srcKind = (a)->src_kind, .dstKind = (a)->dst_kind,        \
               .bytes = (a)->value

size_t standin_record_bytes(CUpti_ActivityKind kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return sizeof(CUpti_ActivityMemcpy6);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return sizeof(CUpti_ActivityMemcpyPtoP4);
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return sizeof(CUpti_ActivityMemset4);
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return sizeof(kernel_record);
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        return sizeof(CUpti_ActivityOverhead3);
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        return sizeof(CUpti_ActivityUnifiedMemoryCounter3);
    default:
        standin_abort("the client overwrote an activity buffer that CUPTI still held");
    }
}

static void write_counter(const standin_activity *a, CUpti_ActivityUnifiedMemoryCounter3 *record)
{
    *record = (CUpti_ActivityUnifiedMemoryCounter3){TIMES(a),
                                                    .counterKind = a->detail,
                                                    .value = a->value,
                                                    .address = a->address,
                                                    .streamId = (uint32_t)GARBAGE,
                                                    .processId = (uint32_t)getpid(),
                                                    .flags = a->flags};
    if (a->detail == COUNTER(CPU_PAGE_FAULT_COUNT) || a->detail == COUNTER(THRASHING) ||
        a->detail == COUNTER(REMOTE_MAP))
        record->end = GARBAGE;
    if (a->detail == COUNTER(CPU_PAGE_FAULT_COUNT))
        record->srcId = (uint32_t)GARBAGE;
    if (a->detail == COUNTER(CPU_PAGE_FAULT_COUNT) || a->detail == COUNTER(GPU_PAGE_FAULT) ||
        a->detail == COUNTER(THRASHING) || a->detail == COUNTER(THROTTLING))
        record->dstId = (uint32_t)GARBAGE;
    if (a->detail == COUNTER(THRASHING))
        record->srcId = record->processors[0] = 1; /* a mask of devices */
}

void standin_record_write(const standin_activity *a, void *record)
{
    switch (a->kind) {
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        *(CUpti_ActivityMemcpy6 *)record = (CUpti_ActivityMemcpy6){COPY(a), .copyCount = a->copies};
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        *(CUpti_ActivityMemcpyPtoP4 *)record = (CUpti_ActivityMemcpyPtoP4){
            COPY(a), .srcDeviceId = !a->peer_device, .dstDeviceId = a->peer_device};
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        *(CUpti_ActivityMemset4 *)record =
            (CUpti_ActivityMemset4){ON_GPU(a), .bytes = a->value, .memoryKind = a->dst_kind};
        break;
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        *(kernel_record *)record = (kernel_record){ON_GPU(a), .name = a->name};
        break;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        *(CUpti_ActivityOverhead3 *)record = (CUpti_ActivityOverhead3){
            TIMES(a), .overheadKind = a->detail, .objectKind = CUPTI_ACTIVITY_OBJECT_THREAD,
            .objectId.pt = {(uint32_t)getpid(), (uint32_t)a->value},
            .correlationId = a->correlation};
        break;
    default:
        write_counter(a, record);
    }
}

#define CUT_SHORT(type)                                                                            \
    if (((type *)record)->end > now_ns)                                                            \
    ((type *)record)->start = ((type *)record)->end = 0

void standin_record_cut_short(CUpti_Activity *record, uint64_t now_ns)
{
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        CUT_SHORT(CUpti_ActivityMemcpy6);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        CUT_SHORT(CUpti_ActivityMemcpyPtoP4);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        CUT_SHORT(CUpti_ActivityMemset4);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        CUT_SHORT(kernel_record);
    }
}
