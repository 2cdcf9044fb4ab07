/* Opens a trace: its header, its definitions, and an index of its event chunks. The file is
 * untrusted, and its process may still be writing it. trace/merge.h reads the events.
 *
 * One thread at a time. Whatever a lookup returns lives until mt_trace_close. No descriptor stays
 * open but a stand-in's, so a run may have any number of files.
 *
 * A reader takes no lock and never delays the program. It lists the chunks, and starts again if
 * the checkpoint changed meanwhile. If the file is more than half full, it reads the oldest
 * chunks at once, to get ahead of their reuse. Later ones are checked by checksum, or by
 * sequence if they are not sealed. A reader that is overtaken stops with a message. */
#ifndef MEMTRACE_TRACE_READER_H
#define MEMTRACE_TRACE_READER_H

#include "trace/error.h"
#include "trace/format.h"
#include "trace/removal.h"

typedef struct {
    uint64_t index; /* its place in the file: it starts at (index + 1) * MT_CHUNK_BYTES */
    mt_chunk_header header;
    bool damaged;
    uint8_t *held; /* its records, read early because the writer may soon reuse the chunk */
} mt_chunk_entry;

typedef struct {
    mt_definition *items;
    size_t count;
    size_t capacity;
} mt_definition_list;

typedef struct {
    char *path;
    char *file;   /* that holds its records: `path`, unless it is a stand-in */
    int stand_in; /* the descriptor of that, or -1 */
    mt_file_header header;
    mt_chunk_entry *chunks; /* the event chunks, by first_ns */
    size_t chunk_count;
    uint64_t event_bytes;
    uint64_t last_ns;        /* the end of the run, or the last sign of life */
    bool cut;                /* the file ends before the last chunk that was begun */
    uint64_t damaged_chunks; /* left out; reading the events may find more */
    mt_removal removal;      /* what the size limit removed */
    /* Strings, modules and stacks are in order of id; the others in the order written. */
    mt_definition_list definitions[MT_DEFINE_COUNT];
} mt_trace;

typedef struct {
    size_t native_count;
    const uint64_t *native; /* module, offset */
    size_t python_count;
    const uint64_t *python; /* file, function, line */
} mt_stack;

/* Reads just the header, for choosing among files. */
bool mt_trace_read_header(const char *path, mt_file_header *header, mt_error *error);

mt_trace *mt_trace_open(const char *path, mt_error *error);
/* Opens a file that was made from the one at `path`, and is called by that name. On success the
 * trace owns `fd`. */
mt_trace *mt_trace_open_stand_in(int fd, const char *path, mt_error *error);
void mt_trace_close(mt_trace *trace);

/* An id that the trace does not define gives "", or an empty stack. */
const char *mt_trace_string(const mt_trace *trace, uint64_t id);
const char *mt_trace_module_path(const mt_trace *trace, uint64_t id);
const char *mt_trace_module_build_id(const mt_trace *trace, uint64_t id);
mt_stack mt_trace_stack(const mt_trace *trace, uint64_t id);

enum {
    MT_PROCESS = -1
};

/* A fact of a device or of MT_PROCESS. NULL, or `fallback`, if the trace lacks it. */
const char *mt_trace_fact(const mt_trace *trace, int device, const char *key);
int64_t mt_trace_fact_number(const mt_trace *trace, int device, const char *key, int64_t fallback);

/* Reads the records that the chunk had when the trace was opened. False if they fail their
 * checksum or are gone. */
bool mt_chunk_read(int fd, const mt_chunk_entry *chunk, uint8_t records[MT_CHUNK_CAPACITY_BYTES]);

/* After a failed read: true if the trace's process has since given the chunk to newer events. */
bool mt_chunk_was_reused(int fd, const mt_chunk_entry *chunk);

#define MT_OVERTAKEN                                                                               \
    "its process replaced old records faster than they were read; try again, or give the "         \
    "process a larger MEMTRACE_MAX_SIZE"

#endif
