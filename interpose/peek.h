/* Reads memory of this process that another thread may be changing or freeing. The kernel does the
 * copying, so a bad address is an error and never a signal. Any thread; errno may change. */
#ifndef MEMTRACE_INTERPOSE_PEEK_H
#define MEMTRACE_INTERPOSE_PEEK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

typedef enum {
    MT_PEEK_TRUSTED, /* the caller knows that the memory stays: plain loads */
    MT_PEEK_GUARDED, /* one system call */
} mt_peek_mode;

static inline struct iovec mt_piece(uintptr_t address, size_t size_bytes)
{
    return (struct iovec){(void *)address, size_bytes}; /* NOLINT(performance-no-int-to-ptr) */
}

/* Copies the pieces to `out`, one after another. False if any of them cannot be read. */
bool mt_peek_pieces(mt_peek_mode mode, const struct iovec *pieces, size_t count, void *out);

bool mt_peek(mt_peek_mode mode, uintptr_t address, size_t size_bytes, void *out);

#endif
