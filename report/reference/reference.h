/* What the reference kernels measured on one machine: named curves of time against size. A
 * reference does not change once it is loaded; the caller frees it.
 *
 * The file is JSON of at most 1 MiB. A point is [bytes, median_ns, spread_ns], and sizes rise.
 * Any curve may be missing, and unknown keys are ignored. "traced" repeats some curves under the
 * tracer.
 *
 *   { "memtrace_reference": 1,
 *     "machine": { "gpu": "...", "cpu": "...", "driver_version": 13000, "shared_memory": false,
 *                  "link_generation": 5, "link_width": 16,
 *                  "max_link_generation": 5, "max_link_width": 16 },
 *     "curves": { "h2d.pinned.async": [[4, 2600.0, 30.0], ...], ... },
 *     "traced": { "h2d.pinned.async": [[4, 3900.0, 45.0], ...], ... } }
 *
 * "busy": true marks a result from a busy GPU. To bundle a reference, add "bundled": true and
 * put the file in report/reference/bundled/. */
#ifndef MEMTRACE_REPORT_REFERENCE_REFERENCE_H
#define MEMTRACE_REPORT_REFERENCE_REFERENCE_H

#include "trace/error.h"

#include <jansson.h>
#include <stdint.h>

/* For a copy: BLOCKING is the wall time of one cudaMemcpy among many back to back. ASYNC is the
 * wall time per copy of many cudaMemcpyAsync on one stream, synchronised once. ISSUE is the host's
 * time inside one such call while the queue has room. */
