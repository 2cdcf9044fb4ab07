/* The names of CUDA's error codes, so that a report needs no CUDA. A test holds them against the
 * toolkit's headers. Any thread. */
#ifndef MEMTRACE_REPORT_RESULT_ERROR_NAMES_H
#define MEMTRACE_REPORT_RESULT_ERROR_NAMES_H

#include <stdbool.h>
#include <stdint.h>

/* "cudaErrorIllegalAddress", or for a driver call "CUDA_ERROR_ILLEGAL_ADDRESS". NULL for a code
 * that this version does not know. */
const char *mt_error_name(uint64_t code, bool of_driver);

#endif
