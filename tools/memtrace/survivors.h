/* Finds what a traced program left running, as one that turns itself into a daemon does. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_SURVIVORS_H
#define MEMTRACE_TOOLS_MEMTRACE_SURVIVORS_H

#include <stdint.h>
#include <sys/types.h>

/* A process that was started with this run id in its environment; 0 if there is none. */
pid_t mt_find_survivor(uint64_t run_id);

#endif
