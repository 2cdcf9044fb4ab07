#include "trace/merge.h"

#include "trace/codec.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A real trace has about one open chunk for each thread. This allows for hundreds of busy threads,
 * and keeps a damaged file, whose chunks all claim the same time, from taking the machine. */
#define MAX_OPEN_BYTES ((size_t)1 << 30)

/* A decoded chunk. Its events lie packed, each as long as its type needs. */
typedef struct {
    size_t size_bytes;
    size_t count;
    size_t next;
    bool summary;
    const mt_event **order;
} run;

typedef struct {
    uint64_t start_ns;
    uint64_t rank; /* orders equal times: by type, then by the chunk's place in time */
    run *run;
} head;

struct mt_merge {
    mt_trace *trace;
    int fd;
    size_t next_chunk;
    head *heap;
    size_t heap_count;
    run *finished; /* holds the event last returned */
    size_t open_bytes;
    uint64_t read_bytes;
    const char *failure;
    mt_seam seam;
    mt_codec codec;
    uint8_t records[MT_CHUNK_CAPACITY_BYTES];
};

static size_t packed_bytes(unsigned type)
{
    return offsetof(mt_event, fields) + mt_event_layouts[type].field_count * sizeof(uint64_t);
}

static int compare_events(const void *left, const void *right)
{
    const mt_event *a = *(const mt_event *const *)left;
    const mt_event *b = *(const mt_event *const *)right;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    if (a->type != b->type)
        return a->type < b->type ? -1 : 1;
    return (a > b) - (a < b);
}

static run *allocate_run(mt_merge *merge, mt_bytes in)
{
    size_t count = 0;
    /* The spare event at the end lets a caller copy any event whole. */
    size_t size_bytes = sizeof(run) + sizeof(mt_event);
    for (unsigned type = 0; mt_skip_event(&in, &type);) {
        if (type < MT_EVENT_TYPE_COUNT) {
            count++;
            size_bytes += sizeof(mt_event *) + packed_bytes(type);
        }
    }
    if (merge->open_bytes + size_bytes > MAX_OPEN_BYTES) {
        merge->failure = "its chunks overlap in time more than any real trace's do";
        return NULL;
    }
    run *decoded = malloc(size_bytes);
    if (!decoded) {
        merge->failure = "out of memory";
        return NULL;
    }
    merge->open_bytes += size_bytes;
    *decoded = (run){size_bytes, count, 0, false, (const mt_event **)(decoded + 1)};
    return decoded;
}

static void free_run(mt_merge *merge, run *decoded)
{
    if (decoded)
        merge->open_bytes -= decoded->size_bytes;
    free(decoded);
}

/* Keeps the events before a malformed record, and says whether there was none. */
static bool decode_run(mt_merge *merge, mt_bytes in, const mt_chunk_header *chunk, run *decoded)
{
    const mt_removal *removal = &merge->trace->removal;
    decoded->summary = chunk->kind == MT_CHUNK_SUMMARY;
    uint64_t folded_bytes =
        decoded->summary ? 0 : mt_removal_folded_bytes(removal, chunk->sequence);
    char *at = (char *)(decoded->order + decoded->count);
    bool sorted = true;
    bool whole = true;
    decoded->count = 0;
    memset(&merge->codec, 0, sizeof merge->codec);
    while (whole && in.at < in.end) {
        mt_event *event = (mt_event *)(void *)at;
        bool folded = (uint64_t)(in.at - merge->records) < folded_bytes;
        mt_decode_result result = mt_decode_event(&merge->codec, &in, event);
        if (result == MT_SKIPPED ||
            (result == MT_DECODED && folded && mt_removal_spans(removal, event->start_ns)))
            continue;
        whole = result == MT_DECODED && event->start_ns >= chunk->first_ns &&
                event->start_ns <= MT_MAX_NS && event->duration_ns <= MT_MAX_NS - event->start_ns;
        if (!whole)
            break;
        const mt_event **place = &decoded->order[decoded->count++];
        *place = event;
        sorted = sorted && (decoded->count == 1 || compare_events(place - 1, place) < 0);
        at += packed_bytes(event->type);
    }
    if (!sorted)
        qsort(decoded->order, decoded->count, sizeof(const mt_event *), compare_events);
    return whole;
}

static bool earlier(const head *a, const head *b)
{
    return a->start_ns != b->start_ns ? a->start_ns < b->start_ns : a->rank < b->rank;
}

