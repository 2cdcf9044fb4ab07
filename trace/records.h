/* What a trace can say. Events happen at a time; definitions give meaning to the ids in events.
 *
 * The numbers here are stored in files. Add fields, types and enum values at the end only. Every
 * event field is a uint64_t, so that one codec serves all types; fields that change from record to
 * record come first, which keeps the mask of changed fields short. An id of 0 means "none". */
#ifndef MEMTRACE_TRACE_RECORDS_H
#define MEMTRACE_TRACE_RECORDS_H

#include <stddef.h>
#include <stdint.h>

typedef enum {
    MT_KIND_UNKNOWN,
    MT_KIND_PAGEABLE,
    MT_KIND_PINNED,
    MT_KIND_DEVICE,
    MT_KIND_MANAGED,
    MT_KIND_ARRAY,
    MT_KIND_COUNT
} mt_kind;

typedef enum {
    MT_DIR_UNKNOWN,
    MT_DIR_H2D,
    MT_DIR_D2H,
    MT_DIR_D2D,
    MT_DIR_H2H,
    MT_DIR_P2P,
    MT_DIR_COUNT
} mt_direction;

/* What a CUDA call does, and which fields of mt_call it fills beyond the common ones. */
typedef enum {
    MT_CALL_OTHER,
    MT_CALL_COPY,         /* dst, src, bytes, direction, both kinds, stream; see MT_FLAG_BATCH */
    MT_CALL_MEMSET,       /* dst, bytes, dst_kind, stream */
    MT_CALL_ALLOC,        /* dst (address or handle), bytes, dst_kind, argument (CUDA's flags) */
    MT_CALL_FREE,         /* dst */
    MT_CALL_MAP,          /* dst, bytes, handle: maps a physical allocation to an address */
    MT_CALL_UNMAP,        /* dst, bytes */
    MT_CALL_POOL_TRIM,    /* handle, bytes (kept) */
    MT_CALL_PREFETCH,     /* dst, bytes, direction (h2d or d2h), stream */
    MT_CALL_ADVISE,       /* dst, bytes, argument (the advice) */
    MT_CALL_LAUNCH,       /* stream; an MT_EVENT_PART for each argument in mapped pinned memory */
    MT_CALL_GRAPH_LAUNCH, /* stream, handle */
    /* In the next six, `src` is the context if the call names one. It then stands for `stream`,
     * except that a new stream has both. */
    MT_CALL_SYNC_DEVICE,   /* nothing more */
    MT_CALL_SYNC_STREAM,   /* stream */
    MT_CALL_SYNC_EVENT,    /* handle */
    MT_CALL_EVENT_RECORD,  /* handle, stream */
    MT_CALL_STREAM_WAIT,   /* handle (the event), stream */
    MT_CALL_STREAM_CREATE, /* stream, argument (CUDA's flags: bit 0 is non-blocking) */
    MT_CALL_MODULE_LOAD,
    MT_CALL_CONTEXT_INIT,
    MT_CALL_RESET, /* destroys the context, and with it the device's allocations */
    MT_CALL_CLASS_COUNT
} mt_call_class;

typedef enum {
    MT_FLAG_ASYNC = 1 << 0,    /* the Async form of the call; for an allocation, from a pool */
    MT_FLAG_TIMED = 1 << 1,    /* GPU timing was on, so its operations should be in the trace */
    MT_FLAG_CAPTURED = 1 << 2, /* captured into a graph, or added to one: nothing ran */
    MT_FLAG_SYMBOL = 1 << 3,   /* copies to or from a symbol, or declares a __managed__ variable */
    MT_FLAG_BATCH = 1 << 4,    /* `argument` items, each an MT_EVENT_PART; `bytes` is their sum */
    MT_FLAG_REGISTER = 1 << 5, /* pins or unpins memory that the program already had */
    MT_FLAG_PHYSICAL = 1 << 6, /* `dst` is a handle of the virtual memory API, not an address */
    MT_FLAG_POLL = 1 << 7,     /* a run of queries of one stream or event, up to the ready one */
    MT_FLAG_FILE_BACKED = 1 << 8, /* the host pages that faulted belong to a file */
    MT_FLAG_DRIVER = 1 << 9,      /* a driver API call: `result` is a CUresult */
    MT_FLAG_CARRIED = 1 << 10,    /* kept from removed detail for its effect; a total counts it */
    /* The stream waits for something that no record shows: a host function, or a value in memory.
     */
    MT_FLAG_HOLDS_STREAM = 1 << 11,
} mt_call_flag;

