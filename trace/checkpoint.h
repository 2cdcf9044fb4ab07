/* Removes the oldest detail after the start of a trace that is being written: folds it into a
 * summary, writes that as a new checkpoint, publishes it, and only then frees chunks. A kill at any
 * instant leaves the old checkpoint or the new one. One thread at a time, beside any writers. */
#ifndef MEMTRACE_TRACE_CHECKPOINT_H
#define MEMTRACE_TRACE_CHECKPOINT_H

#include "trace/error.h"
#include "trace/format.h"

#include <stddef.h>

typedef struct mt_checkpointer mt_checkpointer;

/* Where chunks come from and go to, by index. */
typedef struct {
    void *context;
    bool (*take)(void *context, uint32_t *index);
    void (*give)(void *context, uint32_t index);
    const bool *cancelled; /* atomic */
} mt_chunk_pool;

/* Maps the file, which will have at most `slot_count` chunks; `fd` may be closed afterwards.
 * `header` is the writer's mapping. NULL on failure, with errno set. */
mt_checkpointer *mt_checkpointer_new(int fd, mt_file_header *header, size_t slot_count,
                                     const mt_chunk_pool *pool);
void mt_checkpointer_free(mt_checkpointer *self);

/* Reads the headers of new chunks, and returns how many chunks could be removed. */
size_t mt_checkpointer_survey(mt_checkpointer *self);

/* Removes about `chunk_count` chunks, at most what the last survey allowed. After a failure, which
 * leaves the file as it was, only mt_checkpointer_free may follow. */
bool mt_checkpointer_remove(mt_checkpointer *self, size_t chunk_count, mt_error *error);

/* How many chunks the current checkpoint takes. */
size_t mt_checkpointer_size(const mt_checkpointer *self);

#endif
