/* The memory and streams that all cases share, kept until the process ends. Between measurements
 * every buffer holds the pattern, so a case is verified by spoiling its target first and checking
 * it afterwards. Main thread only. */
#ifndef MEMTRACE_KERNELS_REFERENCE_BUFFERS_H
#define MEMTRACE_KERNELS_REFERENCE_BUFFERS_H

#include "kernels/check.h"
#include "kernels/reference/device.h"

/* An _UPPER place is the second half of its buffer. */
typedef enum {
    MT_NOWHERE,
    MT_PAGEABLE,
    MT_PAGEABLE_UPPER,
    MT_PINNED,
    MT_PINNED_UPPER,
    MT_DEVICE,
    MT_DEVICE_UPPER,
    MT_PEER,
    MT_PLACE_COUNT
} mt_place;

typedef struct {
    int device;
    int peer; /* another GPU, or -1 */
    size_t capacity_bytes;
    size_t page_bytes;
    char *at[MT_PLACE_COUNT];
    uint64_t *mismatches; /* on the device, as is the next */
    uint64_t *absent_ns;
    cudaStream_t streams[2];
} mt_buffers;

/* Takes less than `wanted_bytes` of each kind where memory is short. False if it is too short. */
bool mt_buffers_create(mt_buffers *buffers, int device, size_t wanted_bytes);

/* Gives MT_PEER half the capacity on another GPU, once. False if there is none with room. */
bool mt_buffers_add_peer(mt_buffers *buffers);

/* On the host these two visit one word in each page at most, which keeps them quick. */
void mt_spoil(const mt_buffers *buffers, mt_place place, size_t bytes, size_t stride_bytes);
void mt_verify(const mt_buffers *buffers, mt_place place, size_t bytes, size_t stride_bytes);
void mt_verify_host(const void *data, size_t bytes, size_t stride_bytes);

/* Ends the program if a reading kernel has met wrong data. */
void mt_verify_reads(const mt_buffers *buffers);

/* Untouched anonymous pages, as malloc gets them for a large block. */
char *mt_map_fresh(size_t bytes);

/* A block on such pages, and the mapping to unmap afterwards. */
typedef struct {
    char *data;
    void *mapping;
    size_t mapping_bytes;
} mt_fresh_block;

/* With `huge`, the block lies behind a header as malloc's does, and the kernel is asked for huge
 * pages. It is not aligned to one, so its two ends stay on small pages. */
mt_fresh_block mt_fresh_block_map(size_t bytes, bool huge);

#endif