static head head_of(run *decoded, uint64_t chunk_rank)
{
    const mt_event *event = decoded->order[decoded->next];
    return (head){event->start_ns, (uint64_t)event->type << 32 | (uint32_t)chunk_rank, decoded};
}

static void push(mt_merge *merge, head entry)
{
    size_t at = merge->heap_count++;
    for (; at > 0 && earlier(&entry, &merge->heap[(at - 1) / 2]); at = (at - 1) / 2)
        merge->heap[at] = merge->heap[(at - 1) / 2];
    merge->heap[at] = entry;
}

static void replace_top(mt_merge *merge, head entry)
{
    size_t at = 0;
    for (size_t child = 1; child < merge->heap_count; child = 2 * at + 1) {
        if (child + 1 < merge->heap_count && earlier(&merge->heap[child + 1], &merge->heap[child]))
            child++;
        if (!earlier(&merge->heap[child], &entry))
            break;
        merge->heap[at] = merge->heap[child];
        at = child;
    }
    merge->heap[at] = entry;
}

static void mark_damaged(mt_merge *merge, mt_chunk_entry *chunk)
{
    merge->trace->damaged_chunks += !chunk->damaged;
    chunk->damaged = true;
}

static void open_chunk(mt_merge *merge)
{
    mt_chunk_entry *chunk = &merge->trace->chunks[merge->next_chunk++];
    merge->read_bytes += chunk->header.used_bytes;
    if (!mt_chunk_read(merge->fd, chunk, merge->records)) {
        if (mt_chunk_was_reused(merge->fd, chunk))
            merge->failure = MT_OVERTAKEN;
        else
            mark_damaged(merge, chunk);
        return;
    }
    mt_bytes in = {merge->records, merge->records + chunk->header.used_bytes};
    run *decoded = allocate_run(merge, in);
    if (!decoded)
        return;
    if (!decode_run(merge, in, &chunk->header, decoded) && !merge->trace->cut)
        mark_damaged(merge, chunk);
    if (decoded->count)
        push(merge, head_of(decoded, merge->next_chunk));
    else
        free_run(merge, decoded);
}

mt_merge *mt_merge_open(mt_trace *trace, mt_error *error)
{
    mt_merge *merge = calloc(1, sizeof *merge);
    head *heap = calloc(trace->chunk_count + 1, sizeof *heap);
    int fd = merge && heap ? open(trace->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0) {
        mt_fail(error, "%s: %s", trace->path, strerror(errno));
        free(merge);
        free(heap);
        return NULL;
    }
    merge->trace = trace;
    merge->fd = fd;
    merge->heap = heap;
    return merge;
}

static const mt_event *next_in_file(mt_merge *merge, bool *from_summary)
{
    const mt_trace *trace = merge->trace;
    if (merge->finished) {
        free_run(merge, merge->finished);
        merge->finished = NULL;
    }
    while (!merge->failure && merge->next_chunk < trace->chunk_count &&
           (merge->heap_count == 0 ||
            trace->chunks[merge->next_chunk].header.first_ns <= merge->heap[0].start_ns))
        open_chunk(merge);
    if (merge->failure || merge->heap_count == 0)
        return NULL;

    run *decoded = merge->heap[0].run;
    const mt_event *event = decoded->order[decoded->next++];
    *from_summary = decoded->summary;
    if (decoded->next < decoded->count) {
        replace_top(merge, head_of(decoded, merge->heap[0].rank));
    } else {
        merge->finished = decoded;
        replace_top(merge, merge->heap[--merge->heap_count]);
    }
    return event;
}

const mt_event *mt_merge_next(mt_merge *merge)
{
    const mt_removal *removal = &merge->trace->removal;
    for (;;) {
        bool from_summary = false;
        const mt_event *event = next_in_file(merge, &from_summary);
        if (!event || !removal->to_ns || from_summary)
            return event;
        event = mt_seam_filter(&merge->seam, removal, event);
        if (event)
            return event;
    }
}

uint64_t mt_merge_progress_bytes(const mt_merge *merge)
{
    return merge->read_bytes;
}

bool mt_merge_close(mt_merge *merge, mt_error *error)
{
    bool ok = !merge->failure ||
              mt_fail(error, "%s: cannot read the trace: %s", merge->trace->path, merge->failure);
    for (size_t i = 0; i < merge->heap_count; i++)
        free(merge->heap[i].run);
    free(merge->finished);
    free(merge->heap);
    close(merge->fd);
    free(merge);
    return ok;
}
