/* Return addresses of the calling thread, from a libunwind that is opened privately: linked to a
 * preloaded library, it would take over the program's C++ exceptions. Any thread may call, but not
 * while it holds a lock. */
#ifndef MEMTRACE_INTERPOSE_STACKS_UNWIND_H
#define MEMTRACE_INTERPOSE_STACKS_UNWIND_H

#include "trace/error.h"

#include <stddef.h>

/* Does nothing once it has succeeded. */
bool mt_unwind_load(mt_error *error);

/* Innermost first. 0 if libunwind is not loaded. */
size_t mt_unwind(void **frames, size_t capacity);

/* False while the thread unwinds in a way that takes no memory, and many times as long. */
bool mt_unwind_is_quick(void);

/* After a module was unloaded. */
void mt_unwind_forget(void);

#endif
