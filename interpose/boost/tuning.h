/* The sizes and limits of staging. tools/bench-boost measures their effect. */
#ifndef MEMTRACE_INTERPOSE_BOOST_TUNING_H
#define MEMTRACE_INTERPOSE_BOOST_TUNING_H

#include "interpose/boost/remedies.h"

#include <stdbool.h>

/* A chunk is what one thread copies at a time, and a ring's slot holds one. */
#define BOOST_CHUNK_BYTES ((size_t)128 << 10)
#define BOOST_SLOTS 128
#define BOOST_RING_BYTES (BOOST_SLOTS * BOOST_CHUNK_BYTES)
#define BOOST_RINGS 4

/* A piece is the chunks that cross the bus in one call. Small pieces at the ends of a copy let the
 * CPU and the bus overlap, and large ones between them keep the bus full. */
#define BOOST_MIN_PIECE_CHUNKS 2
#define BOOST_MAX_PIECE_CHUNKS 16

/* With the caller. This many fill a PCIe 5 link. */
#define BOOST_MAX_THREADS 8
/* Waking a worker costs about as much as copying this many chunks. */
#define BOOST_CHUNKS_PER_WORKER 2
/* A worker stays awake this long without work, which spans the wait for a piece. */
#define BOOST_SPIN_NS 100000

/* Narrower rows are mostly the ragged ends that streaming stores cannot write. */
#define BOOST_MIN_ROW_BYTES 512

static inline size_t boost_min_staged_bytes(bool upload, unsigned threads)
{
    (void)upload, (void)threads;
    return MT_BOOST_MIN_STAGED_BYTES;
}

#endif
