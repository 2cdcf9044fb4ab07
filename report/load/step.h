/* A step is an event together with what belongs to it: a call with its GPU operations, parts and
 * phases, and each of those with its call. report/load/join.h makes steps and owns them. A step and
 * its relatives are valid until the next step is asked for. */
#ifndef MEMTRACE_REPORT_LOAD_STEP_H
#define MEMTRACE_REPORT_LOAD_STEP_H

#include "report/load/process.h"

/* Devices in a step are below this, and its enum fields are within their enums. */
enum {
    MT_MAX_DEVICES = 256
};

typedef struct mt_step mt_step;
typedef struct mt_measured mt_measured;

enum {
    MT_MEASURED_BYTES = 152
};

/* A step that is no call ends with its event's fields: what follows them must not be read. */
struct mt_step {
    mt_step *call; /* of an operation, part or phase; NULL if it has none in the trace */
    mt_step *next; /* among its call's operations or parts */
    size_t thread; /* of a call, phase or sample: a small number, counting up from 0 */
    unsigned sort; /* see MT_SORT_COUNT */
    bool selected; /* passes the user's filter */
    /* No GPU times are being collected, nor sampled: host times stand in for them. */
    bool host_timed;
    bool counted; /* an operation that came so late that its call already stood for it */

    union {
        struct {
            /* Parts of a batch: the operation that moved it, if any. */
            mt_step *moved_by;
            /* Copy operations: the parts of a batch that it moved, linked by `next_moved`. */
            mt_step *moved;
            mt_step *next_moved;
        };
        /* Samples: the Python line, as mt_sites_origin gives it. */
        size_t sampled_origin;
    };

    /* For a free, `bytes` and `dst_kind` are those of the allocation, if it was seen. */
    mt_event event;

    /* Calls only. */
    uint64_t ordinal; /* counts the process's calls from 0; the same in every pass */
    /* The selected kernels and graphs launched so far, by the process and by the call's thread. */
    uint64_t launches;
    uint64_t thread_launches;
    const mt_place *place;
    const mt_place *owner; /* for a free, the place that allocated; else `place` */
    mt_step *ops;          /* in order of start */
    mt_step *parts;
    uint64_t gpu_start_ns;
    uint64_t gpu_end_ns;
    uint64_t phase_ns[MT_PHASE_COUNT];
    uint64_t hash; /* of a copy's content; 0 if not known */
    bool timed;    /* it has an operation with times; those span gpu_start_ns to gpu_end_ns */
    bool is_via_framework; /* its line is known by now to reach CUDA through one */
    /* How the call took its time. The joiner gives it zeroed room, which the analysis fills. */
    mt_measured *measured;
};

/* Times are below MT_MAX_NS, and a signed number converts in one instruction. */
static inline double mt_ns(uint64_t ns)
{
    return (double)(int64_t)ns;
}

/* The call succeeded and was not merely captured into a graph. */
static inline bool mt_call_ran(const mt_call *call)
{
    return call->result == 0 && !(call->flags & (MT_FLAG_CAPTURED | MT_FLAG_CARRIED));
}

/* Steps fall into sorts, so that those who want only some can name them in a mask: one for each
 * class of call that ran, one for each other type of event, and MT_EVENTS(CALL) for the other
 * calls. */
enum {
    MT_SORT_OTHER_CALL = MT_CALL_CLASS_COUNT + MT_EVENT_CALL,
    MT_SORT_COUNT = MT_CALL_CLASS_COUNT + MT_EVENT_TYPE_COUNT
};
#define MT_CLASS(NAME) (1U << MT_CALL_##NAME)
#define MT_EVERY_CALL ((1U << MT_CALL_CLASS_COUNT) - 1)
#define MT_SYNC_CLASSES (MT_CLASS(SYNC_DEVICE) | MT_CLASS(SYNC_STREAM) | MT_CLASS(SYNC_EVENT))
#define MT_LAUNCH_CLASSES (MT_CLASS(LAUNCH) | MT_CLASS(GRAPH_LAUNCH))
#define MT_EVENTS(NAME) (1U << (MT_CALL_CLASS_COUNT + MT_EVENT_##NAME))

static inline unsigned mt_sort_of(const mt_event *event)
{
    return event->type == MT_EVENT_CALL && mt_call_ran(&event->call)
               ? (unsigned)event->call.call_class
               : MT_CALL_CLASS_COUNT + event->type;
}

/* A call of this class that ran. */
static inline bool mt_step_is_call(const mt_step *step, mt_call_class call_class)
{
    return step->sort == call_class;
}

static inline bool mt_step_is_timed_op(const mt_step *step)
{
    return step->event.type == MT_EVENT_OP && !(step->event.op.flags & MT_OP_UNTIMED);
}

/* Between light mode's sampling windows, kernel launches are not recorded. */
static inline bool mt_sees_launches(const mt_step *call)
{
    return call->host_timed || call->timed || (call->event.call.flags & MT_FLAG_TIMED);
}

/* It only says that something exists, such as a __managed__ variable, and may lie inside a call. */
static inline bool mt_call_is_a_note(const mt_call *call)
{
    return call->duration_ns == 0 &&
           ((call->flags & MT_FLAG_CARRIED) || call->call_class == MT_CALL_ALLOC);
}

/* Nothing is recorded from here to the next change, and no total stands for it either. */
static inline bool mt_stops_recording(const mt_coverage *change)
{
    return change->sees == 0 && change->cause != MT_COVERAGE_REMOVED &&
           change->cause != MT_COVERAGE_NORMAL && change->cause != MT_COVERAGE_SAMPLING;
}

/* A copy between host and device, either way. */
static inline bool mt_crosses_link(uint64_t direction)
{
    return direction == MT_DIR_H2D || direction == MT_DIR_D2H;
}

/* A smaller pageable copy is staged too, but in no time to speak of: pinned memory is no faster on
 * any machine measured. */
enum {
    MT_MIN_STAGED_BYTES = 16 << 10
};

static inline bool mt_is_staged(const mt_call *copy)
{
    return (copy->src_kind == MT_KIND_PAGEABLE || copy->dst_kind == MT_KIND_PAGEABLE) &&
           copy->bytes >= MT_MIN_STAGED_BYTES;
}

/* CUDA finishes a copy between host buffers before it returns, in the Async form too, and likewise
 * a memset of pinned memory that is not Async. */
static inline bool mt_blocks_on_host_memory(const mt_call *call)
{
    if (call->call_class == MT_CALL_MEMSET)
        return call->dst_kind == MT_KIND_PINNED && !(call->flags & MT_FLAG_ASYNC);
    return call->direction == MT_DIR_H2H && !(call->flags & MT_FLAG_BATCH);
}

static inline uint64_t mt_host_kind(const mt_call *copy)
{
    return copy->direction == MT_DIR_D2H ? copy->dst_kind : copy->src_kind;
}

static inline uint64_t mt_host_address(const mt_call *copy)
{
    return copy->direction == MT_DIR_D2H ? copy->dst : copy->src;
}

static inline uint64_t mt_device_address(const mt_call *copy)
{
    return copy->direction == MT_DIR_D2H ? copy->src : copy->dst;
}

static inline bool mt_is_allocation_class(uint64_t call_class)
{
    return call_class >= MT_CALL_ALLOC && call_class <= MT_CALL_POOL_TRIM;
}

#endif
