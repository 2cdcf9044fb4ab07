/* The frame of a scoreboard case in CUDA C++. `PROGRAM FORM...` calls run_case once for each form,
 * and prints "run FORM START_NS END_NS CHECKSUM" for each. Only the main thread calls these. */
#ifndef MEMTRACE_TESTS_FIELD_FRAME_H
#define MEMTRACE_TESTS_FIELD_FRAME_H

#include "kernels/check.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each case defines this. It returns a checksum of its results, which all forms must share. */
uint64_t run_case(void);

/* Whether this run is of that form. A form that the case never asks about is an error. */
bool form_is(const char *name);

/* Each waits for the GPU and then reads the clock. What lies between them is the case's time. */
void start_clock(void);
void stop_clock(void);

/* Stops the clock without checking for CUDA errors, for a case that fails on purpose. */
void stop_clock_unchecked(void);

/* Keeps the CPU busy, standing in for a program's own work on the host. Any thread may call it. */
void host_work(unsigned duration_us);

#ifdef __cplusplus
}
#endif

#endif
