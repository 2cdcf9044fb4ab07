/* CUPTI serves one client. When the program starts its own, memtrace steps aside first, and goes on
 * with its wrappers. Any thread may call. */
#ifndef MEMTRACE_CUPTI_YIELD_H
#define MEMTRACE_CUPTI_YIELD_H

#include <stdbool.h>

/* Whether the program has already begun to use CUPTI. */
bool mt_yield_has_rival(void);

/* Once CUPTI is open: also catches a client that finds its functions with dlsym. */
void mt_yield_watch_lookups(void);

/* Gives way, and says so once. */
void mt_yield(void);

#endif
