/* Another tool's profile, in terms that are the same for every tool. A reader adds what it finds in
 * any order, and convert.h takes it out in order of time. The bulk waits in a temporary SQLite
 * database, which sorts on disk, so memory does not grow with the profile.
 *
 * One thread at a time. The first failure is kept, and whatever is added after it is dropped. */
#ifndef MEMTRACE_REPORT_IMPORT_PROFILE_H
#define MEMTRACE_REPORT_IMPORT_PROFILE_H

#include "report/containers.h"
#include "report/import/evidence.h"
#include "report/symbols/sites.h"

/* Of spans with the same times, the earlier kind encloses the later. */
typedef enum {
    MT_SPAN_RANGE,    /* an NVTX range, or the like */
    MT_SPAN_PYTHON,   /* a Python function, named "file(line): function", or anything it calls */
    MT_SPAN_OPERATOR, /* a framework's, such as aten::copy_ */
    MT_SPAN_CALL,     /* of a CUDA function */
} mt_span_kind;

/* A stretch of a thread's time. Times in a profile count from its `epoch_ns`. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    uint64_t thread;
    uint32_t kind;        /* mt_span_kind */
    uint32_t name;        /* from mt_profile_name */
    uint32_t correlation; /* calls: CUPTI's id */
    uint32_t result;      /* calls */
    uint32_t backtrace;   /* calls: from mt_profile_backtrace; 0 if there is none */
    uint32_t caller_line; /* Python: the line that called it; 0 if not known */
} mt_span;

typedef enum {
    MT_DETAIL_OP,     /* the call queued GPU work */
    MT_DETAIL_ORDER,  /* it named a stream, an event or both */
    MT_DETAIL_MEMORY, /* it allocated or freed */
} mt_detail_kind;

/* What a profile says about a call's arguments, in records apart from the call. */
typedef struct {
    int64_t start_ns, end_ns; /* of an operation */
    uint64_t address, bytes;
    uint32_t stream; /* CUPTI's id; 0 if none */
    uint32_t event;  /* CUPTI's id plus 1; 0 if none */
    uint32_t device;
    uint8_t kind; /* mt_detail_kind */
    uint8_t op_kind, direction, src_kind, dst_kind;
} mt_detail;

typedef enum {
    MT_STREAM_IS_DEFAULT = 1,
    MT_STREAM_IS_BLOCKING,
    MT_STREAM_IS_NON_BLOCKING,
} mt_stream_kind;

typedef struct {
    int device; /* or MT_PROCESS */
    const char *key;
    char *value;
} mt_fact;

typedef struct {
    size_t index;
    uint64_t pid;
    int64_t first_ns, last_ns; /* of its life, as far as the profile covers it */
    uint64_t lost_records;
    unsigned lacks;         /* MT_NEEDS bits */
    mt_framework framework; /* as its kernels or operators show */
    bool uses_cuda, has_ops, has_rank;
    MT_ARRAY(mt_fact) facts;
    mt_map stream_kinds; /* CUPTI's id -> mt_stream_kind; other streams are non-blocking */
} mt_profiled;

/* A native frame. Profiles give its address in the process, but not where the module lay. */
typedef struct {
    uint32_t module, function, file; /* names; 0 if not known */
    uint32_t line;
    uint64_t address;
} mt_backtrace_frame;

typedef struct {
    size_t count;
    mt_backtrace_frame frames[];
} mt_backtrace;

typedef struct mt_profile_parts mt_profile_parts;

typedef struct {
    const char *path;
    char *tool; /* "Nsight Systems 2025.3" */
    uint64_t epoch_ns;
    bool has_results; /* of calls */
    MT_ARRAY(mt_profiled *) processes;
    MT_ARRAY(mt_backtrace *) backtraces; /* by number less 1 */
    MT_ARRAY(char *) notes;              /* for the user */
    bool failed;
    mt_error error;
    mt_profile_parts *parts;
} mt_profile;

/* A name that is longer is cut. */
enum {
    MT_MAX_NAME_BYTES = 4096
};

mt_profile *mt_profile_new(const char *path);
void mt_profile_free(mt_profile *profile);

/* Puts the file's path before the message. Returns false. */
bool mt_profile_fail(mt_profile *profile, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* `key` is the reader's own, and tells processes apart. Never NULL. */
mt_profiled *mt_profile_process(mt_profile *profile, uint64_t key);
/* Copies the value, but not the key. NULL and "" are no fact. */
void mt_profiled_fact(mt_profiled *process, int device, const char *key, const char *value);
void mt_profiled_stream(mt_profiled *process, uint32_t stream, mt_stream_kind kind);
/* Extends the process's life, as its calls and events do. */
void mt_profile_cover(mt_profile *profile, mt_profiled *process, int64_t start_ns, int64_t end_ns);

/* Equal texts get the same number, and "" gets 0. */
uint32_t mt_profile_name(mt_profile *profile, const char *text);
/* The same for a range. Programs number those, so after very many they go without a name. */
uint32_t mt_profile_range_name(mt_profile *profile, const char *text);
const char *mt_profile_text(const mt_profile *profile, uint32_t name);

/* Innermost first. Equal backtraces get the same number. */
uint32_t mt_profile_backtrace(mt_profile *profile, const mt_backtrace_frame *frames, size_t count);

void mt_profile_add_span(mt_profile *profile, mt_profiled *process, mt_span span);
void mt_profile_add_detail(mt_profile *profile, mt_profiled *process, uint32_t correlation,
                           mt_detail detail);
/* An operation, a phase or a paging event. Its `name` is the profile's, and its `stack` a
 * backtrace's number. A phase of thread 0 belongs to whichever call is under way. */
void mt_profile_add_event(mt_profile *profile, mt_profiled *process, mt_event event);

/* One of the two is NULL. Both are valid until the next item. */
typedef struct {
    const mt_span *span;
    const mt_event *event;
} mt_item;

/* A process's spans and events by start, the longer first. False after the last. Ask for each
 * process in turn, and add nothing more. */
bool mt_profile_next(mt_profile *profile, const mt_profiled *process, mt_item *item);

typedef MT_ARRAY(mt_detail) mt_detail_list;

/* Replaces the list's items with those of one call. */
void mt_profile_details(mt_profile *profile, const mt_profiled *process, uint32_t correlation,
                        mt_detail_list *details);

/* The phase for one of CUPTI's kinds of overhead, by its label. MT_PHASE_COUNT if it is none. */
mt_phase_kind mt_phase_of_overhead(const char *label);

#endif
