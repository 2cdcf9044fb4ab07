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

typedef struct mt_block mt_block;

struct mt_block {
    const mt_place *place;
    mt_call call;
    bool selected;
    bool is_in_total; /* carried over from removed detail, so a total counts it too */
    void *user;       /* the listener's */

    /* The heap's own. */
    mt_block *older, *newer;
    uint64_t holders; /* its address or handle, and its mappings */
};

/* Either function may be NULL. `end_ns` is when the call that ended the block returned. */
typedef struct {
    void *context;
    void (*opened)(void *context, mt_block *block);
    void (*closed)(void *context, mt_block *block, mt_fate fate, uint64_t end_ns);
} mt_heap_listener;

typedef struct mt_heap mt_heap;

mt_heap *mt_heap_new(const mt_process *process, mt_heap_listener listener);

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
