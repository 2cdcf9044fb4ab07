/* Brings an untrusted event's numbers into the ranges that analyses index and add by. */
#ifndef MEMTRACE_REPORT_LOAD_SANITIZE_H
#define MEMTRACE_REPORT_LOAD_SANITIZE_H

#include "trace/records.h"

#include <stdbool.h>

/* False for an event of a kind that only a newer memtrace knows, which is to be skipped. */
bool mt_is_known_event(const mt_event *event);

void mt_sanitize_event(mt_event *event);

#endif
