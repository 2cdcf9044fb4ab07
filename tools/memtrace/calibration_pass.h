/* One run of the reference kernels' executable, whose lines become parts of a reference document.
 * Main thread only. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_CALIBRATION_PASS_H
#define MEMTRACE_TOOLS_MEMTRACE_CALIBRATION_PASS_H

#include "trace/error.h"

#include <jansson.h>

typedef struct {
    int device;
    int budget_ms;
    const char *tracer;     /* the library to preload, or NULL for the untraced pass */
    const char *trace_path; /* where that library writes */
    bool stop_if_busy;      /* fail as soon as other work is seen on the GPU */
    const char *boost;      /* the library to preload for the pass that measures staging, or NULL */
} mt_calibration_pass;

/* Adds "machine" and "curves" to the document, or in the traced pass "traced"; and "busy". */
bool mt_calibration_pass_run(const mt_calibration_pass *pass, json_t *document, mt_error *error);

#endif
