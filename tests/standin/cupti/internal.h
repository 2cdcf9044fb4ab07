/* What the files of the stand-in libcupti share. Any thread may call these. */
#ifndef MEMTRACE_TESTS_STANDIN_CUPTI_INTERNAL_H
#define MEMTRACE_TESTS_STANDIN_CUPTI_INTERNAL_H

#include "tests/standin/private.h"

/* callbacks.c: attaches to the driver. Every entry point begins with this. */
CUptiResult standin_cupti_start(void);

/* activity.c */
void standin_cupti_record(const standin_activity *activity);
uint64_t standin_cupti_time_ns(uint64_t monotonic_ns);

/* buffers.c. A buffer is handed back only when all its work is done, unless that is forced. */
void standin_buffer_append(const standin_activity *activity);
void standin_buffer_drop(void);

/* records.c: the layouts of NVIDIA's headers. */
enum {
    STANDIN_MAX_RECORD_BYTES = 512
};
size_t standin_record_bytes(CUpti_ActivityKind kind);
void standin_record_write(const standin_activity *activity, void *record);
/* Work that ends after `now_ns`, on CUPTI's clock, loses its times. */
void standin_record_cut_short(CUpti_Activity *record, uint64_t now_ns);

#endif
