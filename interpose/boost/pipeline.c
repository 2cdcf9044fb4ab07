#include "interpose/boost/pipeline.h"

#include <sched.h>
#include <sys/param.h>

/* After this many idle turns, a worker that holds a chunk may be waiting for our CPU. */
#define TURNS_BEFORE_YIELD 256

/* Returns the number after the copy's last chunk. An idle ring starts again at its first slot. */
static uint64_t begin(boost_ring *ring, const boost_copy *copy)
{
    boost_queue *queue = ring->queue;
    queue->copy = *copy;
    queue->first = queue->offered;
    if (boost_ring_is_idle(ring)) {
        queue->first = roundup(queue->first, BOOST_SLOTS);
        queue->taken = queue->first;
        queue->offered = queue->first;
        ring->crossed = queue->first;
    }
    return queue->first + howmany(copy->bytes, BOOST_CHUNK_BYTES);
}

static void offer(boost_queue *queue, uint64_t end)
{
    if (end > queue->offered) {
        queue->offered = end;
        boost_wake_workers(queue);
    }
}

static void help(boost_queue *queue, unsigned *idle_turns)
{
    if (boost_move_chunk(queue))
        *idle_turns = 0;
    else if (++*idle_turns < TURNS_BEFORE_YIELD)
        boost_pause();
    else
        sched_yield();
}

/* Lets every offered chunk finish, from the first that may not have. */
static bool give_up(boost_queue *queue, uint64_t chunk)
{
    unsigned idle_turns = 0;
    while ((chunk = boost_done_until(queue, chunk)) < queue->offered)
        help(queue, &idle_turns);
    return false;
}

static CUresult send_run(const boost_ring *ring, char *slot, CUdeviceptr device, size_t bytes)
{
    return ring->queue->copy.upload
               ? DRIVER(cuMemcpyHtoDAsync_v2)(device, slot, bytes, ring->stream)
               : DRIVER(cuMemcpyDtoHAsync_v2)(slot, device, bytes, ring->stream);
}

static CUresult send_rows(const boost_ring *ring, void *slot, CUdeviceptr device, size_t count)
{
    const boost_copy *copy = &ring->queue->copy;
    CUDA_MEMCPY2D rows = {.srcHost = slot,
                          .dstHost = slot,
                          .srcDevice = device,
                          .dstDevice = device,
                          .WidthInBytes = copy->width,
                          .Height = count};
    rows.srcMemoryType = copy->upload ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    rows.dstMemoryType = copy->upload ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    rows.srcPitch = copy->upload ? copy->width : copy->device_pitch;
    rows.dstPitch = copy->upload ? copy->device_pitch : copy->width;
    return DRIVER(cuMemcpy2DAsync_v2)(&rows, ring->stream);
}

/* Queues a piece on the bus. With gaps on the device, that is the rest of a row, whole rows, and
 * the start of one. */
static bool send_piece(const boost_ring *ring, uint64_t from, uint64_t to)
{
    const boost_queue *queue = ring->queue;
    const boost_copy *copy = &queue->copy;
    char *slot = queue->slots + from % BOOST_SLOTS * BOOST_CHUNK_BYTES;
    size_t at = (from - queue->first) * BOOST_CHUNK_BYTES;
    size_t end = MIN((to - queue->first) * BOOST_CHUNK_BYTES, copy->bytes);
    if (copy->device_pitch == copy->width)
        return send_run(ring, slot, copy->device + at, end - at) == CUDA_SUCCESS;
    while (at < end) {
        size_t column = at % copy->width, rows = column ? 0 : (end - at) / copy->width;
        size_t bytes = rows ? rows * copy->width : MIN(copy->width - column, end - at);
        CUdeviceptr device = copy->device + at / copy->width * copy->device_pitch + column;
        if ((rows ? send_rows(ring, slot, device, rows) : send_run(ring, slot, device, bytes)) !=
            CUDA_SUCCESS)
            return false;
        slot += bytes;
        at += bytes;
    }
    return true;
}

/* The end of the piece that starts at `from`. A piece does not wrap round the ring. */
static uint64_t piece_end(const boost_queue *queue, uint64_t from, uint64_t end)
{
    uint64_t chunks = MIN(from - queue->first, (end - from) / 2);
    chunks = MAX(BOOST_MIN_PIECE_CHUNKS, MIN(chunks, BOOST_MAX_PIECE_CHUNKS));
    return MIN(MIN(from + chunks, end), roundup(from + 1, BOOST_SLOTS));
}

bool boost_upload(boost_ring *ring, const boost_copy *copy, bool blocking)
{
    boost_queue *queue = ring->queue;
    uint64_t end = begin(ring, copy), filled = queue->first, sent = filled, marked = filled;
    unsigned idle_turns = 0;
    bool working = true;
    while (working && sent < end) {
        offer(queue, MIN(end, ring->crossed + BOOST_SLOTS));
        filled = boost_done_until(queue, filled);
        uint64_t to = piece_end(queue, sent, end);
        if (filled >= to) {
            working = send_piece(ring, sent, to);
            sent = to;
            if (working && (sent == end || sent - marked >= BOOST_MAX_PIECE_CHUNKS)) {
                working = boost_ring_mark(ring, sent);
                marked = sent;
            }
        } else if (filled == queue->offered) {
            working = boost_ring_wait(ring); /* the ring is full */
        } else {
            if (queue->offered < end && queue->offered - filled < BOOST_SLOTS / 2)
                working = boost_ring_poll(ring);
            help(queue, &idle_turns);
        }
    }
    while (working && blocking && !boost_ring_is_idle(ring))
        working = boost_ring_wait(ring);
    return working || give_up(queue, filled);
}

bool boost_download(boost_ring *ring, const boost_copy *copy)
{
    boost_queue *queue = ring->queue;
    while (!boost_ring_is_idle(ring))
        if (!boost_ring_wait(ring))
            return false;
    uint64_t end = begin(ring, copy), emptied = queue->first, asked = emptied;
    unsigned idle_turns = 0;
    boost_wake_workers(queue);
    while ((emptied = boost_done_until(queue, emptied)) < end) {
        uint64_t to = piece_end(queue, asked, end), crossed = ring->crossed;
        bool has_room = asked < end && to <= emptied + BOOST_SLOTS;
        if (has_room) {
            if (!send_piece(ring, asked, to) || !boost_ring_mark(ring, to))
                return give_up(queue, emptied);
            asked = to;
        }
        if (!boost_ring_poll(ring))
            return give_up(queue, emptied);
        offer(queue, ring->crossed);
        if (!has_room && ring->crossed == crossed)
            help(queue, &idle_turns);
    }
    return true;
}
