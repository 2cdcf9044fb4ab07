/* Which of a process's allocations are live. It follows frees, device resets and the virtual memory
 * API, whose memory lasts until its handle is released and its last mapping is gone. One thread at
 * a time. The heap owns its blocks; one is valid until `closed` returns. */
#ifndef MEMTRACE_REPORT_ANALYSIS_HEAP_H
#define MEMTRACE_REPORT_ANALYSIS_HEAP_H

#include "report/load/step.h"

typedef enum {
    MT_FATE_FREED,
    MT_FATE_RESET,
    MT_FATE_NEVER_FREED,
    MT_FATE_CACHED, /* a framework's pool, or a __managed__ variable: kept to the end on purpose */
    MT_FATE_LIVE,   /* the trace ended, or stopped seeing calls, before the process did */
    MT_FATE_COUNT
} mt_fate;

extern const char *const mt_fate_names[MT_FATE_COUNT];

/* The fields of an allocation's mt_call that are worth keeping for millions of them. */
typedef struct {
    uint64_t start_ns;
    uint64_t duration_ns;
    uint64_t dst;
    uint64_t bytes;
    uint64_t api;
    uint32_t flags;
    uint16_t device;
    uint16_t dst_kind;
} mt_allocation;

mt_allocation mt_allocation_of(const mt_call *call);

typedef struct mt_block mt_block;

struct mt_block {
    const mt_place *place;
    mt_allocation call;
    void *user; /* the first listener's */
    bool selected;
    bool is_in_total; /* carried over from removed detail, so a total counts it too */

    /* The heap's own. */
    uint32_t holders; /* its address or handle, and its mappings */
    mt_block *older, *newer;
};

/* Either function may be NULL. `end_ns` is when the call that ended the block returned. */
typedef struct {
    void *context;
    void (*opened)(void *context, mt_block *block);
    void (*closed)(void *context, mt_block *block, mt_fate fate, uint64_t end_ns);
} mt_heap_listener;

mt_heap *mt_heap_new(const mt_process *process, mt_heap_listener listener);

/* Adds a listener before the first step, which spares it a heap of its own. */
void mt_heap_share(mt_heap *heap, mt_heap_listener listener);

/* Takes every step, selected or not. */
void mt_heap_step(mt_heap *heap, const mt_step *step);

/* Closes what is still live, oldest first, and frees the heap. */
void mt_heap_close(mt_heap *heap);

/* An allocation, a launch or any other call that failed for lack of memory. */
static inline bool mt_ran_out_of_memory(const mt_step *step)
{
    return step->event.type == MT_EVENT_CALL && step->event.call.result == MT_RESULT_OUT_OF_MEMORY;
}

#endif
