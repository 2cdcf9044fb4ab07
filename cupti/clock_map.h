/* CUPTI's times on the trace's clock. CUPTI is left on its own clock, because a client that takes
 * over from memtrace expects that one, and setting a clock twice corrupts records. Any thread may
 * call. */
#ifndef MEMTRACE_CUPTI_CLOCK_MAP_H
#define MEMTRACE_CUPTI_CLOCK_MAP_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t offset_ns;         /* CUPTI's time less the trace's, modulo 2^64 */
    uint64_t earlier_offset_ns; /* before the system's clock was last set */
    uint64_t first_ns;          /* no record can lie outside these two */
    uint64_t now_ns;
} mt_clock_map;

/* Compares the clocks. Do so for each buffer, so that a run of days follows any change. */
mt_clock_map mt_clock_map_now(void);

/* False if CUPTI's times are missing or cannot be right. */
bool mt_clock_map_convert(const mt_clock_map *clock_map, uint64_t start, uint64_t end,
                          uint64_t *start_ns, uint64_t *duration_ns);

#endif
