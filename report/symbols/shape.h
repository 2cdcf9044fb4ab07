/* What the x86-64 code around a call gives away in a binary without symbols. One thread at a time
 * for each binary. */
#ifndef MEMTRACE_REPORT_SYMBOLS_SHAPE_H
#define MEMTRACE_REPORT_SYMBOLS_SHAPE_H

#include "report/symbols/binary.h"

/* Stored in packed traces. */
typedef enum {
    MT_SHAPE_PLAIN,
    MT_SHAPE_RETURNS_RESULT,  /* unoptimised code that returns what the call returned */
    MT_SHAPE_RETURNS_NOTHING, /* unoptimised code that ends with the call */
    MT_SHAPE_LAUNCH_ENTRY,    /* the static runtime's cudaLaunchKernel */
} mt_call_shape;

mt_call_shape mt_shape_of_call(mt_binary *binary, uint64_t return_address);

#endif
