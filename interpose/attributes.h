/* Keeps the code that records a usual call short and in one piece. The driver's own code drives it
 * out of the instruction cache between two calls, so each jump to another function costs more than
 * the few instructions there do. */
#ifndef MEMTRACE_INTERPOSE_ATTRIBUTES_H
#define MEMTRACE_INTERPOSE_ATTRIBUTES_H

/* Runs for every call. All that it calls is inlined into it, unless that is MT_RARE. */
#define MT_HOT __attribute__((hot, flatten, noinline))
/* Does not run for the copies and launches of a tight loop, or only now and then. */
#define MT_RARE __attribute__((cold, noinline))

/* Runs often, but is large and takes long in any case. */
#define MT_APART __attribute__((noinline))

#endif
