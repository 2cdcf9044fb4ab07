/* Fills a call's record from its arguments. Stateless. */
#ifndef MEMTRACE_INTERPOSE_CALLS_DESCRIBE_H
#define MEMTRACE_INTERPOSE_CALLS_DESCRIBE_H

#include "interpose/calls/arguments.h"
#include "interpose/calls/kinds.h"

/* Before the call. Returns the device that it is about, or -1 for the thread's current one. */
int mt_describe_request(const mt_api *api, const mt_args *args, mt_kinds *kinds, mt_call *call);

/* After the call has succeeded: what it returned, and the sum of a batch. */
void mt_describe_outcome(const mt_api *api, const mt_args *args, mt_call *call);

/* One item of a batch that has succeeded. */
void mt_describe_item(const mt_api *api, const mt_args *args, size_t index, mt_part *part);

#endif