/* Values of mt_call.stream that are not handles. They equal CUDA's own constants. */
enum {
    MT_STREAM_LEGACY = 1,
    MT_STREAM_PER_THREAD = 2,
};

/* cudaErrorMemoryAllocation and CUDA_ERROR_OUT_OF_MEMORY are both 2. */
enum {
    MT_RESULT_OUT_OF_MEMORY = 2
};

/* The outermost CUDA call on a thread. */
#define MT_CALL_FIELDS(X)                                                                          \
    X(correlation) /* CUPTI's 32-bit id; 0 without CUPTI */                                        \
    X(dst)                                                                                         \
    X(src)                                                                                         \
    X(bytes)                                                                                       \
    X(stream)                                                                                      \
    X(handle)                                                                                      \
    X(idle_ns) /* how long the thread was off the CPU just before; 0 after short pauses */         \
    X(faults)  /* page faults of the thread during a large pageable copy */                        \
    X(stack)                                                                                       \
    X(api) /* string: the function's name, less _ptds, _ptsz and _v2 */                            \
    X(call_class)                                                                                  \
    X(flags)                                                                                       \
    X(result)                                                                                      \
    X(thread) /* the kernel's thread id */                                                         \
    X(device)                                                                                      \
    X(direction)                                                                                   \
    X(src_kind)                                                                                    \
    X(dst_kind)                                                                                    \
    X(row_bytes)   /* of a 2D or 3D copy whose rows are not contiguous; else 0 */                  \
    X(pitch_bytes) /* on the host side of such a copy */                                           \
    X(argument)                                                                                    \
    X(numa_node)     /* of a pinned allocation, plus 1; 0 if not known */                          \
    X(range)         /* string: the innermost NVTX range open on the thread */                     \
    X(faults_before) /* of the thread since its last large pageable copy, plus 1; else 0 */

/* More about the call with the same start_ns and thread: an item of a batch, a kernel argument that
 * points into mapped pinned memory (src; bytes to the end of its allocation; dst is the index of
 * the parameter plus 1, or 0 inside a structure), or, with a hash, the content of a copy. */
#define MT_PART_FIELDS(X)                                                                          \
    X(thread) X(dst) X(src) X(bytes) X(hash) X(direction) X(src_kind) X(dst_kind)

typedef enum {
    MT_PHASE_PROFILER, /* memtrace's or CUPTI's own work */
    MT_PHASE_MODULE_LOAD,
    MT_PHASE_CONTEXT_INIT,
    MT_PHASE_QUEUE_FULL, /* the driver waited for room in its command buffer */
    MT_PHASE_COUNT
} mt_phase_kind;

/* A stretch of a thread's time, inside a call or between calls. Phases may overlap. */
#define MT_PHASE_FIELDS(X) X(thread) X(kind)

typedef enum {
    MT_OP_COPY,
    MT_OP_MEMSET,
    MT_OP_KERNEL,
    MT_OP_COUNT
} mt_op_kind;

typedef enum {
    MT_OP_GRAPH = 1 << 0,   /* a node of a graph */
    MT_OP_UNTIMED = 1 << 1, /* CUPTI gave no times: start_ns is when the record arrived */
} mt_op_flag;

/* Work on the GPU, joined to its call by correlation id. */
#define MT_OP_FIELDS(X)                                                                            \
    X(correlation)                                                                                 \
    X(bytes)                                                                                       \
    X(name)   /* string: a kernel's mangled name */                                                \
    X(stream) /* CUPTI's stream id, which other tools show too */                                  \
    X(kind)                                                                                        \
    X(direction)                                                                                   \
    X(src_kind)                                                                                    \
    X(dst_kind)                                                                                    \
    X(device)                                                                                      \
    X(flags)                                                                                       \
    X(copies) /* how many items of a batch share the operation; 0 counts as 1 */

typedef enum {
    MT_PAGING_CPU_FAULT, /* stack: one frame, the faulting instruction itself */
    MT_PAGING_GPU_FAULT, /* count: fault groups */
    MT_PAGING_H2D,       /* bytes, cause; so too the next two */
    MT_PAGING_D2H,
    MT_PAGING_D2D,
    MT_PAGING_THRASHING,
    MT_PAGING_THROTTLING,
    MT_PAGING_REMOTE_MAP,
    MT_PAGING_COUNT
} mt_paging_kind;

typedef enum {
    MT_MOVED_UNKNOWN,
    MT_MOVED_USER,        /* the program's prefetch */
    MT_MOVED_FAULT,       /* to serve a fault */
    MT_MOVED_SPECULATIVE, /* the driver's own prefetch around a fault */
    MT_MOVED_EVICTION,
    MT_MOVED_ACCESS_COUNTERS,
    MT_MOVED_COUNT
} mt_migration_cause;

