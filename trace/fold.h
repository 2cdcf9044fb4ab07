/* Feeds the events of some chunks to a summary, in as much order as it needs. It decodes as it
 * goes, so it costs the traced process a few kilobytes for each thread. One thread at a time. */
#ifndef MEMTRACE_TRACE_FOLD_H
#define MEMTRACE_TRACE_FOLD_H

#include "trace/format.h"
#include "trace/summary.h"

/* What retention knows of one chunk of the file. */
typedef struct {
    uint64_t sequence;
    uint64_t first_ns;
    uint64_t last_ns;
    uint32_t used_bytes;   /* 0 unless it is a chunk of events */
    uint32_t folded_bytes; /* how much of it the last fold saw */
    bool settled;          /* its header will not change */
} mt_slot;

typedef struct {
    uint8_t *view; /* the whole file, mapped */
    const mt_slot *slots;
    const uint32_t *chosen; /* indexes of slots, by first_ns */
    size_t chosen_count;
    uint64_t folded_ns; /* where the last fold ended */
    uint64_t to_ns;
    const bool *cancelled; /* atomic */
} mt_fold_job;

static inline mt_chunk_header *mt_chunk_in_view(uint8_t *view, size_t index)
{
    return (mt_chunk_header *)(void *)(view + (index + 1) * MT_CHUNK_BYTES);
}

/* Adds the events before to_ns that the last fold did not. False if it was cancelled, memory ran
 * out or a chunk is damaged; the summary is then of no use. */
bool mt_fold(const mt_fold_job *job, mt_summary *summary);

#endif
