#include "report/load/family.h"

#include "report/load/slot.h"

void mt_family_begin(mt_step *call)
{
    const mt_call *record = &call->event.call;
    bool has_ops = record->call_class == MT_CALL_LAUNCH ||
                   record->call_class == MT_CALL_GRAPH_LAUNCH ||
                   ((record->call_class == MT_CALL_COPY || record->call_class == MT_CALL_MEMSET) &&
                    record->bytes > 0);
    mt_joining_of(call)->resolved =
        !(has_ops && mt_call_ran(record) && (record->flags & MT_FLAG_TIMED));
}

static bool is_last_op(const mt_step *call, const mt_op *op)
{
    const mt_call *record = &call->event.call;
    if (record->call_class != MT_CALL_COPY)
        return record->call_class != MT_CALL_GRAPH_LAUNCH;
    /* A peer copy that goes through the host moves each byte twice, as may one between arrays. */
    bool staged = (record->direction == MT_DIR_P2P && mt_crosses_link(op->direction)) ||
                  (record->src_kind == MT_KIND_ARRAY && record->dst_kind == MT_KIND_ARRAY);
    return mt_joining_of(call)->covered_bytes / (staged ? 2 : 1) >= record->bytes;
}

static void append(mt_step **first, mt_step **last, mt_step *member)
{
    *(*last ? &(*last)->next : first) = member;
    *last = member;
}

static void add_op(mt_step *call, mt_step *step)
{
    const mt_op *op = &step->event.op;
    append(&call->ops, &mt_joining_of(call)->last_op, step);
    /* The CPU makes a copy between host buffers. Its record spans the whole call, with the wait for
     * earlier GPU work, so it says no more than the call's own times do. */
    if (op->direction == MT_DIR_H2H && mt_blocks_on_host_memory(&call->event.call))
        step->event.op.flags |= MT_OP_UNTIMED;
    if (mt_step_is_timed_op(step)) {
        call->gpu_start_ns = call->timed ? MT_MIN(call->gpu_start_ns, op->start_ns) : op->start_ns;
        call->gpu_end_ns = MT_MAX(call->gpu_end_ns, MT_END_NS(op));
        call->timed = true;
    }
    mt_joining_of(call)->covered_bytes += op->kind == MT_OP_COPY ? op->bytes : 0;
    mt_joining_of(call)->resolved = mt_joining_of(call)->resolved || is_last_op(call, op);
}

/* Phases overlap: the driver's calls nest, and CUPTI reports some of the same stretches again. Each
 * nanosecond goes to the phase that began first, except that the profiler's own time wins. */
static MT_RARE void add_phase(mt_step *call, const mt_phase *phase)
{
    uint64_t end_ns = MT_MIN(MT_END_NS(phase), MT_END_NS(&call->event));
    uint64_t new_from_ns =
        MT_MIN(MT_MAX(phase->start_ns, mt_joining_of(call)->phase_until_ns), end_ns);
    if (phase->kind == MT_PHASE_PROFILER && mt_joining_of(call)->phase_kind != MT_PHASE_PROFILER) {
        uint64_t shared_ns =
            MT_MIN(new_from_ns - phase->start_ns, call->phase_ns[mt_joining_of(call)->phase_kind]);
        call->phase_ns[mt_joining_of(call)->phase_kind] -= shared_ns;
        call->phase_ns[MT_PHASE_PROFILER] += shared_ns;
    }
    if (end_ns > new_from_ns) {
        call->phase_ns[phase->kind] += end_ns - new_from_ns;
        mt_joining_of(call)->phase_until_ns = end_ns;
        mt_joining_of(call)->phase_kind = (mt_phase_kind)phase->kind;
    }
}

void mt_family_add(mt_step *call, mt_step *member)
{
    member->call = call;
    if (member->event.type == MT_EVENT_OP)
        add_op(call, member);
    else if (member->event.type == MT_EVENT_PHASE)
        add_phase(call, &member->event.phase);
    else if (member->event.part.hash)
        call->hash = member->event.part.hash;
    else
        append(&call->parts, &mt_joining_of(call)->last_part, member);
}

static bool fits(const mt_step *part, const mt_op *op, uint64_t room_bytes)
{
    const mt_part *item = &part->event.part;
    bool shared = op->copies > 1;
    return (item->direction == op->direction || item->direction == MT_DIR_UNKNOWN) &&
           (shared ? item->bytes <= room_bytes : item->bytes == room_bytes);
}

/* Moves the items that fit the operation from the list at `unmoved` to its own. Each item that it
 * passes over takes one from `*patience`. */
static void take_items(mt_step **unmoved, mt_step *step, const mt_op *op, uint64_t *patience)
{
    uint64_t room_bytes = op->kind == MT_OP_COPY ? op->bytes : 0;
    mt_step **link = &step->moved;
    while (*unmoved && room_bytes) {
        mt_step *part = *unmoved;
        if (!fits(part, op, room_bytes)) {
            if (*patience == 0)
                return;
            --*patience;
            unmoved = &part->next_moved;
            continue;
        }
        room_bytes -= part->event.part.bytes;
        *unmoved = part->next_moved;
        part->next_moved = NULL;
        part->moved_by = step;
        *link = part;
        link = &part->next_moved;
    }
}

/* CUPTI does not say which items of a batch an operation moved, so they are matched in order, by
 * direction and size. Older versions do not say that an operation is shared, either. */
static MT_RARE void match_batch(mt_step *call)
{
    /* Items that match out of order make the search quadratic. It gives up after passing over this
     * many for each one, and the rest then count without times. */
    enum {
        PATIENCE_PER_ITEM = 256
    };
    uint64_t patience = 0;
    mt_step *unmoved = NULL;
    mt_step **link = &unmoved;
    for (mt_step *part = call->parts; part; part = part->next) {
        patience += PATIENCE_PER_ITEM;
        if (part->event.part.bytes) {
            *link = part;
            link = &part->next_moved;
        }
    }
    for (mt_step *step = call->ops; step; step = step->next) {
        mt_op op = step->event.op;
        for (int attempt = 0; attempt < 2 && !step->moved; attempt++, op.copies = 2)
            take_items(&unmoved, step, &op, &patience);
    }
}

void mt_family_finish(mt_step *call)
{
    mt_call *record = &call->event.call;
    mt_joining_of(call)->finished = true;
    if (record->call_class != MT_CALL_COPY)
        return;
    if (record->flags & MT_FLAG_BATCH) {
        match_batch(call);
    } else if (call->ops && !call->ops->next && call->ops->event.op.kind == MT_OP_COPY) {
        /* The driver knows best what it copied, and on which device. */
        const mt_op *op = &call->ops->event.op;
        record->direction = op->direction ? op->direction : record->direction;
        record->src_kind = op->src_kind ? op->src_kind : record->src_kind;
        record->dst_kind = op->dst_kind ? op->dst_kind : record->dst_kind;
        record->device = op->device;
    }
}