/* A unified-memory event. */
#define MT_PAGING_FIELDS(X) X(address) X(bytes) X(count) X(kind) X(cause) X(stack) X(device)

typedef enum {
    MT_SEES_WRAPPERS = 1 << 0,  /* calls into a shared libcudart */
    MT_SEES_CALLBACKS = 1 << 1, /* every runtime and driver call */
    MT_SEES_GPU = 1 << 2,       /* GPU times of copies, memsets and kernels */
    MT_SEES_PAGING = 1 << 3,    /* unified-memory events */
    MT_SEES_CONTENT = 1 << 4,   /* hashes of host buffers */
} mt_sees;

typedef enum {
    MT_COVERAGE_NORMAL,   /* the start, or a capability switched on when first needed */
    MT_COVERAGE_SAMPLING, /* light mode opens or closes a window */
    MT_COVERAGE_USER,     /* a delay, a duration, cudaProfilerStart or Stop, or a setting */
    MT_COVERAGE_FAILURE,  /* something is missing or broke; `reason` says what, with the remedy */
    MT_COVERAGE_YIELDED,  /* another CUPTI client took over */
    MT_COVERAGE_REMOVED,  /* the size limit removed the detail from here to the next coverage */
} mt_coverage_cause;

/* What is collected from this time on. `wanted` is what the change takes away or fails to give,
 * and `reason` (a string) says why. */
#define MT_COVERAGE_FIELDS(X) X(sees) X(cause) X(wanted) X(reason)

/* Live managed bytes passed what the host can hold. A limit of 0 is none, or not known. */
#define MT_OVERCOMMIT_FIELDS(X)                                                                    \
    X(stack) X(bytes) X(live_bytes) X(ram_bytes) X(cgroup_bytes) X(swap_bytes) X(device_bytes)

/* The sum of a site's successful calls whose records the size limit removed. */
#define MT_TOTAL_FIELDS(X)                                                                         \
    X(stack)                                                                                       \
    X(api) X(call_class) X(direction) X(src_kind) X(dst_kind) X(device) X(count) X(bytes) X(call_ns)

/* Where Python's main thread was at one moment between two of its CUDA calls. */
#define MT_SAMPLE_FIELDS(X)                                                                        \
    X(period_ns) /* since the tracer last looked: the time that the sample stands for */           \
    X(stack)     /* Python frames only; 0 if the trace had no more room for new ones */            \
    X(thread)

/* Events that start together are ordered by type, so a call precedes its parts and phases. */
#define MT_EVENT_TYPES(X)                                                                          \
    X(COVERAGE, coverage)                                                                          \
    X(CALL, call)                                                                                  \
    X(PART, part)                                                                                  \
    X(PHASE, phase)                                                                                \
    X(OP, op)                                                                                      \
    X(PAGING, paging)                                                                              \
    X(OVERCOMMIT, overcommit)                                                                      \
    X(TOTAL, total)                                                                                \
    X(SAMPLE, sample)

#define MT_DECLARE_FIELD(name) uint64_t name;
#define MT_DECLARE_STRUCT(TYPE, name)                                                              \
    typedef struct {                                                                               \
        uint64_t start_ns;                                                                         \
        uint64_t duration_ns;                                                                      \
        MT_##TYPE##_FIELDS(MT_DECLARE_FIELD)                                                       \
    } mt_##name;
MT_EVENT_TYPES(MT_DECLARE_STRUCT)

#define MT_DECLARE_TYPE(TYPE, name) MT_EVENT_##TYPE,
typedef enum {
    MT_EVENT_TYPES(MT_DECLARE_TYPE) MT_EVENT_TYPE_COUNT
} mt_event_type;

enum {
    MT_MAX_FIELDS = sizeof(mt_call) / sizeof(uint64_t)
};

#define MT_DECLARE_MEMBER(TYPE, name) mt_##name name;
typedef struct {
    mt_event_type type;
    union {
        struct {
            uint64_t start_ns;
            uint64_t duration_ns;
        };
        uint64_t fields[MT_MAX_FIELDS];
        MT_EVENT_TYPES(MT_DECLARE_MEMBER)
    };
} mt_event;

/* Readers copy any event but a call as if it were an operation: a fixed size is copied in line. */
#define MT_CHECK_SIZE(TYPE, name)                                                                  \
    _Static_assert(MT_EVENT_##TYPE == MT_EVENT_CALL || sizeof(mt_##name) <= sizeof(mt_op),         \
                   "only a call may be larger than an operation");
