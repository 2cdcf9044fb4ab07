/* CUPTI's callbacks for the calls in the table. Switch them from one thread at a time. */
#ifndef MEMTRACE_CUPTI_CALLBACKS_H
#define MEMTRACE_CUPTI_CALLBACKS_H

#include "cupti/library.h"

CUptiResult mt_callbacks_subscribe(void);
void mt_callbacks_unsubscribe(void);

/* Launches, event records and queries, which slow the program merely by being subscribed. */
void mt_callbacks_switch_frequent(bool on);

/* The rest of cuInit, from now on, is a phase of the calling thread. */
void mt_callbacks_await_driver(uint64_t now_ns);

#endif
