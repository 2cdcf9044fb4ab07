/* Reduces every form of copy to two addresses, their kinds, a direction and a size. Stateless. */
#ifndef MEMTRACE_INTERPOSE_CALLS_COPIES_H
#define MEMTRACE_INTERPOSE_CALLS_COPIES_H

#include "interpose/calls/arguments.h"
#include "interpose/calls/kinds.h"

/* Returns the device that the copy's memory is on, or -1 if that is not known. */
int mt_copy_describe(const mt_args *args, mt_kinds *kinds, mt_call *call);

/* One item of a batch that CUDA has accepted, so that its lists can be read. */
void mt_copy_describe_item(const mt_args *args, size_t index, mt_part *part);

/* The kind of an address that a call takes to be on the device. */
mt_kind mt_device_memory_kind(uint64_t address);

/* Whether a call that can add any sort of node to a graph adds a copy. */
bool mt_node_is_copy(const mt_args *args);

#endif