MT_EVENT_TYPES(MT_CHECK_SIZE)

/* The end of any event. */
#define MT_END_NS(event) ((event)->start_ns + (event)->duration_ns)

typedef struct {
    const char *name;
    size_t field_count;
    const char *const *field_names;
} mt_event_layout;

extern const mt_event_layout mt_event_layouts[MT_EVENT_TYPE_COUNT];

/* How much of an mt_event this type uses. */
static inline size_t mt_event_bytes(mt_event_type type)
{
    return offsetof(mt_event, fields) + mt_event_layouts[type].field_count * sizeof(uint64_t);
}

/* A definition is a list of numbers and a list of texts. Ids count up from 1 for each type. */
typedef enum {
    /* id; text */
    MT_DEFINE_STRING,
    /* id; path, build id in hex (may be empty) */
    MT_DEFINE_MODULE,
    /* id, N, then N native frames (module, return address less the module's load bias), then any
     * Python frames (file string, function string, line). Innermost first. */
    MT_DEFINE_STACK,
    /* device plus 1, or 0 for the process; key, value. The last value of a key holds. */
    MT_DEFINE_FACT,
    /* What `pack` resolved for one frame; report/symbols owns the fields. */
    MT_DEFINE_SOURCE,
    /* index from 0; a piece of the reference's JSON text. Index 0 starts it afresh. */
    MT_DEFINE_REFERENCE,
    MT_DEFINE_COUNT
} mt_definition_type;

enum {
    MT_MAX_NUMBERS = 512,
    MT_MAX_TEXTS = 8,
};

typedef struct {
    uint64_t type; /* mt_definition_type */
    size_t number_count;
    const uint64_t *numbers;
    size_t text_count;
    const char *texts[MT_MAX_TEXTS];
} mt_definition;

/* A first Python frame with this function, and no file, says that the calling thread had no Python
 * stack: the frames after it are where the main thread was at the time. */
#define MT_BORROWED_FRAMES "<main thread>"

/* After the name of a Python function whose line is not known, this begins the words for what it
 * was calling. The frame's line is then where the function begins. */
#define MT_UNKNOWN_LINE_MARK " (where it calls "

/* Facts of the process. Values are text; numbers are decimal. */
#define MT_FACT_PROGRAM "program"
#define MT_FACT_COMMAND "command"
#define MT_FACT_HOST "host"
#define MT_FACT_RANK "rank"
#define MT_FACT_WORLD_SIZE "world_size"
#define MT_FACT_MODE "mode" /* "full" or "light" */
#define MT_FACT_TRACER_VERSION "tracer_version"
#define MT_FACT_DRIVER_VERSION "driver_version" /* as cuDriverGetVersion gives it: 13000 */
#define MT_FACT_CUPTI_VERSION "cupti_version"
#define MT_FACT_CPU "cpu" /* the first "model name" of /proc/cpuinfo */
#define MT_FACT_RAM_BYTES "ram_bytes"
#define MT_FACT_NUMA_NODES "numa_nodes"
#define MT_FACT_PAGE_BYTES "page_bytes"
#define MT_FACT_MODULE_LOADING "module_loading" /* CUDA_MODULE_LOADING, if set */
#define MT_FACT_BOOST "boost"         /* the active remedies of libmemtrace-boost.so, with commas */
#define MT_FACT_NO_STACKS "no_stacks" /* why there are none */
#define MT_FACT_SAMPLES "samples"     /* Python lines were sampled: the usual interval, in ns */
#define MT_FACT_IMPORTED "imported"   /* the tool whose profile the trace was made from */
#define MT_FACT_LACKS "lacks"         /* what that did not have; see report/import/evidence.h */
#define MT_FACT_UNCOUNTED                                                                          \
    "uncounted" /* a sentence on a cost that it shows and the trace leaves out */
/* Facts of a device. */
#define MT_FACT_GPU "gpu" /* its name */
#define MT_FACT_UUID "uuid"
#define MT_FACT_MEMORY_BYTES "memory_bytes"
#define MT_FACT_SHARED_MEMORY "shared_memory" /* 1 if the GPU uses the CPU's memory directly */
#define MT_FACT_COPY_ENGINES "copy_engines"
#define MT_FACT_NUMA_NODE "numa_node"
#define MT_FACT_LINK "link" /* the most that the card offers: "32.0 GT/s x16" */

/* Names as reports print them; "unknown" for a value from a newer writer. */
const char *mt_kind_name(uint64_t kind);
const char *mt_direction_name(uint64_t direction);
const char *mt_call_class_name(uint64_t call_class);
const char *mt_migration_cause_name(uint64_t cause);

#endif
