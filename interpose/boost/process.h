/* The library's life in a process: its start, a fork, and the closing line. Any thread. */
#ifndef MEMTRACE_INTERPOSE_BOOST_PROCESS_H
#define MEMTRACE_INTERPOSE_BOOST_PROCESS_H

#include "interpose/boost/settings.h"

#include <stdint.h>

/* Called once the program has loaded the driver. Later calls do nothing. */
void boost_start(void);

/* The program has called the driver. Call this before taking any lock. */
void boost_note_use(void);

/* Whether any of these remedies is on. All are off in the child of a process that has used the
 * driver: CUDA does not work there, our threads are gone, and a lock may be held. */
bool boost_is_on(unsigned remedies);

/* Counts one thing that a remedy did, for the closing line. */
void boost_count(mt_boost_remedy remedy, uint64_t bytes);

#endif
