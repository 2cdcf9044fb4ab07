/* The threads that move chunks between the program's memory and the rings. They never call CUDA,
 * and they sleep when idle. A queue has one owner at a time, who may call these for it. */
#ifndef MEMTRACE_INTERPOSE_BOOST_WORKERS_H
#define MEMTRACE_INTERPOSE_BOOST_WORKERS_H

#include "interpose/boost/driver.h"
#include "interpose/boost/route.h"
#include "interpose/boost/tuning.h"

#include <stdint.h>

/* A plain copy is one row. In the ring, rows follow each other with no gaps. */
typedef struct {
    bool upload;
    char *host;
    size_t host_pitch;
    CUdeviceptr device;
    size_t device_pitch;
    size_t width;
    size_t bytes;
    bool untouched;    /* the destination's pages have yet to be faulted in */
    boost_route route; /* of a download */
} boost_copy;

/* Chunks are numbered on from one copy to the next, so a late worker cannot take a stale one. Chunk
 * n uses slot n % BOOST_SLOTS. The owner may change the plain fields only while every chunk that it
 * has offered is done. The padding keeps busy counters out of each other's cache lines. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding) */
typedef struct {
    char *slots;
    boost_copy copy;
    uint64_t first;                                  /* the copy's first chunk */
    _Alignas(64) _Atomic uint64_t taken;             /* chunks below this have a thread */
    _Atomic uint64_t offered;                        /* chunks below this may be taken */
    _Alignas(64) _Atomic uint64_t done[BOOST_SLOTS]; /* one more than the slot's last chunk */
} boost_queue;

boost_queue *boost_queue_of(size_t ring);

/* How many threads can work on a copy, with the caller. */
unsigned boost_thread_count(void);

/* Wakes as many workers as the queue's copy is worth. The owner must be able to finish alone. */
void boost_wake_workers(const boost_queue *queue);

/* Moves an offered chunk or two on this thread. False if there was none to take. */
bool boost_move_chunk(boost_queue *queue);

/* The first chunk from `chunk` on that is not done. */
uint64_t boost_done_until(const boost_queue *queue, uint64_t chunk);

/* A short wait in a polling loop. */
void boost_pause(void);

#endif
