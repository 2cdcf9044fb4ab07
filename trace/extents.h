/* A file that grows by chunk-sized blocks, each mapped and backed by real disk space, so that
 * writing to it cannot raise SIGBUS. Programs close descriptors that they do not know, so the file
 * is opened by its name each time. One descriptor is kept in reserve, for when the program has none
 * free or has given up its rights. The caller serialises calls, and unmaps the blocks it takes. */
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
    int reserve_fd; /* 0 if there is none. The number may since mean another file. */
    uint64_t limit_blocks;
    uint64_t taken_blocks;
    uint64_t spare_blocks; /* allocated and mapped at `spare`, but not yet taken */
    uint8_t *spare;
} mt_extents;

/* On failure errno says why; EEXIST if the file is already there. */
bool mt_extents_create(mt_extents *file, const char *path, uint64_t limit_bytes, mt_error *error);

/* The same for an empty file that is open as `fd`, and stays so. It needs no name. */
bool mt_extents_adopt(mt_extents *file, int fd, mt_error *error);

/* The next MT_CHUNK_BYTES of the file, all zero. On failure errno says why. */
void *mt_extents_take(mt_extents *file, mt_error *error);

/* Opens the file for reading and writing; -1 if its name no longer leads to it. */
int mt_extents_open(mt_extents *file);
void mt_extents_release(const mt_extents *file, int fd);

/* Unmaps the blocks that were never taken, and closes the descriptor in reserve. */
void mt_extents_close(mt_extents *file);

/* Gives the blocks that were never taken back to the disk. */
void mt_extents_trim(mt_extents *file);

#endif
