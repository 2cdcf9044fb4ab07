/* Turns code addresses into a module id and an offset, and defines each module in the trace when it
 * is first met. Any thread may call, but not while it holds a lock. */
#ifndef MEMTRACE_INTERPOSE_STACKS_MODULES_H
#define MEMTRACE_INTERPOSE_STACKS_MODULES_H

#include "trace/writer.h"

/* Writes a pair for each address that is not memtrace's own, and returns how many. Code in no
 * module gets module 0 and its address. */
size_t mt_modules_locate(mt_writer *writer, void *const *addresses, size_t count, uint64_t *pairs);

#endif
