/* The remedy pool-keep: raises the release threshold of a device's default pool, unless the program
 * sets one itself. Any thread. */
#ifndef MEMTRACE_INTERPOSE_BOOST_POOL_KEEP_H
#define MEMTRACE_INTERPOSE_BOOST_POOL_KEEP_H

#include "interpose/boost/driver.h"

/* The program has allocated from a pool, on the current device. */
void boost_pool_keep(void);

/* The program is about to set an attribute. If that is the threshold, the pool is left to it. */
void boost_pool_yield(CUmemoryPool pool, CUmemPool_attribute which);

/* The program has read an attribute. It is shown the threshold that it would have had. */
void boost_pool_hide(CUmemoryPool pool, CUmemPool_attribute which, void *value);

/* Releases what the kept pools do not use. */
void boost_pool_trim(void);

size_t boost_pool_idle_bytes(CUdevice device);

#endif
