#include "interpose/record/content.h"

#include "interpose/attributes.h"
#include "interpose/calls/describe.h"
#include "interpose/calls/ranges.h"
#include "interpose/driver.h"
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
    /* The stream's device is not known. It is nearly always one of these two. */
    uint64_t memory_device;
    uint64_t current_device;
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

/* Each device has default streams of its own. */
static bool is_in_stream(const pending_write *write, const mt_call *call, uint64_t current_device)
{
    return write->stream == stream_key(call) &&
           (call->stream > MT_STREAM_PER_THREAD || write->current_device == current_device);
}

static void expect_write(const mt_call *call, mt_part part, bool wants_hash)
{
    spoil(part.dst, part.bytes);
    if (self->pending_count == MAX_PENDING) {
        for (size_t i = 1; i < MAX_PENDING; i++)
            pending[i - 1] = pending[i];
        self->pending_count--;
    }
    pending[self->pending_count++] = (pending_write){
        part, stream_key(call), call->device, mt_driver_current_device(), 0, wants_hash};
}

static void record_hash(mt_thread *thread, mt_part part)
{
    uint64_t host = part.direction == MT_DIR_H2D ? part.src : part.dst;
    part.hash = mt_checksum((const void *)host, part.bytes);
    part.hash += !part.hash;
    mt_record(thread, &(mt_event){MT_EVENT_PART, .part = part});
}

typedef enum {
    STILL_PENDING,
    MAYBE_DONE,
    DONE,
} progress;

static progress after_wait(const pending_write *write, const mt_call *wait, uint64_t device)
{
    switch (wait->call_class) {
    case MT_CALL_SYNC_DEVICE:
        /* A context that the call names may be any part of any device. */
        if (wait->src)
            return MAYBE_DONE;
        return write->memory_device == device && write->current_device == device   ? DONE
               : write->memory_device == device || write->current_device == device ? MAYBE_DONE
                                                                                   : STILL_PENDING;
    case MT_CALL_SYNC_EVENT:
        return write->event == wait->handle                        ? DONE
               : write->event || write->stream == MT_STREAM_LEGACY ? MAYBE_DONE
                                                                   : STILL_PENDING;
    default:
        if (is_in_stream(write, wait, device))
            return DONE;
        /* The legacy stream joins the other streams of its own device. */
        bool is_on_device = write->memory_device == device || write->current_device == device;
        return is_on_device &&
                       (wait->stream == MT_STREAM_LEGACY || write->stream == MT_STREAM_LEGACY)
                   ? MAYBE_DONE
                   : STILL_PENDING;
    }
}

/* After a wait, the program may change whatever it can tell has arrived, so a write is hashed at
 * the first wait that could cover it, or never. */
static void settle(mt_thread *thread, const mt_call *wait)
{
    uint64_t device = self->pending_count ? mt_driver_current_device() : 0;
    size_t kept = 0;
    for (size_t i = 0; i < self->pending_count; i++) {
        pending_write write = pending[i];
        progress state = after_wait(&write, wait, device);
        if (state == DONE && write.wants_hash)
            record_hash(thread, write.part);
        write.wants_hash = write.wants_hash && state == STILL_PENDING;
        if (state != DONE)
            pending[kept++] = write;
    }
    self->pending_count = kept;
}

static bool is_host(uint64_t kind)
{
    return kind == MT_KIND_PAGEABLE || kind == MT_KIND_PINNED;
}

/* The range that a copy or a memset writes, with the gaps between its rows. */
static mt_part written_by(const mt_open_call *open, mt_part part)
{
    const mt_call *call = &open->event.call;
    /* Only a download's record has the pitch of its destination. */
    if (call->row_bytes && call->direction == MT_DIR_D2H)
        part.bytes = call->bytes / call->row_bytes * call->pitch_bytes;
    else if (call->row_bytes || MT_HAS(&open->args, dst_pitch) || MT_HAS(&open->args, pitched))
        part.bytes = UINT64_MAX - part.dst;
    return part;
}

static void note_batch(const mt_open_call *open)
{
    const mt_call *call = &open->event.call;
    for (size_t i = 0; i < call->argument; i++) {
        mt_part item = {0};
        mt_describe_item(open->api, &open->args, i, &item);
        if (MT_HAS(&open->args, copies_3d))
            item.bytes = UINT64_MAX - item.dst;
        if (is_host(item.dst_kind))
            expect_write(call, item, false);
    }
}

/* A copy to the host, or a memset there. Returns true if its bytes are final now. */
static bool note_write(mt_thread *thread, const mt_part *part)
{
    const mt_open_call *open = &thread->call;
    const mt_call *call = &open->event.call;
    mt_part written = written_by(open, *part);
    bool is_hashed = call->direction == MT_DIR_D2H && !call->row_bytes;
    /* An asynchronous copy blocks too, if it is from the host or to pageable memory. */
    bool blocks = !(call->flags & MT_FLAG_ASYNC) ||
                  (call->call_class == MT_CALL_COPY && !(open->api->traits & MT_TRAIT_UNSTAGED) &&
                   (call->direction == MT_DIR_H2H || call->dst_kind == MT_KIND_PAGEABLE));
    if (blocks) {
        spoil(written.dst, written.bytes);
        settle(thread, call);
        return is_hashed;
    }
    /* Only memory whose allocation was seen will also be seen when it is freed. Light mode misses
     * the queries that tell the program when it may change the bytes. */
    mt_range range;
    expect_write(call, written,
                 is_hashed && !mt_setting()->light && mt_ranges_find(call->dst, &range));
    return false;
}

static bool note_upload(mt_thread *thread)
{
    const mt_call *call = &thread->call.event.call;
    bool contiguous = !call->row_bytes;
    if (!(call->flags & MT_FLAG_ASYNC)) {
        settle(thread, call);
        return contiguous;
    }
    bool is_staged =
        call->src_kind == MT_KIND_PAGEABLE && !(thread->call.api->traits & MT_TRAIT_UNSTAGED);
    return contiguous && (is_staged || !is_pending(call->src, call->bytes));
}

/* Returns true if the bytes are final now. Reading managed memory would move it. */
static bool note_transfer(mt_thread *thread, const mt_part *part)
{
    const mt_call *call = &thread->call.event.call;
    if (call->flags & MT_FLAG_BATCH) {
        note_batch(&thread->call);
        return false;
    }
    if (!call->bytes)
        return false;
    if (is_host(call->dst_kind))
        return note_write(thread, part);
    return call->direction == MT_DIR_H2D && is_host(call->src_kind) && note_upload(thread);
}

/* An event of a whole context may cover any write, and tell the program that it has arrived. */
static void note_order(const mt_call *call)
{
    uint64_t device = self->pending_count ? mt_driver_current_device() : 0;
    for (size_t i = 0; i < self->pending_count; i++) {
        pending_write *write = &pending[i];
        if (call->call_class == MT_CALL_STREAM_WAIT)
            write->wants_hash = write->wants_hash && !write->event;
        else if (call->src)
            write->wants_hash = false;
        else if (!write->event && is_in_stream(write, call, device))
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
    case MT_CALL_MEMSET:
        is_final = note_transfer(thread, &part);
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
