/* Runs the reference kernels and keeps their result in the cache. Progress goes to stderr. Main
 * thread only. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_CALIBRATION_H
#define MEMTRACE_TOOLS_MEMTRACE_CALIBRATION_H

#include "report/reference/reference.h"
#include "trace/reader.h"

/* Measures, once any other calibration has ended, and caches the result unless the GPU was busy.
 * A result that cannot be cached is still returned, with a warning. The caller frees it. */
mt_reference *mt_calibrate(int device, mt_error *error);

/* Calibrates only if the trace names a GPU and the cache has nothing for its configuration. False
 * if there is still no reference, which need not stop the caller. */
bool mt_calibrate_for_trace(const mt_trace *trace, mt_error *error);

#endif
