/* The device code of the reference kernels. Each function launches on the default stream and
 * returns at once. */
#ifndef MEMTRACE_KERNELS_REFERENCE_DEVICE_H
#define MEMTRACE_KERNELS_REFERENCE_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Every buffer holds one pattern, which repeats so that windows of a buffer hold it too. */
#define MT_PATTERN_BYTES ((size_t)4 << 20)
#define MT_PATTERN(word) ((uint32_t)((word) % (MT_PATTERN_BYTES / 4)) * 2654435761U + 1)

/* One thread for each 4-byte word at a multiple of the stride, as most kernels are written. */
typedef struct {
    void *data;
    size_t bytes;
    size_t stride_bytes;
    bool scattered; /* neighbouring threads take distant words; the sizes must be powers of two */
} mt_pass;

#ifdef __cplusplus
extern "C" {
#endif

/* Adds the number of words that differ from the pattern to `*mismatches`. */
void mt_launch_read(mt_pass pass, uint64_t *mismatches);
/* Writes the pattern, or with `spoil` its complement. */
void mt_launch_write(mt_pass pass, bool spoil);
void mt_launch_empty(void);
/* Watches the clock, and stores for how long the GPU was taken away meanwhile. */
void mt_launch_watch(uint64_t duration_ns, uint64_t *absent_ns);

#ifdef __cplusplus
}
#endif

#endif
