/* Memory for steps that are taken one after another, and given up in the same order. Steps lie in
 * that order too, which lets the CPU fetch them ahead. One thread at a time. The arena owns them.
 *
 * A step's number is its place among all the steps of its trace. */
#ifndef MEMTRACE_REPORT_LOAD_ARENA_H
#define MEMTRACE_REPORT_LOAD_ARENA_H

#include "report/load/slot.h"

enum {
    MT_CACHE_LINE_BYTES = 64,
    MT_PREFETCH_STEPS = 6,
};

#define MT_WHOLE_LINES(bytes)                                                                      \
    (((bytes) + MT_CACHE_LINE_BYTES - 1) / MT_CACHE_LINE_BYTES * MT_CACHE_LINE_BYTES)

/* After calls, operations have the most fields. */
enum {
    MT_CALL_STEP_BYTES = MT_WHOLE_LINES(sizeof(mt_slot)),
    MT_OTHER_STEP_BYTES = MT_WHOLE_LINES(offsetof(mt_slot, step.event.op) + sizeof(mt_op)),
};

/* Starts to fetch a step that the other thread had last. GCC drops the call unless it inlines it.
 */
static inline __attribute__((always_inline)) void mt_prefetch_step(const void *step,
                                                                   size_t step_bytes)
{
#pragma GCC unroll 16
    for (size_t at = 0; at < step_bytes; at += MT_CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)step + at, 1);
}

/* The same for the step that lies a little further on in the arena. */
static inline __attribute__((always_inline)) void mt_prefetch_later_step(const void *step,
                                                                         size_t step_bytes)
{
    mt_prefetch_step((const char *)step + MT_PREFETCH_STEPS * step_bytes, step_bytes);
}

typedef struct mt_arena_block mt_arena_block;

/* Zeroed at first. */
typedef struct {
    char *next;
    char *end;
    mt_arena_block *oldest;
    mt_arena_block *unpinned; /* the oldest that mt_arena_pin has not reached */
    mt_arena_block *newest;
    mt_arena_block *spare;
} mt_arena;

/* The step is not zeroed. Numbers must rise, and all the steps of an arena are of one size. */
mt_slot *mt_arena_take(mt_arena *arena, size_t step_bytes, uint64_t number);

/* Says that the steps below `number` are needed until those below `until` are done with. */
void mt_arena_pin(mt_arena *arena, uint64_t number, uint64_t until);

/* Says that the steps below `number` are done with. */
void mt_arena_release(mt_arena *arena, uint64_t number);

void mt_arena_free(mt_arena *arena);

#endif
