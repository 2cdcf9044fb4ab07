#include "kernels/reference/cases.h"

/* The driver sends small pageable uploads inside its commands, so the curves have a step just above
 * 64 KiB, and it stages larger ones in pieces, so they bend around 1 MiB. */
static const size_t copy_sizes[] = {
    4,         64,  KIB,     4 * KIB, 16 * KIB, 32 * KIB, 64 * KIB, 65 * KIB, 128 * KIB, 256 * KIB,
    512 * KIB, MIB, 2 * MIB, 4 * MIB, 8 * MIB,  16 * MIB, 32 * MIB, 64 * MIB, 256 * MIB, SIZE_MAX};
static const size_t block_sizes[] = {4 * KIB, 64 * KIB, 256 * KIB, MIB,       2 * MIB,
                                     4 * MIB, 16 * MIB, 64 * MIB,  256 * MIB, SIZE_MAX};
static const size_t cached_sizes[] = {16 * KIB, 64 * KIB, 256 * KIB, MIB,
                                      4 * MIB,  16 * MIB, SIZE_MAX};
static const size_t managed_sizes[] = {64 * KIB, 512 * KIB, 2 * MIB, 8 * MIB, 32 * MIB, SIZE_MAX};
static const size_t round_sizes[] = {4 * KIB, 64 * KIB, 512 * KIB, 2 * MIB, 8 * MIB, SIZE_MAX};
static const size_t huge_sizes[] = {4 * KIB, MIB, 4 * MIB, 16 * MIB, 64 * MIB, SIZE_MAX};
static const size_t staged_sizes[] = {MIB, 2 * MIB, 4 * MIB, 8 * MIB, 16 * MIB, 64 * MIB, SIZE_MAX};
static const size_t fresh_staged_sizes[] = {MIB, 4 * MIB, 16 * MIB, 64 * MIB, SIZE_MAX};
static const size_t row_widths[] = {4, 16, 32, 64, 128, 256, KIB, 4 * KIB, 64 * KIB, SIZE_MAX};
static const size_t no_size[] = {0, SIZE_MAX};

/* Above this, the noise of a copy is larger than what the tracer adds to it. */
#define TRACED_COPY_BYTES (16 * KIB)
/* Far fewer than the driver can queue, so that no call waits for room. */
#define ISSUED_COPIES 128
/* Where a larger size would take long and only continue a straight line. */
#define SLOW_BYTES (64 * MIB)
#define SCATTERED_BYTES (4 * MIB)
/* The driver holds up some rounds of a loop whose pages thrash, so a sample has to span several. */
#define ROUNDS_SAMPLE_NS 2500000

#define SPARSE_STRIDE_BYTES (64 * KIB)
/* Tall enough to hide the call's own cost, and with a gap of at least a row between rows. */
#define ROWS_SPAN_BYTES (32 * MIB)
#define MIN_PITCH_BYTES ((size_t)256)

// clang-format off
#define COPY_CASES(name, source, target)                                                           \
    {name ".blocking", mt_copy_blocking, copy_sizes, source, target,                               \
     .traced_bytes = TRACED_COPY_BYTES},                                                           \
    {name ".async", mt_copy_async, copy_sizes, source, target, .traced_bytes = TRACED_COPY_BYTES}, \
    {name ".issue", mt_copy_issue, copy_sizes, source, target, .traced_bytes = TRACED_COPY_BYTES,  \
     .max_repeats = ISSUED_COPIES}

