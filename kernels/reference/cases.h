/* The table of reference cases: each gives one curve of time against size.
 * report/reference/reference.h says what each curve means. Main thread only. */
#ifndef MEMTRACE_KERNELS_REFERENCE_CASES_H
#define MEMTRACE_KERNELS_REFERENCE_CASES_H

#include "kernels/reference/buffers.h"

typedef struct mt_case mt_case;

/* One point of a case. */
typedef struct {
    const mt_case *row;
    const mt_buffers *buffers;
    char *source, *target;
    size_t bytes;
} mt_trial;

/* Does the case's operation `repeats` times, leaves the GPU idle, and returns the nanoseconds that
 * count, which leave out any preparation. */
typedef double mt_measure(const mt_trial *trial, unsigned repeats);

typedef enum {
    MT_IN_ORDER,
    MT_SCATTERED,
    MT_SPARSE,
    MT_ROWS, /* the size is the width of a row, and the time is per row */
} mt_layout;

struct mt_case {
    const char *name;
    mt_measure *measure;
    const size_t *sizes; /* rising, up to SIZE_MAX */
    mt_place from, to;   /* `to` is spoiled before each point and verified after it */
    size_t max_bytes;    /* 0: whatever fits the buffers */
    mt_layout layout;
    bool huge_pages;      /* its fresh mappings ask for them */
    uint64_t sample_ns;   /* the least length of a sample; 0 for the usual one */
    unsigned max_repeats; /* in one sample; 0 for the usual limit */
    bool is_staged;       /* it runs only in the process under libmemtrace-boost.so */
    size_t traced_bytes;  /* the tracer's cost is measured up to this size */
    bool (*prepare)(mt_buffers *buffers); /* false if this machine cannot run it; may be NULL */
};

extern const mt_case mt_cases[];
extern const size_t mt_case_count;

/* The memory that a trial spans, and the distance between the words that it is sure to touch. */
size_t mt_span_bytes(const mt_trial *trial);
size_t mt_stride_bytes(const mt_trial *trial);

/* copies.c */
mt_measure mt_copy_blocking, mt_copy_async, mt_copy_issue, mt_copy_both_ways, mt_copy_peer;
mt_measure mt_copy_in_use;
mt_measure mt_copy_rows, mt_pack_rows, mt_copy_host, mt_copy_host_to_fresh, mt_copy_cold;
/* Queues async copies back to back, and gives the time of each. */
void mt_time_each_copy(const mt_trial *trial, double *times_ns, size_t count);
bool mt_prepare_direct_peer(mt_buffers *buffers);

/* allocations.c */
mt_measure mt_touch_pages, mt_release_pages;
mt_measure mt_allocate_device, mt_allocate_pooled, mt_allocate_pinned, mt_register_pages;
bool mt_prepare_pool(mt_buffers *buffers);
bool mt_prepare_register(mt_buffers *buffers);

/* passes.c */
mt_measure mt_synchronize_idle, mt_launch_many, mt_read_again, mt_read_afresh, mt_write_again;
mt_measure mt_managed_demand, mt_managed_prefetch, mt_managed_resident;
mt_measure mt_managed_host_demand, mt_managed_host_prefetch;
mt_measure mt_managed_round_demand, mt_managed_round_prefetch;
bool mt_prepare_managed(mt_buffers *buffers);

#endif