#define MT_COPY_CURVES(X, NAME, name)                                                              \
    X(NAME##_BLOCKING, name ".blocking")                                                           \
    X(NAME##_ASYNC, name ".async") X(NAME##_ISSUE, name ".issue")

#define MT_CURVES(X)                                                                               \
    MT_COPY_CURVES(X, H2D_PAGEABLE, "h2d.pageable")                                                \
    MT_COPY_CURVES(X, H2D_PINNED, "h2d.pinned")                                                    \
    MT_COPY_CURVES(X, D2H_PAGEABLE, "d2h.pageable")                                                \
    MT_COPY_CURVES(X, D2H_PINNED, "d2h.pinned")                                                    \
    /* A blocking copy of a buffer that the CPU has just written (up) or read (down). */           \
    X(H2D_PINNED_IN_USE, "h2d.pinned.in_use")                                                      \
    X(D2H_PINNED_IN_USE, "d2h.pinned.in_use")                                                      \
    X(BOTH_WAYS, "both.pinned.async") /* one copy of the size each way, at once */                 \
    X(D2D, "d2d.async")                                                                            \
    X(PEER_DIRECT, "peer.direct")                                                                  \
    X(PEER_STAGED, "peer.staged")                                                                  \
    /* By row width: the time per row of a tall, blocking 2D copy whose rows are not contiguous.   \
     */                                                                                            \
    X(ROWS_H2D_PINNED, "rows.h2d.pinned")                                                          \
    X(ROWS_D2H_PINNED, "rows.d2h.pinned")                                                          \
    X(ROWS_H2D_PAGEABLE, "rows.h2d.pageable")                                                      \
    X(ROWS_D2H_PAGEABLE, "rows.d2h.pageable")                                                      \
    X(ROWS_HOST, "rows.host") /* per row, to pack such rows with memcpy */                         \
    X(HOST_COPY, "host.memcpy")                                                                    \
    X(HOST_TOUCH, "host.first_touch") /* to write one byte of each page of a fresh mapping */      \
    X(HOST_RELEASE, "host.release")   /* to map and unmap it, the touching aside */                \
    X(D2H_COLD, "d2h.cold.blocking")  /* a copy into a fresh mapping */                            \
    /* The same two on a fresh mapping with MADV_HUGEPAGE, aligned as malloc's would be. */        \
    X(HOST_HUGE_TOUCH, "host.huge.first_touch")                                                    \
    X(D2H_HUGE, "d2h.huge.blocking")                                                               \
    X(HOST_COPY_HUGE, "host.memcpy.fresh_huge") /* to map one, memcpy into it and unmap it */      \
    /* Each with its free. */                                                                      \
    X(MALLOC, "alloc.device")                                                                      \
    X(MALLOC_POOLED, "alloc.pooled") /* cudaMallocAsync from a pool that keeps its memory */       \
    X(MALLOC_HOST, "alloc.pinned")                                                                 \
    X(REGISTER, "alloc.register") /* of pages already touched */                                   \
    X(LAUNCH, "launch.async")     /* per empty kernel among many; one point, at size 0 */          \
    X(SYNC, "sync.idle") /* cudaStreamSynchronize of an idle stream; one point, at size 0 */       \
    /* One pass of a kernel over the bytes, with the synchronisation after it. */                  \
    X(DEVICE_READ, "kernel.device.read")                                                           \
    X(DEVICE_WRITE, "kernel.device.write")                                                         \
    X(ZERO_COPY_READ, "kernel.mapped.read")                                                        \
    X(ZERO_COPY_REREAD, "kernel.mapped.reread") /* a second pass, in a second launch */            \
    X(ZERO_COPY_WRITE, "kernel.mapped.write")                                                      \
    X(ZERO_COPY_READ_SCATTERED, "kernel.mapped.read_scattered")                                    \
    X(ZERO_COPY_WRITE_SCATTERED, "kernel.mapped.write_scattered")                                  \
    X(ZERO_COPY_SPARSE, "kernel.mapped.sparse") /* one word in each 64 KiB */                      \
    X(MANAGED_DEMAND, "kernel.managed.demand")  /* the pages start on the host */                  \
    X(MANAGED_SPARSE, "kernel.managed.sparse")                                                     \
    X(MANAGED_PREFETCH, "kernel.managed.prefetch") /* the prefetch included */                     \
    X(MANAGED_RESIDENT, "kernel.managed.resident")                                                 \
    /* The CPU touches each page of memory that is on the GPU: on demand, or after a prefetch. */  \
    X(MANAGED_HOST_DEMAND, "host.managed.demand")                                                  \
    X(MANAGED_HOST_PREFETCH, "host.managed.prefetch")                                              \
    /* One round of a tight loop: a kernel writes all pages, the host synchronises, and the CPU    \
     * writes each page. The pages move on demand, or with a prefetch each way. */                 \
    X(MANAGED_ROUND_DEMAND, "managed.round.demand")                                                \
    X(MANAGED_ROUND_PREFETCH, "managed.round.prefetch")                                            \
    /* Blocking pageable copies under libmemtrace-boost.so's staging, and what its first copies    \
     * cost beyond that: one point, at size 0. */                                                  \
    X(BOOST_H2D, "boost.h2d.blocking")                                                             \
    X(BOOST_D2H, "boost.d2h.blocking")                                                             \
    X(BOOST_D2H_COLD, "boost.d2h.cold.blocking")                                                   \
    X(BOOST_D2H_HUGE, "boost.d2h.huge.blocking")                                                   \
    X(BOOST_SETUP, "boost.setup")

#define MT_DECLARE_CURVE(NAME, name) MT_CURVE_##NAME,
typedef enum {
    MT_CURVES(MT_DECLARE_CURVE) MT_CURVE_COUNT
} mt_curve;

enum {
    MT_REFERENCE_SCHEMA = 1
};

typedef struct mt_reference mt_reference;

typedef struct {
    const char *gpu;
    const char *cpu;
    int64_t driver_version;
    bool shared_memory;
    bool bundled; /* shipped with memtrace: the same GPU model, but in another machine */
    bool busy;    /* other work used the GPU while it was measured */
    /* The link under load, and the most that both card and slot offer. 0 if not known. */
    int link_generation, link_width;
    int max_link_generation, max_link_width;
} mt_reference_machine;

/* `origin` names the text in an error. */
mt_reference *mt_reference_parse(const char *text, size_t size_bytes, const char *origin,
                                 mt_error *error);
mt_reference *mt_reference_load(const char *path, mt_error *error);
void mt_reference_free(mt_reference *reference);

const mt_reference_machine *mt_reference_describe(const mt_reference *reference);

/* As the file spells it: "h2d.pinned.async". */
const char *mt_curve_name(mt_curve curve);

typedef struct {
    uint64_t bytes;
    double ns;        /* the median */
    double spread_ns; /* the interquartile range */
} mt_reference_point;

/* A point whose spread is over this share of its median is unsteady. The reference kernels measure
 * it again from the same share; see kernels/reference/point.c. */
#define MT_UNSTEADY_SHARE 0.1

/* The measured points in order of size; borrowed. */
const mt_reference_point *mt_reference_points(const mt_reference *reference, mt_curve curve,
                                              size_t *count);

/* The document as loaded; borrowed. */
json_t *mt_reference_json(const mt_reference *reference);

/* The median time at a size: linear between the measured sizes, flat below them and proportional
 * above. NAN if the curve was not measured. */
double mt_reference_ns(const mt_reference *reference, mt_curve curve, uint64_t bytes);

/* The same with memtrace attached in full mode: mt_reference_ns plus the tracer's cost, which is
 * never negative. For copies and launches that cost is measured on small sizes and holds per call
 * at all sizes; for managed memory it grows with the size. NAN if it was not measured. */
double mt_reference_traced_ns(const mt_reference *reference, mt_curve curve, uint64_t bytes);

#endif
