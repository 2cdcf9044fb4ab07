/* The remedies device-cache and pinned-cache: a freed block is kept for the next allocation of the
 * same size and flags. Any thread.
 *
 * A free still waits for the GPU, and a double free still fails. A block is never reused after
 * it was exported by IPC or given a pointer attribute, and none is kept while the process has a
 * second context. */
#ifndef MEMTRACE_INTERPOSE_BOOST_CACHE_H
#define MEMTRACE_INTERPOSE_BOOST_CACHE_H

#include "interpose/boost/driver.h"

typedef enum {
    BOOST_DEVICE_BLOCK,
    BOOST_PINNED_BLOCK,
} boost_block_kind;

/* Answers an allocation with a kept block, if there is one. */
bool boost_cache_take(boost_block_kind kind, CUdeviceptr *address, size_t bytes, unsigned flags);

/* Notes a block that the driver has just given out. Only such blocks are ever kept. */
void boost_cache_follow(boost_block_kind kind, CUdeviceptr address, size_t bytes, unsigned flags);

/* Answers a free, and sets `result`; or returns false, and the driver must be called. */
bool boost_cache_keep(boost_block_kind kind, CUdeviceptr address, CUresult *result);

/* The block that holds this address will never be kept. If the program has freed it already, this
 * returns true and sets `result` to the driver's error for a bad address. */
bool boost_cache_forget(CUdeviceptr address, CUresult *result);

/* Frees every kept block. */
void boost_cache_empty(void);

/* How much of a device's memory is kept. */
size_t boost_cache_bytes(CUdevice device);

#endif
