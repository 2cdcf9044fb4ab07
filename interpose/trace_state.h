/* What belongs to one trace, and so starts afresh in a forked child. Each part is used by the
 * module that it is named after, under that part's lock unless a field is marked atomic. Large
 * tables stay in their modules and only their counts are here, so that a fork touches few pages.
 * The monitor thread sets up its own state whenever a trace starts it. */
#ifndef MEMTRACE_INTERPOSE_TRACE_STATE_H
#define MEMTRACE_INTERPOSE_TRACE_STATE_H

#include "interpose/cache.h"
#include "trace/error.h"
#include "trace/writer.h"

#include <limits.h>
#include <pthread.h>

enum {
    MT_MAX_DESCRIBED_DEVICES = 256,
    MT_MAX_NAMED_CALLS = 512,
};

typedef struct {
    pthread_mutex_t start_lock;
    bool started; /* atomic, as is the next */
    bool injected;
    bool drained; /* the exiting thread's */
} mt_process_part;

typedef struct {
    mt_writer *writer; /* atomic, as is the next */
    uint64_t full_since_ns;
    mt_writer_options options; /* this and the next are constant once there is a writer */
    char name[PATH_MAX];
} mt_recorder_part;

typedef struct {
    pthread_mutex_t lock;
    uint64_t state; /* atomic reads need no lock, as for the next two */
    bool settled;
    bool paging_wanted;
    bool expects_gpu_record; /* atomic */
    bool has_record;
    bool is_full;
    bool has_removed;
    const struct mt_gpu_source *source;
    mt_error no_source; /* why there is none */
} mt_coverage_part;

typedef struct {
    pthread_mutex_t lock;
    struct mt_thread *all;
    struct mt_thread *free_list;
} mt_threads_part;

typedef struct {
    bool any_seen; /* atomic, as are the next */
    uint64_t name_ids[MT_MAX_NAMED_CALLS];
} mt_calls_part;

typedef struct {
    pthread_mutex_t lock;
    struct mt_range_node *unused;
    struct mt_range_node *root; /* atomic reads need no lock, as for the next two */
    uint64_t version;
    uint64_t live_bytes[MT_KIND_COUNT];
} mt_ranges_part;

typedef struct {
    pthread_mutex_t lock;
    size_t pending_count;
} mt_content_part;

typedef struct {
    bool described[MT_MAX_DESCRIBED_DEVICES]; /* atomic */
} mt_facts_part;

typedef struct {
    bool unwinder_tried; /* atomic, as is the next */
    bool unwinder_reported;
} mt_stacks_part;

typedef struct {
    pthread_mutex_t lock;
    uint64_t offer_count; /* atomic reads need no lock */
} mt_handoff_part;

/* The first four give the ids that the trace has defined. */
typedef struct {
    mt_cache strings;
    mt_cache modules;
    mt_cache call_stacks;
    mt_cache sampled_stacks; /* apart, so that a flood of samples cannot push out a call's stack */
    mt_cache work_counts;    /* how many stacks a kernel, or a memset of one size, has had */
} mt_trace_caches;

typedef struct {
    mt_process_part process;
    mt_coverage_part coverage;
    mt_recorder_part recorder;
    mt_threads_part threads;
    mt_calls_part calls;
    mt_ranges_part ranges;
    mt_content_part content;
    mt_facts_part facts;
    mt_stacks_part stacks;
    mt_handoff_part handoff;
    mt_trace_caches caches;
} mt_trace_state;

extern mt_trace_state mt_this_trace __attribute__((visibility("hidden")));

/* When the library is loaded: the trace's time begins now. */
void mt_trace_state_note_start(void);
/* In a forked child, while it has one thread: forgets the parent's trace and frees every lock. */
void mt_trace_state_reset(void);

#endif
