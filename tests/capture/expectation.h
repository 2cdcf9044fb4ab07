/* A test program writes the calls that it expects in its trace to this file, in its folder. */
#ifndef MEMTRACE_TESTS_CAPTURE_EXPECTATION_H
#define MEMTRACE_TESTS_CAPTURE_EXPECTATION_H

#include "trace/records.h"

#define EXPECTATIONS_FILE "expected"

/* Class, flags, result, bytes, direction and kinds must match. Other fields must unless 0. */
typedef struct {
    char api[48];
    int line;
    mt_call call;
} expectation;

/* For one of the fields that are otherwise always compared. */
#define ANY UINT64_MAX

#endif
