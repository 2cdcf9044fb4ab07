/* What is being collected now. Owns every change to that: it switches CUPTI through the hooks of an
 * mt_gpu_source and writes the COVERAGE record. Any thread may call, except from CUPTI's buffer
 * callbacks: changes take a lock that is held while CUPTI flushes. */
#ifndef MEMTRACE_INTERPOSE_RECORD_COVERAGE_H
#define MEMTRACE_INTERPOSE_RECORD_COVERAGE_H

#include "trace/error.h"
#include "trace/records.h"

/* The state is the mt_sees bits of what could be collected, then these reasons not to, then a count
 * of changes. */
typedef enum {
    MT_HOLD_SAMPLING = 1 << 8, /* light mode, between windows */
    MT_HOLD_TIMER = 1 << 9,    /* before the delay, or after the duration */
    MT_HOLD_PROFILER_API = 1 << 10,
    MT_HOLD_BY_USER = MT_HOLD_TIMER | MT_HOLD_PROFILER_API,
    MT_HOLD_ANY = MT_HOLD_SAMPLING | MT_HOLD_BY_USER,
} mt_hold;

typedef struct mt_gpu_source {
    /* Switches MT_SEES_GPU and MT_SEES_PAGING to match `sees`. Returns the bit that failed, or 0.
     */
    unsigned (*collect)(unsigned sees, mt_error *error);
    /* Delivers the records of finished work. */
    void (*flush)(void);
    /* Waits a bounded time for the work in flight, and delivers every record. False if it
     * has never had one of the GPU's work. */
    bool (*drain)(void);
    /* Drains, and frees CUPTI for another client. */
    void (*release)(void);
} mt_gpu_source;

uint64_t mt_coverage_state(void);

static inline bool mt_coverage_times_gpu(uint64_t state)
{
    return (state & (MT_SEES_GPU | MT_HOLD_ANY)) == MT_SEES_GPU;
}

/* Nothing is written until one of the next two says whether CUPTI is there. The first record then
 * holds from the start of the trace. */
void mt_coverage_attach(const mt_gpu_source *source);
/* Drops the source, if there is one. False if CUPTI had already been given up. */
bool mt_coverage_detach(mt_coverage_cause cause, const char *reason);
bool mt_coverage_is_settled(void);

void mt_coverage_gain(unsigned sees);

void mt_coverage_hold(mt_hold reason, bool held);

/* Turns unified-memory events on, or records why not. Only the first call does anything. */
void mt_coverage_want_paging(void);

/* Flushes the source, and stops collecting if the file can no longer grow. */
void mt_coverage_flush(void);

/* A timed call has queued work, so a source that stays silent to the end is broken. */
void mt_coverage_expect_gpu_record(void);

/* At exit, before CUPTI is torn down: after this it is never called again. */
void mt_coverage_close_source(bool drain);

#endif
