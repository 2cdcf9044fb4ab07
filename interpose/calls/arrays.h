/* Sizes of CUDA arrays, which calls give in elements. Any thread may call. */
#ifndef MEMTRACE_INTERPOSE_CALLS_ARRAYS_H
#define MEMTRACE_INTERPOSE_CALLS_ARRAYS_H

#include "interpose/calls/arguments.h"

/* What an array allocation asks for, without the padding that the driver adds. */
uint64_t mt_array_bytes(const mt_args *args);

/* Remembers the element size of a new array. */
void mt_array_created(const mt_args *args, uint64_t array);

/* 0 if it is not known. */
uint64_t mt_array_element_bytes(const void *array);

#endif
