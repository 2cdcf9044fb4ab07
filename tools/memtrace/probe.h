/* The NVIDIA driver, asked directly, for `doctor`. It is opened by name, so memtrace itself links
 * no CUDA. Main thread only. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_PROBE_H
#define MEMTRACE_TOOLS_MEMTRACE_PROBE_H

#include "trace/error.h"

#include <stddef.h>

typedef struct {
    char name[256];
    size_t memory_bytes;
} mt_probed_gpu;

/* The newest CUDA that the driver supports, as 13000 for 13.0. The others need this to have
 * succeeded. */
bool mt_probe_driver(int *version, mt_error *error);

bool mt_probe_gpu_count(int *count, mt_error *error);
bool mt_probe_gpu(int index, mt_probed_gpu *gpu, mt_error *error);

/* One small copy to the first GPU and one small managed allocation, for the tracer to see. */
bool mt_probe_work(mt_error *error);

#endif
