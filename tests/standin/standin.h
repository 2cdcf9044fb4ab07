/* Stand-ins for libcuda, libcudart and libcupti, which drive the real libmemtrace.so with no GPU.
 * They are compiled against NVIDIA's headers and copy behaviour seen on a GPU. Where the real
 * libraries would hang or corrupt data, they abort with a "stand-in:" message.
 *
 * This header is what a test program may use. Any thread may call the controls.
 *
 * STANDIN_FAULT names one thing that is wrong with the machine:
 *   no-device      cuInit fails
 *   old-driver     CUPTI is newer than the driver, and refuses to start
 *   old-cupti      CUPTI is older than the GPU, and gives no activity records
 *   no-paging      the platform has no unified-memory counters
 *   wrapping-ids   correlation ids start just below 2^32
 *
 * STANDIN_DRIVER is the file that the runtime loads in place of libcuda.so.1. */
#ifndef MEMTRACE_TESTS_STANDIN_STANDIN_H
#define MEMTRACE_TESTS_STANDIN_STANDIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STANDIN_EXPORT __attribute__((visibility("default")))
#define STANDIN_GPU_NAME "Stand-in GPU"
#define STANDIN_CARD_BYTES ((size_t)256 << 20)

enum {
    STANDIN_DEVICES = 2,
    STANDIN_VARIABLE_BYTES = 65536, /* of each variable of a module */
    STANDIN_MAX_PARAMETERS = 4,
    STANDIN_LEGACY_STREAM_ID = 7, /* as CUPTI numbers it */
};

/* The address of one of these serves as a kernel in a launch. The kernel touches all of each
 * managed allocation that an argument points into. */
typedef struct {
    const char *name;
    size_t parameter_bytes[STANDIN_MAX_PARAMETERS];
    void (*during_launch)(void); /* if set, the launch returns only after this has */
} standin_kernel;

typedef struct {
    /* Work queued from now on starts only after this long; until then it is in flight. */
    void (*occupy_gpu)(uint64_t duration_ms);
    /* The CPU touches managed memory, with the faulting instruction at `instruction`. */
    void (*touch)(const void *address, const void *instruction);
    /* The CPU and the GPU fight over a page: thrashing, throttling and a remote map. */
    void (*thrash)(const void *address);
    /* CUPTI drops the records of the next `count` operations. */
    void (*drop_records)(size_t count);
    /* How many copies, memsets and kernels this thread has queued, and how often it waited. */
    size_t (*work_count)(void);
    size_t (*wait_count)(void);
    /* A kernel has made an illegal access: from now on every wait returns that error at once. */
    void (*fail_kernel)(void);
} standin_controls;

STANDIN_EXPORT const standin_controls *standin_get_controls(void);

#endif
