/* The rings of pinned memory, and the pieces of each that are on the bus. A ring belongs to one
 * context, and to one thread from its claim to its release. Rings are never freed. */
#ifndef MEMTRACE_INTERPOSE_BOOST_RING_H
#define MEMTRACE_INTERPOSE_BOOST_RING_H

#include "interpose/boost/context.h"
#include "interpose/boost/workers.h"

typedef struct {
    atomic_bool claimed;
    bool registered;
    bool broken; /* after a failed call we cannot tell what is in flight */
    unsigned long long context_id;
    CUstream stream;
    unsigned long long stream_id;
    boost_queue *queue;
    uint64_t crossed; /* chunks below this have crossed the bus */
    /* The marks in flight, from `oldest` up to `newest`. Each is an event after the chunks below
     * its `end`. */
    uint64_t oldest;
    uint64_t newest;
    struct {
        CUevent event;
        uint64_t end;
    } marks[BOOST_SLOTS];
} boost_ring;

/* A ring with nothing in flight on any other stream; NULL if there is none. Never waits for one. */
boost_ring *boost_ring_claim(const boost_context *context, CUstream stream);
void boost_ring_release(boost_ring *ring, bool succeeded);

/* Queues a mark on the stream, after the chunks below `end`. */
bool boost_ring_mark(boost_ring *ring, uint64_t end);

/* Advances `crossed` past the oldest mark if the stream has reached it, or waits until it has. Both
 * return false on an error. */
bool boost_ring_poll(boost_ring *ring);
bool boost_ring_wait(boost_ring *ring);

static inline bool boost_ring_is_idle(const boost_ring *ring)
{
    return ring->oldest == ring->newest;
}

#endif
