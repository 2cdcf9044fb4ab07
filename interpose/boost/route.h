/* Chooses the route of a download into touched memory, by timing the program's own downloads.
 *
 * The GPU writes slowly to ring slots that a CPU still has in its cache. How slowly depends on the
 * machine and on where the threads run: on some, flushing the slots pays, and on some the driver's
 * own path is the fastest. Each power of two of sizes is judged apart. Any thread. */
#ifndef MEMTRACE_INTERPOSE_BOOST_ROUTE_H
#define MEMTRACE_INTERPOSE_BOOST_ROUTE_H

#include <stddef.h>
#include <stdint.h>

typedef enum {
    BOOST_BY_RING,
    BOOST_BY_CACHED_RING,  /* ordinary stores, for a destination that fits the caches */
    BOOST_BY_FLUSHED_RING, /* slots leave the caches once they are emptied */
    BOOST_BY_DRIVER,
    BOOST_ROUTE_COUNT,
} boost_route;

boost_route boost_choose_route(size_t bytes);

/* A download took this long, not counting its wait for the stream. */
void boost_note_route(boost_route route, size_t bytes, uint64_t duration_ns);

#endif
