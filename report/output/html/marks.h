/* Events on a time axis, in bounded memory. A series holds a mark for each event until its pool is
 * full. Then the longest series merge their short events by cells of time, which double as often
 * as needed, so rare and long events stay exact beside millions of small ones. One thread. */
#ifndef MEMTRACE_REPORT_OUTPUT_HTML_MARKS_H
#define MEMTRACE_REPORT_OUTPUT_HTML_MARKS_H

#include "report/containers.h"

/* A mark's site or name, once it has merged events that differ in that. */
extern const char mt_mixed[];

typedef struct {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t busy_ns; /* the sum of the events' durations */
    uint64_t count;
    uint64_t amount;  /* summed; in a series of levels, the highest */
    const char *site; /* borrowed, and compared by address; may be NULL */
    const char *name;
} mt_mark;

typedef struct {
    MT_ARRAY(mt_mark) marks;
    unsigned cell_bits; /* a cell is 2 to this power ns long; 0 while nothing is merged */
    bool is_level;
} mt_series;

/* Zeroed but for its budget at first. It holds more marks only if it has more series. */
typedef struct {
    size_t budget;
    size_t mark_count;
    MT_ARRAY(mt_series *) series;
} mt_pool;

/* The pool owns it. */
mt_series *mt_pool_series(mt_pool *pool);

/* Marks should come in order of start. */
void mt_pool_add(mt_pool *pool, mt_series *series, const mt_mark *mark);

void mt_pool_empty(mt_pool *pool, mt_series *series);
void mt_pool_shrink(mt_pool *pool, size_t mark_count);
void mt_pool_release(mt_pool *pool);

#endif
