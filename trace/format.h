/* The layout of a trace file: a header block, then chunks of records. See also
 * docs/contributing/trace-format.md. Numbers are little-endian; times are CLOCK_MONOTONIC ns. */
#ifndef MEMTRACE_TRACE_FORMAT_H
#define MEMTRACE_TRACE_FORMAT_H

#include <stdint.h>

/* Opens a trace that has no name, by a descriptor of it. */
#define MT_DESCRIPTOR_PATH "/proc/self/fd/%d"

#define MT_MAGIC "MEMTRACE"
#define MT_CHUNK_MAGIC 0x4b4e4843U /* "CHNK" */

enum {
    MT_FORMAT_VERSION = 1,
    /* Also the size of the header block: a multiple of every page size that Linux uses. */
    MT_CHUNK_BYTES = 65536,
};

/* Readers refuse later times (9 years of uptime), so that sums of times cannot overflow. */
#define MT_MAX_NS (UINT64_C(1) << 58)

/* Writers update the counters in place with atomic operations, because a full disk leaves no room
 * for a record that says so. */
typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t chunk_bytes;
    uint64_t run_id; /* shared by the ranks and children of one run */
    uint64_t pid;
    uint64_t start_ns;     /* when the library was loaded, or the process forked */
    uint64_t wall_ns;      /* CLOCK_REALTIME at start_ns */
    uint64_t alive_ns;     /* the last time the process was known to run */
    uint64_t end_ns;       /* the clean-end mark; 0 while running and after a kill */
    uint64_t chunk_count;  /* places for chunks in use; a file that holds fewer was cut */
    uint64_t lost_records; /* records that could not be written, or that CUPTI dropped */
    uint64_t limit_bytes;  /* the size from which chunks are reused; 0 if they never are */
    uint64_t sequence;     /* of the chunk begun last */
    uint64_t checkpoint;   /* 0, or its generation above its number of chunks (trace/removal.h) */
} mt_file_header;

enum {
    MT_CHECKPOINT_COUNT_BITS = 24
};

typedef enum {
    MT_CHUNK_EVENTS = 1,
    MT_CHUNK_DEFINITIONS = 2,
    MT_CHUNK_SUMMARY = 3, /* a checkpoint's events */
    MT_CHUNK_REMOVAL = 4, /* a checkpoint's notes */
    MT_CHUNK_FREE = 5,    /* waits to be reused */
} mt_chunk_kind;

/* A chunk has one writer at a time. It stores `magic` last when it begins the chunk, and
 * `used_bytes` last when it adds a record, so whatever a reader sees is whole. */
typedef struct {
    uint32_t magic;
    uint32_t kind;       /* mt_chunk_kind */
    uint64_t sequence;   /* rises with each chunk begun; in a checkpoint, its generation */
    uint64_t first_ns;   /* the earliest start of its events */
    uint64_t last_ns;    /* the latest end of its events */
    uint64_t checksum;   /* XXH3 of the records, once `sealed` */
    uint32_t sealed;     /* 1: nothing more will be added */
    uint32_t used_bytes; /* of records, which follow this header */
} mt_chunk_header;

enum {
    MT_CHUNK_CAPACITY_BYTES = MT_CHUNK_BYTES - sizeof(mt_chunk_header)
};

#endif
