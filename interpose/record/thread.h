/* What memtrace keeps for each thread. The state of a thread that has exited goes to the next new
 * one, so memory follows the number of live threads. A thread touches only its own. */
#ifndef MEMTRACE_INTERPOSE_RECORD_THREAD_H
#define MEMTRACE_INTERPOSE_RECORD_THREAD_H

#include "interpose/calls/arguments.h"
#include "interpose/calls/kinds.h"
#include "interpose/calls/ranges.h"
#include "interpose/calls/zero_copy.h"
#include "interpose/record/pauses.h"
#include "interpose/record/shortcuts.h"
#include "trace/writer.h"

/* The outermost CUDA call in progress. */
typedef struct {
    const mt_api *api;   /* NULL between calls */
    const void *wrapper; /* the interception that opened it; NULL for a callback */
    uint64_t coverage;   /* mt_coverage_state when it began */
    int device;
    bool counts_faults;
    bool knows_context;
    const mt_api *phase; /* the module load or context creation in progress within it */
    uint64_t phase_start_ns;
    mt_event event;
    mt_args args;
    mt_mapped_arguments mapped;
    mt_range freed;
} mt_open_call;

typedef struct mt_thread {
    uint64_t id;   /* the kernel's */
    bool is_first; /* of the process */
    mt_open_call call;
    mt_pauses pauses;
    uint64_t faults;           /* its page faults up to the end of its last large pageable copy */
    uint64_t capturing_stream; /* for when there is no driver to ask */
    uint64_t context;          /* the last that CUPTI named, and its device */
    uint64_t context_device;
    uint64_t next_unload_check_ns;
    uint64_t unloads;  /* the loader's count when `shortcuts` were learnt */
    const void *frame; /* of the wrapper or callback that is running */
    mt_lane *lane;
    mt_kinds kinds;
    mt_shortcuts shortcuts;
    /* The rest outlives the thread. */
    uint64_t copy_count;
    uint64_t copy_bytes;
    struct mt_thread *next;
    struct mt_thread *next_free;
} mt_thread;

/* NULL if memory has run out. */
mt_thread *mt_thread_current(void);

/* NULL until the thread has called that. */
extern _Thread_local mt_thread *mt_this_thread __attribute__((tls_model("initial-exec")));

/* Set while the thread runs memtrace's own code, so that the CUDA and CUPTI calls which that code
 * makes, or a signal handler that interrupts it, are passed straight on. */
extern _Thread_local bool mt_thread_is_busy __attribute__((tls_model("initial-exec")));

void mt_thread_count_copies(mt_thread *thread, uint64_t count, uint64_t size_bytes);
void mt_threads_sum_copies(uint64_t *count, uint64_t *size_bytes);

/* In a forked child: the calling thread gives up the state that it had in the parent. */
void mt_thread_disown(void);

#endif
