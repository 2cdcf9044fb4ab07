/* Samples of where Python's main thread is between its CUDA calls, so that a report can say which
 * line a pause was spent on. The monitor thread reads the frames from outside: the program gets no
 * signal and is never stopped. */
#ifndef MEMTRACE_INTERPOSE_STACKS_SAMPLER_H
#define MEMTRACE_INTERPOSE_STACKS_SAMPLER_H

#include "interpose/record/thread.h"

/* Call it before the monitor thread starts, in a forked child too. */
void mt_sampler_start(void);

/* Takes a sample if one is due, and returns when to be called again: UINT64_MAX if there is no
 * hurry. Only the monitor thread calls it. */
uint64_t mt_sampler_run(uint64_t now_ns);

/* Each thread calls the rest for itself. This one says that the thread started the interpreter,
 * which is otherwise taken to be the process's first thread. */
void mt_sampler_follow(const mt_thread *thread);

/* These bracket the thread's outermost call. */
void mt_sampler_note_call(const mt_thread *thread);
void mt_sampler_note_return(const mt_thread *thread, uint64_t end_ns);

#endif
