/* The remedy staging: decides which copies go through a ring. Any thread.
 *
 * boost_stage and boost_stage_2d return true if they have answered the call and set `result`. If
 * they return false, the driver must be called. `stream` is never NULL.
 *
 * A staged copy keeps CUDA's rules for pageable memory: the source may be reused on return, a
 * download is complete on return, and stream order holds. The program's own memory is never
 * pinned. These copies go to the driver unchanged:
 *
 * - 3D, batched and array copies, and 2D copies with narrow rows;
 * - copies to or from managed memory, or memory of another context;
 * - an async upload on a busy stream, once the program has queued a host function, a wait for a
 *   value or a copy with attributes;
 * - a copy that finds all rings in use by other threads, streams or contexts;
 * - all copies, if the process has one CPU or the GPU shares the host's memory or page tables. */
#ifndef MEMTRACE_INTERPOSE_BOOST_STAGING_H
#define MEMTRACE_INTERPOSE_BOOST_STAGING_H

#include "interpose/boost/driver.h"

typedef enum {
    BOOST_UP,
    BOOST_DOWN,
    BOOST_EITHER_WAY, /* the addresses tell */
} boost_direction;

bool boost_stage(boost_direction direction, CUdeviceptr dst, CUdeviceptr src, size_t bytes,
                 CUstream stream, bool blocking, CUresult *result);

bool boost_stage_2d(const CUDA_MEMCPY2D *copy, CUstream stream, bool blocking, CUresult *result);

/* The program queues functions that run on the host, and one might fill an upload's source. */
void boost_note_host_function(void);

#endif
