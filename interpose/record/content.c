#include "interpose/record/content.h"

#include "interpose/attributes.h"
#include "interpose/calls/ranges.h"
#include "interpose/record/recorder.h"
#include "interpose/settings.h"
#include "interpose/trace_state.h"
#include "trace/codec.h"

#include <pthread.h>

enum {
    /* Downloads in flight between two waits. The oldest beyond this get no hash. */
    MAX_PENDING = 256
};

/* Host bytes that queued work has yet to write. */
typedef struct {
    mt_part part; /* `dst` and `bytes` are the range */
    uint64_t stream;
    uint64_t event; /* the first that was recorded in the stream after it */
    bool wants_hash;
} pending_write;

static mt_content_part *const self = &mt_this_trace.content;
static pending_write pending[MAX_PENDING];

static bool overlaps(const pending_write *write, uint64_t address, uint64_t size_bytes)
{
    return write->part.dst < address + size_bytes && address < write->part.dst + write->part.bytes;
}

static void spoil(uint64_t address, uint64_t size_bytes)
{
    for (size_t i = 0; i < self->pending_count; i++)
        pending[i].wants_hash =
            pending[i].wants_hash && !overlaps(&pending[i], address, size_bytes);
}

static bool is_pending(uint64_t address, uint64_t size_bytes)
{
    for (size_t i = 0; i < self->pending_count; i++) {
        if (overlaps(&pending[i], address, size_bytes))
            return true;
    }
    return false;
}

static uint64_t stream_key(const mt_call *call)
{
    return call->stream == MT_STREAM_PER_THREAD ? ~call->thread : call->stream;
}

static void expect_write(const mt_call *call, mt_part part, bool wants_hash)
{
    spoil(part.dst, part.bytes);
    if (self->pending_count == MAX_PENDING) {
        for (size_t i = 1; i < MAX_PENDING; i++)
            pending[i - 1] = pending[i];
        self->pending_count--;
    }
    pending[self->pending_count++] = (pending_write){part, stream_key(call), 0, wants_hash};
}

static void record_hash(mt_thread *thread, mt_part part)
{
    uint64_t host = part.direction == MT_DIR_H2D ? part.src : part.dst;
    part.hash = mt_checksum((const void *)host, part.bytes);
    part.hash += !part.hash;
    mt_record(thread, &(mt_event){MT_EVENT_PART, .part = part});
}

/* After a wait, the program may change whatever it can tell has arrived, so a write is hashed at
 * the first wait that could cover it, or never. */
static void settle(mt_thread *thread, const mt_call *wait)
{
    size_t kept = 0;
    for (size_t i = 0; i < self->pending_count; i++) {
        pending_write write = pending[i];
        bool done = wait->call_class == MT_CALL_SYNC_DEVICE ||
                    (wait->call_class == MT_CALL_SYNC_EVENT ? write.event == wait->handle
                                                            : write.stream == stream_key(wait));
        if (done && write.wants_hash)
            record_hash(thread, write.part);
        if (done)
            continue;
        if (wait->stream == MT_STREAM_LEGACY || write.stream == MT_STREAM_LEGACY ||
            (wait->call_class == MT_CALL_SYNC_EVENT && write.event))
            write.wants_hash = false;
        pending[kept++] = write;
    }
    self->pending_count = kept;
}

/* Returns true if the bytes are final now. Reading managed memory would move it. */
static bool note_copy(mt_thread *thread, const mt_call *call, const mt_part *part)
{
    bool upload = call->direction == MT_DIR_H2D;
    uint64_t kind = upload ? call->src_kind : call->dst_kind;
    if ((!upload && call->direction != MT_DIR_D2H) || call->flags & MT_FLAG_BATCH ||
        (kind != MT_KIND_PAGEABLE && kind != MT_KIND_PINNED))
        return false;
    bool contiguous = call->bytes && !call->row_bytes;
    if (!(call->flags & MT_FLAG_ASYNC) || kind == MT_KIND_PAGEABLE) {
        if (!upload)
            spoil(call->dst, call->bytes);
        if (!(call->flags & MT_FLAG_ASYNC) || !upload)
            settle(thread, call);
        return contiguous;
    }
    if (upload)
        return contiguous && !is_pending(call->src, call->bytes);
    mt_part written = *part;
    if (call->row_bytes)
        written.bytes = call->bytes / call->row_bytes * call->pitch_bytes;
    /* Only memory whose allocation was seen will also be seen when it is freed. Light mode misses
     * the queries that tell the program when it may change the bytes. */
    mt_range range;
    expect_write(call, written,
                 contiguous && !mt_setting()->light && mt_ranges_find(call->dst, &range));
    return false;
}

static void note_order(const mt_call *call)
{
    for (size_t i = 0; i < self->pending_count; i++) {
        pending_write *write = &pending[i];
        if (call->call_class == MT_CALL_STREAM_WAIT)
            write->wants_hash = write->wants_hash && !write->event;
        else if (!write->event && write->stream == stream_key(call))
            write->event = call->handle;
    }
}

MT_RARE void mt_content_after_call(mt_thread *thread)
{
    const mt_open_call *open = &thread->call;
    const mt_call *call = &open->event.call;
    mt_part part = {call->start_ns, 0, call->thread,    call->dst,      call->src,
                    call->bytes,    0, call->direction, call->src_kind, call->dst_kind};
    bool is_final = false;
    pthread_mutex_lock(&self->lock);
    switch (call->call_class) {
    case MT_CALL_COPY:
        is_final = note_copy(thread, call, &part);
        break;
    case MT_CALL_SYNC_DEVICE:
    case MT_CALL_SYNC_STREAM:
    case MT_CALL_SYNC_EVENT:
        settle(thread, call);
        break;
    case MT_CALL_EVENT_RECORD:
    case MT_CALL_STREAM_WAIT:
        note_order(call);
        break;
    default:
        if (open->api->traits & MT_TRAIT_HOST_WORK || call->call_class == MT_CALL_GRAPH_LAUNCH)
            expect_write(call, (mt_part){.bytes = UINT64_MAX}, false);
        for (size_t i = 0; i < open->mapped.count; i++) {
            mt_part reach = {.dst = open->mapped.items[i].address,
                             .bytes = open->mapped.items[i].bytes};
            expect_write(call, reach, false);
        }
    }
    pthread_mutex_unlock(&self->lock);
    if (is_final)
        record_hash(thread, part);
}

void mt_content_before_free(const mt_call *call)
{
    mt_range range = {.bytes = UINT64_MAX};
    if (call->call_class == MT_CALL_FREE && !mt_ranges_find(call->dst, &range))
        return;
    pthread_mutex_lock(&self->lock);
    spoil(range.address, range.bytes);
    pthread_mutex_unlock(&self->lock);
}
