/* The sizes and limits of staging. tools/bench-boost measures their effect. */
#ifndef MEMTRACE_INTERPOSE_BOOST_TUNING_H
#define MEMTRACE_INTERPOSE_BOOST_TUNING_H

#include <stddef.h>

/* A chunk is what one thread copies at a time, and a ring's slot holds one. */
#define BOOST_CHUNK_BYTES ((size_t)64 << 10)
#define BOOST_SLOTS 256
#define BOOST_RING_BYTES (BOOST_SLOTS * BOOST_CHUNK_BYTES)
#define BOOST_RINGS 4

/* A piece is the chunks that cross the bus in one call. Small pieces at the ends of a copy let the
 * CPU and the bus overlap, and large ones between them keep the bus full. */
#define BOOST_MIN_PIECE_CHUNKS 4
#define BOOST_MAX_PIECE_CHUNKS 32

/* With the caller. The first number fills a PCIe 5 link. Page faults are slower than the link, so a
 * destination that has never been touched gets the second. */
#define BOOST_LINK_THREADS 8
#define BOOST_MAX_THREADS 16
/* Waking a worker costs about as much as copying this many chunks. */
#define BOOST_CHUNKS_PER_WORKER 4
/* A worker stays awake this long without work, which spans the wait for a piece. While copies keep
 * coming within the second time of each other, as a model's layers do, it stays for that long. */
#define BOOST_SPIN_NS 250000
#define BOOST_BURST_SPIN_NS 2000000

/* Narrower rows are mostly the ragged ends that streaming stores cannot write. */
#define BOOST_MIN_ROW_BYTES 512

#endif