/* Managed memory comes last, since the tracer starts to watch for faults when it first sees any. */
const mt_case mt_cases[] = {
    COPY_CASES("h2d.pinned", MT_PINNED, MT_DEVICE),
    COPY_CASES("d2h.pinned", MT_DEVICE, MT_PINNED),
    COPY_CASES("h2d.pageable", MT_PAGEABLE, MT_DEVICE),
    COPY_CASES("d2h.pageable", MT_DEVICE, MT_PAGEABLE),
    {"h2d.pinned.in_use", mt_copy_in_use, cached_sizes, MT_PINNED, .to = MT_DEVICE},
    {"d2h.pinned.in_use", mt_copy_in_use, cached_sizes, MT_DEVICE, .to = MT_PINNED},
    {"both.pinned.async", mt_copy_both_ways, block_sizes, MT_PINNED_UPPER, .to = MT_DEVICE_UPPER},
    {"d2d.async", mt_copy_async, copy_sizes, MT_DEVICE, MT_DEVICE_UPPER,
     .traced_bytes = TRACED_COPY_BYTES},
    {"launch.async", mt_launch_many, no_size, .traced_bytes = SIZE_MAX},
    {"sync.idle", mt_synchronize_idle, .sizes = no_size},

    {"rows.h2d.pinned", mt_copy_rows, row_widths, MT_PINNED, MT_DEVICE, .layout = MT_ROWS},
    {"rows.d2h.pinned", mt_copy_rows, row_widths, MT_DEVICE, MT_PINNED, .layout = MT_ROWS},
    {"rows.h2d.pageable", mt_copy_rows, row_widths, MT_PAGEABLE, MT_DEVICE, .layout = MT_ROWS},
    {"rows.d2h.pageable", mt_copy_rows, row_widths, MT_DEVICE, MT_PAGEABLE, .layout = MT_ROWS},
    {"rows.host", mt_pack_rows, row_widths, MT_PAGEABLE, .layout = MT_ROWS},

    {"host.memcpy", mt_copy_host, block_sizes, MT_PAGEABLE, .to = MT_PAGEABLE_UPPER},
    {"host.first_touch", mt_touch_pages, block_sizes, .max_bytes = SLOW_BYTES},
    {"host.release", mt_release_pages, block_sizes, .max_bytes = SLOW_BYTES},
    {"d2h.cold.blocking", mt_copy_cold, block_sizes, MT_DEVICE, .max_bytes = SLOW_BYTES},
    {"host.huge.first_touch", mt_touch_pages, huge_sizes, .huge_pages = true},
    {"d2h.huge.blocking", mt_copy_cold, huge_sizes, MT_DEVICE, .huge_pages = true},
    {"host.memcpy.fresh_huge", mt_copy_host_to_fresh, huge_sizes, MT_PAGEABLE, .huge_pages = true},

    {"boost.h2d.blocking", mt_copy_blocking, staged_sizes, MT_PAGEABLE, MT_DEVICE,
     .is_staged = true},
    {"boost.d2h.blocking", mt_copy_blocking, staged_sizes, MT_DEVICE, MT_PAGEABLE,
     .is_staged = true},
    {"boost.d2h.cold.blocking", mt_copy_cold, fresh_staged_sizes, MT_DEVICE, .is_staged = true},
    {"boost.d2h.huge.blocking", mt_copy_cold, fresh_staged_sizes, MT_DEVICE, .huge_pages = true,
     .is_staged = true},

    {"alloc.device", mt_allocate_device, .sizes = block_sizes},
    {"alloc.pooled", mt_allocate_pooled, block_sizes, .prepare = mt_prepare_pool},
    {"alloc.pinned", mt_allocate_pinned, block_sizes, .max_bytes = SLOW_BYTES},
    {"alloc.register", mt_register_pages, block_sizes, MT_PAGEABLE, .prepare = mt_prepare_register},

    {"kernel.device.read", mt_read_afresh, block_sizes, .from = MT_DEVICE},
    {"kernel.device.write", mt_write_again, block_sizes, .to = MT_DEVICE},
    {"kernel.mapped.read", mt_read_afresh, block_sizes, MT_PINNED, .max_bytes = SLOW_BYTES},
    {"kernel.mapped.reread", mt_read_again, block_sizes, MT_PINNED, .max_bytes = SLOW_BYTES},
    {"kernel.mapped.write", mt_write_again, block_sizes, .to = MT_PINNED, .max_bytes = SLOW_BYTES},
    {"kernel.mapped.read_scattered", mt_read_afresh, block_sizes, MT_PINNED,
     .max_bytes = SCATTERED_BYTES, .layout = MT_SCATTERED},
    {"kernel.mapped.write_scattered", mt_write_again, block_sizes, .to = MT_PINNED,
     .max_bytes = SCATTERED_BYTES, .layout = MT_SCATTERED},
    {"kernel.mapped.sparse", mt_read_afresh, block_sizes, MT_PINNED, .layout = MT_SPARSE},

    /* In this order: the driver stages peer copies until access is enabled. */
    {"peer.staged", mt_copy_peer, block_sizes, MT_PEER, MT_DEVICE, .prepare = mt_buffers_add_peer},
    {"peer.direct", mt_copy_peer, block_sizes, MT_PEER, MT_DEVICE,
     .prepare = mt_prepare_direct_peer},

    {"kernel.managed.demand", mt_managed_demand, managed_sizes, .traced_bytes = SIZE_MAX,
     .prepare = mt_prepare_managed},
    {"host.managed.demand", mt_managed_host_demand, managed_sizes, .traced_bytes = SIZE_MAX,
     .prepare = mt_prepare_managed},
    {"kernel.managed.prefetch", mt_managed_prefetch, managed_sizes, .prepare = mt_prepare_managed},
    {"host.managed.prefetch", mt_managed_host_prefetch, managed_sizes,
     .prepare = mt_prepare_managed},
    {"kernel.managed.resident", mt_managed_resident, managed_sizes, .prepare = mt_prepare_managed},
    {"kernel.managed.sparse", mt_managed_demand, managed_sizes, .layout = MT_SPARSE,
     .prepare = mt_prepare_managed},
    /* These are last because they leave an allocation behind, which later ones could share. */
    {"managed.round.demand", mt_managed_round_demand, round_sizes, .sample_ns = ROUNDS_SAMPLE_NS,
     .traced_bytes = SIZE_MAX, .prepare = mt_prepare_managed},
    {"managed.round.prefetch", mt_managed_round_prefetch, round_sizes,
     .sample_ns = ROUNDS_SAMPLE_NS, .prepare = mt_prepare_managed},
};
// clang-format on

const size_t mt_case_count = sizeof mt_cases / sizeof *mt_cases;

size_t mt_span_bytes(const mt_trial *trial)
{
    return trial->row->layout == MT_ROWS ? ROWS_SPAN_BYTES : trial->bytes;
}

size_t mt_stride_bytes(const mt_trial *trial)
{
    switch (trial->row->layout) {
    case MT_ROWS:
        return 2 * trial->bytes > MIN_PITCH_BYTES ? 2 * trial->bytes : MIN_PITCH_BYTES;
    case MT_SPARSE:
        return SPARSE_STRIDE_BYTES;
    default:
        return sizeof(uint32_t);
    }
}
