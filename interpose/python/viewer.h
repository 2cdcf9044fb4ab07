/* Shows the small pieces of memory that a walk of Python frames needs, one after another. A guarded
 * read is a system call, and a walk mostly needs the same pieces as the thread's last walks did. So
 * a guarded viewer copies all of those in one call, and reads only the rest when it is asked for.
 *
 * Any thread, with a viewer of its own. Nothing waits or allocates; errno may change. */
#ifndef MEMTRACE_INTERPOSE_PYTHON_VIEWER_H
#define MEMTRACE_INTERPOSE_PYTHON_VIEWER_H

#include "interpose/peek.h"

enum {
    MT_MAX_VIEW_BYTES = 256
};

typedef struct mt_read_ahead mt_read_ahead;

/* One with nothing but its mode set reads each piece when it is asked for, and needs no closing. */
typedef struct {
    mt_peek_mode mode;
    mt_read_ahead *ahead;
    uint8_t piece[MT_MAX_VIEW_BYTES];
} mt_viewer;

/* What it shows may be as old as this call. */
void mt_viewer_open(mt_viewer *viewer, mt_peek_mode mode);
void mt_viewer_close(mt_viewer *viewer);

/* Drops what has been copied so far, and copies again. */
void mt_viewer_refresh(mt_viewer *viewer);

const uint8_t *mt_view_guarded(mt_viewer *viewer, uintptr_t address, size_t size_bytes);

/* The bytes, until the viewer is next used; NULL if they cannot be read. */
static inline const uint8_t *mt_view(mt_viewer *viewer, uintptr_t address, size_t size_bytes)
{
    return viewer->mode == MT_PEEK_TRUSTED ? mt_piece(address, size_bytes).iov_base
                                           : mt_view_guarded(viewer, address, size_bytes);
}

#endif
