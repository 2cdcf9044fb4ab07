/* Finds the arguments of a launch that point into pinned memory, which kernels reach across the
 * bus. Any thread may call. */
#ifndef MEMTRACE_INTERPOSE_CALLS_ZERO_COPY_H
#define MEMTRACE_INTERPOSE_CALLS_ZERO_COPY_H

#include "interpose/calls/arguments.h"

enum {
    MT_MAX_MAPPED_ARGUMENTS = 16
};

typedef struct {
    size_t count;
    struct {
        uint64_t address;
        uint64_t bytes;     /* to the end of its allocation */
        uint64_t parameter; /* its index plus 1, if the pointer is the whole parameter; else 0 */
    } items[MT_MAX_MAPPED_ARGUMENTS];
} mt_mapped_arguments;

/* False while the process has too little pinned memory for a scan to find anything. */
bool mt_zero_copy_is_possible(void);

/* For a driver launch that has succeeded. Adds to `found`. */
void mt_zero_copy_scan(const mt_args *args, mt_mapped_arguments *found);

/* After code is unloaded, another kernel may get the same handle. */
void mt_zero_copy_forget_kernels(void);

#endif
