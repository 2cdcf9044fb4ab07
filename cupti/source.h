/* CUPTI as the source of GPU records. interpose/record/coverage.h calls the hooks, one at a time.
 */
#ifndef MEMTRACE_CUPTI_SOURCE_H
#define MEMTRACE_CUPTI_SOURCE_H

#include "interpose/record/coverage.h"

extern const mt_gpu_source mt_cupti_source;

#endif
