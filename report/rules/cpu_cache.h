/* How the CPU's cache changes what pinning gains. It works in two opposite ways.
 *
 * A buffer is "in use" if the CPU works on it between its copies. A pinned copy of it is slower
 * than the reference's, because the GPU has to take each line out of the cache. The cache holds
 * only so much, so copies that follow each other with no work between them share that cost.
 *
 * If the CPU never touches a buffer, only the driver's staging drags it through the cache. That
 * drives an interpreter out, which runs slowly until it is back: the "refill". A pinned copy leaves
 * the interpreter in place.
 *
 * The caller owns the states, which are zeroed at first. One thread at a time. */
#ifndef MEMTRACE_REPORT_RULES_CPU_CACHE_H
#define MEMTRACE_REPORT_RULES_CPU_CACHE_H

#include "report/rules/rule.h"

/* Sums over one line's pageable copies. */
typedef struct {
    uint64_t copies;
    double alone_ns;  /* the cost of being in use, if each copy had the cache to itself */
    double shared_ns; /* the same, with the cache shared */
    double refill_ns;
} mt_cache_effects;

/* Of a process: its last pageable copy. */
typedef struct {
    mt_cache_effects *line;
    size_t thread;
    uint64_t outside_ns;
    double most_refill_ns;
    uint64_t bytes_in_use; /* copied since the host last had time for work, that copy included */
} mt_cpu_cache;

/* A pageable copy, with what the rule has worked out about it. Times are NAN without a reference.
 */
typedef struct {
    const mt_step *step;
    uint64_t outside_ns; /* its start, on a clock that stops during copies and waits */
    double work_ns;      /* what the CPU needs to work through its buffer */
    double pinned_ns;    /* what it would take from pinned memory, queued among others */
    bool is_in_use;
} mt_cache_copy;

/* Takes the process's pageable copies in order. Returns what this one would lose to its buffer's
 * being in use. */
double mt_cpu_cache_add(mt_cpu_cache *cache, mt_cache_effects *line, const mt_check *check,
                        mt_cache_copy copy);

/* One copy's part of its line's cost of being in use. */
double mt_cache_in_use_ns(const mt_cache_effects *line, const mt_check *check, const mt_call *copy);

/* The mean refill after one of the line's copies. */
double mt_cache_refill_ns(const mt_cache_effects *line);

#endif
