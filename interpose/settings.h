/* The settings. They are read once, when the process first uses CUDA, so that other processes stay
 * silent about a bad one. Any thread may call. */
#ifndef MEMTRACE_INTERPOSE_SETTINGS_H
#define MEMTRACE_INTERPOSE_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *output;
    const char *cupti;
    const char *libunwind;
    uint64_t max_bytes;
    uint64_t delay_ns;
    uint64_t duration_ns;
    uint64_t run_id; /* 0 if not set */
    bool light;
    bool hash;
    bool quiet;
    bool profiler_api;
    bool paging;
    bool samples;
} mt_settings;

const mt_settings *mt_setting(void);

#endif
