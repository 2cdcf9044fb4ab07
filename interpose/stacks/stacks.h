/* Call stacks, each defined in the trace once and known by its id from then on. Any thread may
 * call, but not while it holds a lock. */
#ifndef MEMTRACE_INTERPOSE_STACKS_STACKS_H
#define MEMTRACE_INTERPOSE_STACKS_STACKS_H

#include "interpose/record/thread.h"

/* Loads libunwind; there are no stacks before. It takes the lock of dlopen (loader.h), so it is for
 * a thread in which the driver has just done the same. */
void mt_stacks_start(void);

/* The same for any other thread, which waits only briefly while a new one does the loading. */
void mt_stacks_start_aside(void);

/* The calling thread's stack; 0 if there is no way to take one. */
uint64_t mt_stack_here(mt_thread *thread, uint64_t now_ns);

/* The same if the stack is one that the thread keeps repeating, which takes no time to speak of.
 * Else 0. */
uint64_t mt_stack_repeated(mt_thread *thread, uint64_t now_ns);

/* Keeps the calling thread's Python frames for a worker's upload (interpose/python/handoff.h). */
void mt_stack_offer(const mt_thread *thread, uintptr_t address);

/* A stack of one frame. */
uint64_t mt_stack_of_instruction(uint64_t address);

#endif
