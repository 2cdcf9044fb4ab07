/* Managed and mapped memory for the model GPU of builder.h. */
#ifndef MEMTRACE_TESTS_UNIT_UNIFIED_H
#define MEMTRACE_TESTS_UNIT_UNIFIED_H

#include "tests/unit/builder.h"

/* The model's unified memory. It moves a chunk for each fault, and tracing doubles a GPU fault. */
enum {
    CHUNK_BYTES = 256 << 10,
    GPU_FAULT_NS = 80000,
    CPU_FAULT_NS = 120000,
    PREFETCH_BYTES_PER_NS = 25,
    DEVICE_BYTES_PER_NS = 2000,
    WORK_NS = 50000,
    FAULTING_LINE = 50,
    SEES_PAGING = SEES_ALL | MT_SEES_PAGING,
};

static inline json_t *managed_reference(void)
{
    json_t *reference = model_reference();
    json_t *curves = json_object_get(reference, "curves");
    json_t *traced = json_object_get(reference, "traced");
    for (uint64_t bytes = CHUNK_BYTES; bytes <= 64 * MIB; bytes *= 2) {
        double size = (double)bytes;
        double chunks = size / CHUNK_BYTES;
        add_point(curves, "kernel.managed.demand", bytes, WORK_NS + chunks * GPU_FAULT_NS);
        add_point(traced, "kernel.managed.demand", bytes, WORK_NS + 2 * chunks * GPU_FAULT_NS);
        add_point(curves, "kernel.managed.resident", bytes, WORK_NS);
        add_point(curves, "kernel.managed.prefetch", bytes, WORK_NS + size / PREFETCH_BYTES_PER_NS);
        add_point(curves, "host.managed.demand", bytes, chunks * CPU_FAULT_NS);
        add_point(curves, "host.managed.prefetch", bytes, size / PREFETCH_BYTES_PER_NS);
        add_point(curves, "managed.round.demand", bytes, chunks * (GPU_FAULT_NS + CPU_FAULT_NS));
        add_point(curves, "managed.round.prefetch", bytes, 2 * size / PREFETCH_BYTES_PER_NS);
        add_point(curves, "kernel.device.read", bytes, size / DEVICE_BYTES_PER_NS);
    }
    return reference;
}

static inline void add_paging(const builder *b, mt_paging event)
{
    add_event(b, (mt_event){MT_EVENT_PAGING, .paging = event});
}

/* Faults a range over from `at_ns` on, and returns when that ends. */
static inline uint64_t fault_to_gpu(const builder *b, uint64_t at_ns, uint64_t address,
                                    uint64_t bytes)
{
    for (uint64_t done = 0; done < bytes;
         done += CHUNK_BYTES, at_ns += UINT64_C(2) * GPU_FAULT_NS) {
        add_paging(b, (mt_paging){at_ns, UINT64_C(2) * GPU_FAULT_NS, address + done, .count = 3,
                                  .kind = MT_PAGING_GPU_FAULT});
        add_paging(b, (mt_paging){at_ns + 10 * US, 5 * US, address + done, CHUNK_BYTES,
                                  .kind = MT_PAGING_H2D, .cause = MT_MOVED_FAULT});
    }
    return at_ns;
}

/* A kernel on an idle GPU that first faults over `bytes` at each address that is not 0. */
static inline void launch_faulting(builder *b, uint64_t first, uint64_t second, uint64_t bytes)
{
    uint64_t start_ns = b->now_ns + LATENCY_NS;
    uint64_t end_ns = fault_to_gpu(b, start_ns, first, bytes);
    end_ns = fault_to_gpu(b, end_ns, second, second ? bytes : 0);
    launch(b, FAULTING_LINE, end_ns - start_ns + WORK_NS, 0);
}

static inline void fault_to_host(builder *b, int line, uint64_t address, uint64_t bytes)
{
    for (uint64_t done = 0; done < bytes; done += CHUNK_BYTES, b->now_ns += CPU_FAULT_NS) {
        add_paging(b, (mt_paging){b->now_ns + 1, 0, address + done, .count = 1,
                                  .kind = MT_PAGING_CPU_FAULT, .stack = stack_of_line(b, line)});
        add_paging(b, (mt_paging){b->now_ns + 10 * US, 5 * US, address + done, CHUNK_BYTES,
                                  .kind = MT_PAGING_D2H, .cause = MT_MOVED_FAULT});
    }
}

#endif
