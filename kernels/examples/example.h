/* The frame of an example: it reads the command line, creates the context, and times each run from
 * then to the end of its work. A comment "site: RULE" marks the line that memtrace must report. */
#ifndef MEMTRACE_KERNELS_EXAMPLES_EXAMPLE_H
#define MEMTRACE_KERNELS_EXAMPLES_EXAMPLE_H

#include "kernels/check.h"

#include <string.h>

typedef void mt_example_run(size_t bytes, int count);

typedef struct {
    size_t bytes; /* the defaults */
    int count;
    mt_example_run *slow; /* NULL if there is nothing to fix */
    mt_example_run *fixed;
    /* NAME=VALUE, if the fix is a setting. CUDA reads it once, so a process then makes one run. */
    const char *fixed_setting;
} mt_example;

#ifdef __cplusplus
extern "C"
#endif
    int
    mt_example_main(int argc, char **argv, mt_example example);

#endif
