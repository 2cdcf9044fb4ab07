/* The process's trace: it begins at the first use of CUDA and ends at exit. Any thread may call. */
#ifndef MEMTRACE_INTERPOSE_RECORD_RECORDER_H
#define MEMTRACE_INTERPOSE_RECORD_RECORDER_H

#include "interpose/record/thread.h"

/* Creates the trace, or warns that it cannot. Once in a process. */
bool mt_recorder_start(void);

/* NULL unless the trace is open. The writer is never freed. */
mt_writer *mt_recorder_writer(void);

uint64_t mt_recorder_start_ns(void);

/* Adds to the calling thread's lane. */
void mt_record(mt_thread *thread, const mt_event *event);
void mt_record_phase(mt_thread *thread, mt_phase_kind kind, uint64_t start_ns, uint64_t end_ns);

/* The id of a text; 0 for NULL, and if there is no room for it. */
uint64_t mt_record_string(const char *text);

/* When the first record was lost because the file could not grow; 0 until then. */
uint64_t mt_recorder_full_since_ns(void);

/* Marks the clean end and prints the closing line; or, unless `keep`, removes the trace. */
void mt_recorder_finish(bool keep);

#endif
