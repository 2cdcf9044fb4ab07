#include "trace/merge.h"

#include "trace/cursor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A real trace has about one open chunk for each thread. This allows for hundreds of busy threads,
 * and keeps a damaged file, whose chunks all claim the same time, from taking the machine. */
#define MAX_OPEN_BYTES ((size_t)1 << 30)

/* An open chunk, at its next event. */
typedef struct {
    uint64_t start_ns;
    uint64_t rank; /* orders equal times: by type, then by the chunk's place among the trace's */
    const mt_event *event;
    mt_cursor *cursor;
} head;

struct mt_merge {
    mt_trace *trace;
    int fd;
    size_t next_chunk;
    head *heap; /* between calls, its top holds the event last returned */
    size_t heap_count;
    size_t open_bytes;
    uint64_t read_bytes;
    const char *failure;
    mt_seam seam;
    uint8_t records[MT_CHUNK_CAPACITY_BYTES];
};

static bool earlier(const head *a, const head *b)
{
    return a->start_ns != b->start_ns ? a->start_ns < b->start_ns : a->rank < b->rank;
}

static head head_of(mt_cursor *cursor, const mt_event *event, uint32_t chunk)
{
    return (head){event->start_ns, (uint64_t)event->type << 32 | chunk, event, cursor};
}

static uint32_t chunk_of(const head *entry)
{
    return (uint32_t)entry->rank;
}

static void push(mt_merge *merge, head entry)
{
    size_t at = merge->heap_count++;
    for (; at > 0 && earlier(&entry, &merge->heap[(at - 1) / 2]); at = (at - 1) / 2)
        merge->heap[at] = merge->heap[(at - 1) / 2];
    merge->heap[at] = entry;
}

static inline void replace_top(mt_merge *merge, head entry)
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

static void close_chunk(mt_merge *merge, mt_cursor *cursor, uint32_t chunk)
{
    if (!mt_cursor_was_whole(cursor) && !merge->trace->cut)
        mark_damaged(merge, &merge->trace->chunks[chunk]);
    merge->open_bytes -= mt_cursor_bytes(cursor);
    free(cursor);
}

static __attribute__((noinline)) void open_chunk(mt_merge *merge)
{
    uint32_t number = (uint32_t)merge->next_chunk++;
    mt_chunk_entry *chunk = &merge->trace->chunks[number];
    merge->read_bytes += chunk->header.used_bytes;
    if (!mt_chunk_read(merge->fd, chunk, merge->records)) {
        if (mt_chunk_was_reused(merge->fd, chunk))
            merge->failure = MT_OVERTAKEN;
        else
            mark_damaged(merge, chunk);
        return;
    }
    mt_cursor *cursor = mt_cursor_new(merge->trace, &chunk->header, merge->records);
    if (!cursor) {
        merge->failure = "out of memory";
        return;
    }
    merge->open_bytes += mt_cursor_bytes(cursor);
    if (merge->open_bytes > MAX_OPEN_BYTES)
        merge->failure = "its chunks overlap in time more than any real trace's do";
    const mt_event *event = mt_cursor_next(cursor);
    if (event)
        push(merge, head_of(cursor, event, number));
    else
        close_chunk(merge, cursor, number);
}

mt_merge *mt_merge_open(mt_trace *trace, mt_error *error)
{
    mt_merge *merge = calloc(1, sizeof *merge);
    head *heap = calloc(trace->chunk_count + 1, sizeof *heap);
    int fd = merge && heap ? open(trace->file, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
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

static void advance_top(mt_merge *merge)
{
    mt_cursor *cursor = merge->heap[0].cursor;
    uint32_t chunk = chunk_of(&merge->heap[0]);
    const mt_event *event = mt_cursor_next(cursor);
    if (event) {
        replace_top(merge, head_of(cursor, event, chunk));
    } else {
        close_chunk(merge, cursor, chunk);
        replace_top(merge, merge->heap[--merge->heap_count]);
    }
}

static const mt_event *next_in_file(mt_merge *merge)
{
    const mt_trace *trace = merge->trace;
    if (merge->heap_count > 0)
        advance_top(merge);
    while (!merge->failure && merge->next_chunk < trace->chunk_count &&
           (merge->heap_count == 0 ||
            trace->chunks[merge->next_chunk].header.first_ns <= merge->heap[0].start_ns))
        open_chunk(merge);
    return merge->failure || merge->heap_count == 0 ? NULL : merge->heap[0].event;
}

const mt_event *mt_merge_next(mt_merge *merge)
{
    const mt_trace *trace = merge->trace;
    for (;;) {
        const mt_event *event = next_in_file(merge);
        if (!event || !trace->removal.to_ns ||
            trace->chunks[chunk_of(&merge->heap[0])].header.kind == MT_CHUNK_SUMMARY)
            return event;
        event = mt_seam_filter(&merge->seam, &trace->removal, event);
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
        free(merge->heap[i].cursor);
    free(merge->heap);
    close(merge->fd);
    free(merge);
    return ok;
}
