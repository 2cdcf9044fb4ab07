/* The library's life in a process: loading, the first use of CUDA, fork and exit. Any thread may
 * call. A process that never uses CUDA gets two environment variables and nothing else. */
#ifndef MEMTRACE_INTERPOSE_PROCESS_PROCESS_H
#define MEMTRACE_INTERPOSE_PROCESS_PROCESS_H

#include <stdbool.h>

/* CUDA is in use: starts the trace, if that has not been tried. False if there is none. */
bool mt_process_start(void);

/* The driver has called the library, which will now say whether CUPTI works. */
void mt_process_note_injection(void);

/* A wrapped call has returned, so the driver has had its chance. If it did not call the library,
 * records and says why. */
void mt_process_explain_no_injection(void);

/* True in a child forked after CUDA was in use. CUDA fails there, and CUPTI hangs. */
bool mt_process_inherited_cuda(void);

/* Drains the GPU at exit, ahead of the exit handlers that have been registered so far. */
void mt_process_drain_at_exit(void);

#endif
