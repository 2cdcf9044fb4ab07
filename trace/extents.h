/* A file that grows by chunk-sized blocks, each mapped and backed by real disk space, so that
 * writing to it cannot raise SIGBUS. No descriptor stays open, since programs close the ones they
 * do not know. The caller serialises calls, and unmaps the blocks it takes. */
#ifndef MEMTRACE_TRACE_EXTENTS_H
#define MEMTRACE_TRACE_EXTENTS_H

#include "trace/error.h"

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    char path[PATH_MAX]; /* absolute, as the program may change its folder */
    dev_t device;
    ino_t inode;
    uint64_t limit_blocks;
    uint64_t taken_blocks;
    uint64_t spare_blocks; /* allocated and mapped at `spare`, but not yet taken */
    uint8_t *spare;
} mt_extents;

/* On failure errno says why; EEXIST if the file is already there. */
bool mt_extents_create(mt_extents *file, const char *path, uint64_t limit_bytes, mt_error *error);

/* The next MT_CHUNK_BYTES of the file, all zero. On failure errno says why. */
void *mt_extents_take(mt_extents *file, mt_error *error);

/* Opens the file for reading and writing; -1 if its name no longer leads to it. */
int mt_extents_open(const mt_extents *file);

void mt_extents_unmap_spare(mt_extents *file);

/* Gives the blocks that were never taken back to the disk. */
void mt_extents_trim(mt_extents *file);

#endif
