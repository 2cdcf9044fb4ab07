/* Copying with streaming stores, which neither read the destination nor leave it in a cache that
 * the GPU would have to snoop. Any thread. */
#ifndef MEMTRACE_INTERPOSE_BOOST_STREAM_COPY_H
#define MEMTRACE_INTERPOSE_BOOST_STREAM_COPY_H

#include <stddef.h>

/* The areas may have any alignment, and must not overlap. */
void boost_stream_copy(char *dst, const char *src, size_t bytes);

/* Drops an area from every cache, if the CPU has a fast way to. It must start a cache line. */
void boost_flush(char *area, size_t bytes);

/* Streaming stores are unordered. Call this before telling anyone that they are done. */
void boost_stream_fence(void);

#endif
