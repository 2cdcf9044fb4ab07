/* The span of a trace whose detail the size limit removed, as a reader needs to know it.
 * trace/retention.h writes it. One thread at a time.
 *
 * A checkpoint is a set of chunks that share a sequence number, its generation; readers ignore
 * other generations. SUMMARY chunks hold ordinary events that stand for the span, and are merged
 * with the rest by time:
 *
 * - At its start, a coverage with the cause REMOVED, and totals of the successful calls by
 *   stack, function, direction, kinds and device. Each item of a batch and each copy of a graph
 *   counts as one copy.
 * - At their own times, overcommits and calls flagged CARRIED: allocations, mappings and streams
 *   that outlive the span, and the frees of those from the start. The totals already count them.
 * - At its end, coverages: the failures from inside the span, then what is collected from there
 *   on.
 *
 * REMOVAL chunks hold the notes below, which say what those events replace. By SPAN, a reader
 * drops later GPU operations up to that id, unless it has their call. By FOLDED, it skips the
 * events within that length that start in the span. By LAUNCH, it counts a dropped copy of that
 * graph as a total of its site. Removal goes by position as well as by time because a call is
 * written when it returns: one that was blocked meanwhile is read as an ordinary call until the
 * next checkpoint takes it in. */
#ifndef MEMTRACE_TRACE_REMOVAL_H
#define MEMTRACE_TRACE_REMOVAL_H

#include "trace/codec.h"

/* Encoded as definitions are. */
typedef enum {
    /* from_ns, to_ns, the latest correlation id of a call before to_ns */
    MT_NOTE_SPAN,
    /* a chunk's sequence, and how many bytes of it the summary has seen */
    MT_NOTE_FOLDED,
    /* correlation id, stack, api: a graph launch before to_ns, whose copies may come after it */
    MT_NOTE_LAUNCH,
} mt_note_type;

typedef struct {
    uint64_t key;
    uint64_t values[2];
} mt_note;

typedef struct {
    mt_note *items;
    size_t count;
    size_t capacity;
} mt_note_list;

/* All zero if nothing was removed. */
typedef struct {
    uint64_t from_ns;
    uint64_t to_ns;
    uint64_t last_correlation;
    mt_note_list folded;
    mt_note_list launches;
} mt_removal;

/* Adds the notes of one chunk. False if they are malformed, or memory runs out. */
bool mt_removal_load(mt_removal *removal, mt_bytes in);
/* Call it after the last chunk, before any lookup. */
void mt_removal_sort(mt_removal *removal);
void mt_removal_free(mt_removal *removal);

/* Of a chunk's events that start in the span, the summary stands for those in this many bytes.
 * The others were written later: a call is recorded when it returns. */
uint64_t mt_removal_folded_bytes(const mt_removal *removal, uint64_t sequence);

static inline bool mt_removal_spans(const mt_removal *removal, uint64_t time_ns)
{
    return time_ns >= removal->from_ns && time_ns < removal->to_ns;
}

/* Correlation ids wrap, so only ids that are near each other have an order. */
static inline bool mt_correlation_follows(uint64_t id, uint64_t earlier_id)
{
    return (int32_t)(uint32_t)(id - earlier_id) > 0;
}

static inline bool mt_is_graph_copy(const mt_event *event)
{
    return event->type == MT_EVENT_OP && event->op.kind == MT_OP_COPY &&
           (event->op.flags & MT_OP_GRAPH);
}

/* The total of one copy of a graph. `launch` is NULL if it is not known. */
mt_total mt_total_of_graph_copy(const mt_op *op, const mt_note *launch);

enum {
    /* Ids are taken as calls begin, so each thread has at most one that is out of order. */
    MT_SEAM_CALLS = 256
};

/* Tidies a stream of events where the span ends. Zeroed at the start of the stream. */
typedef struct {
    bool passed; /* so far on that old ids are about to come round again */
    size_t kept_count;
    uint32_t kept[MT_SEAM_CALLS]; /* of calls that were kept although a later id was removed */
    mt_event total;
} mt_seam;

/* For each event that is not from a SUMMARY chunk: the event, NULL for GPU work whose call was
 * removed, or a total in place of such a graph's copy. */
const mt_event *mt_seam_filter(mt_seam *seam, const mt_removal *removal, const mt_event *event);

#endif
