/* CUPTI's callbacks for the calls in the table. Subscribe and unsubscribe from one thread at a
 * time.
 *
 * They stay on even while nothing is recorded. If one is switched off between a call's start and
 * its end, CUPTI takes the thread to be inside that call for ever, and gives all its later work one
 * correlation id. */
#ifndef MEMTRACE_CUPTI_CALLBACKS_H
#define MEMTRACE_CUPTI_CALLBACKS_H

#include "cupti/library.h"

CUptiResult mt_callbacks_subscribe(void);
void mt_callbacks_unsubscribe(void);

/* The rest of cuInit, from now on, is a phase of the calling thread. */
void mt_callbacks_await_driver(uint64_t now_ns);

#endif
