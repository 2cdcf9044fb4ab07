/* The table of CUDA calls as data. It is constant, so any thread may read it. */
#ifndef MEMTRACE_INTERPOSE_CALLS_CALLS_H
#define MEMTRACE_INTERPOSE_CALLS_CALLS_H

#include "trace/records.h"

#include <stdbool.h>

typedef enum {
    MT_ABI_ANY,
    MT_ABI_ONLY_12,
    MT_ABI_ONLY_13,
    /* One symbol with two signatures, and so two rows. */
    MT_ABI_BEFORE_13,
    MT_ABI_CHANGED_IN_13,
} mt_abi;

/* The bits below these are mt_call_flag, and go into the record as they are. */
typedef enum {
    MT_TRAIT_PER_THREAD = 1 << 16, /* stream 0 is the per-thread default stream */
    MT_TRAIT_FREQUENT = 1 << 17,   /* light mode records it only inside a window */
    MT_TRAIT_PINNED = 1 << 18,     /* this and the next two: what it allocates, if not `device` */
    MT_TRAIT_MANAGED = 1 << 19,
    MT_TRAIT_ARRAY = 1 << 20,
    MT_TRAIT_VARIABLE = 1 << 21, /* looks up a module's variable, which may be __managed__ */
    MT_TRAIT_UNLOADS = 1 << 22,  /* kernel handles may be reused after it */
    /* Queues a host function or a signal to or from the host, which may then write any buffer. */
    MT_TRAIT_HOST_WORK = 1 << 23,
    MT_TRAIT_BEGINS_CAPTURE = 1 << 24,
    MT_TRAIT_ENDS_CAPTURE = 1 << 25,
    MT_TRAIT_PROFILER_START = 1 << 26,
    MT_TRAIT_PROFILER_STOP = 1 << 27,
    MT_TRAIT_UNSTAGED = 1 << 28, /* it may return before it has written pageable memory */
} mt_trait;

enum {
    MT_MAX_ARGUMENTS = 9,
    MT_MAX_API_NAME_BYTES = 64,
};

typedef struct {
    const char *symbol;
    uint32_t traits;
    uint16_t callback_id; /* 0: seen only by its wrapper */
    uint8_t abi;          /* mt_abi */
    uint8_t call_class;   /* mt_call_class */
    uint8_t role_count;
    uint8_t roles[MT_MAX_ARGUMENTS]; /* mt_role */
} mt_api;

typedef enum {
#define MT_RUNTIME(symbol, abi, ...) MT_API_##symbol##_##abi,
/* By id, because cuda.h defines some of the names as macros. */
#define MT_DRIVER(symbol, id, ...) MT_API_DRIVER_##id,
#include "interpose/calls/call_table.h"
    MT_API_COUNT
} mt_api_index;

extern const mt_api mt_apis[MT_API_COUNT];

/* The symbol without the suffixes that users never type. */
void mt_api_name(const mt_api *api, char name[MT_MAX_API_NAME_BYTES]);

/* Whether the call puts a copy, a memset or a kernel on the GPU. */
static inline bool mt_api_queues_work(const mt_api *api)
{
    return api->call_class == MT_CALL_COPY || api->call_class == MT_CALL_MEMSET ||
           api->call_class == MT_CALL_LAUNCH || api->call_class == MT_CALL_GRAPH_LAUNCH;
}

#endif
