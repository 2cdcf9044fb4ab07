/* The tracer's table of CUDA calls, by the names that profiles give them. Any thread. */
#ifndef MEMTRACE_REPORT_IMPORT_APIS_H
#define MEMTRACE_REPORT_IMPORT_APIS_H

#include "interpose/calls/calls.h"

typedef struct {
    char name[MT_MAX_API_NAME_BYTES]; /* without the suffixes that users never type */
    bool is_known;
    mt_call_class call_class;
    uint32_t traits; /* mt_call_flag and mt_trait bits */
} mt_named_api;

/* `name` may be as in "cudaMemcpyAsync_ptsz_v7000". */
mt_named_api mt_api_named(const char *name);

#endif
