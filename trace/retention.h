/* Keeps a trace within its size limit by handing out the chunks of old detail again. A thread of
 * its own, started when the file is half full, frees them ahead of need (trace/checkpoint.h).
 *
 * The writer serialises its calls, and meanwhile leaves the file to this module. */
#ifndef MEMTRACE_TRACE_RETENTION_H
#define MEMTRACE_TRACE_RETENTION_H

#include "trace/extents.h"
#include "trace/format.h"

enum {
    /* Less has no room for a start, two checkpoints and some recent detail: such a file just ends
     * at its limit. */
    MT_MIN_RETENTION_BYTES = 2 << 20
};

typedef struct mt_retention mt_retention;

/* NULL if out of memory. The file and its header outlive the result. */
mt_retention *mt_retention_new(mt_extents *file);
/* Call it once the file exists, before the first take. */
void mt_retention_begin(mt_retention *self, mt_file_header *header);

/* A mapped chunk with no records, counted in the header; the caller begins it and unmaps it. Waits
 * only if the program has outrun the thread, since a lost call would spoil the totals. */
mt_chunk_header *mt_retention_take(mt_retention *self, mt_error *error);

/* Ends the thread, dropping a checkpoint that is half made. No take may follow. */
void mt_retention_stop(mt_retention *self);
void mt_retention_free(mt_retention *self);

#endif
