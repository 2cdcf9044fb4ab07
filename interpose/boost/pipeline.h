/* One copy through a claimed ring: the workers fill or empty some slots while others cross the bus.
 * The program's thread makes every CUDA call, on the program's stream, so stream order holds.
 *
 * Both return false if a call failed. No worker touches the program's memory after they return. */
#ifndef MEMTRACE_INTERPOSE_BOOST_PIPELINE_H
#define MEMTRACE_INTERPOSE_BOOST_PIPELINE_H

#include "interpose/boost/ring.h"

/* Unless `blocking`, the last pieces may still be on the bus when this returns. */
bool boost_upload(boost_ring *ring, const boost_copy *copy, bool blocking);

bool boost_download(boost_ring *ring, const boost_copy *copy);

#endif
