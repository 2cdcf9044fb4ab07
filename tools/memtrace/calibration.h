/* Runs the reference kernels and keeps their result in the cache. Progress goes to stderr. Main
 * thread only.
 *
 * There are three processes. The first measures every curve. The second repeats small copies,
 * launches and managed faults under libmemtrace.so, which gives the tracer's cost. The third
 * repeats large pageable copies under libmemtrace-boost.so, on the cores that the command was
 * given.
 *
 * The GPU counts as busy if other programs hold it for over 10% of the time, or if its link
 * carries over 100 MB/s while the kernels are idle. Such a result is not cached. */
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
