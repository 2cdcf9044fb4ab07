/* Unified memory. An allocation moves whole, so that a test can predict every record. */
#include "tests/standin/driver/driver.h"

#define COUNTER(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##name
#define CAUSE(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_##name

enum {
    FAULT_GROUPS = 3,
    PAGE_BYTES = 4096,
};

static void record(uint32_t counter, uint64_t address, uint64_t value, uint32_t flags)
{
    standin_activity event = {CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
                              counter,
                              flags,
                              .start_ns = standin_now_ns(),
                              .value = value,
                              .address = address};
    event.end_ns = standin_now_ns();
    standin_record(&event);
}

static standin_block *find_managed(CUdeviceptr address)
{
    standin_block *block = standin_find_block(address);
    return block && block->kind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED ? block : NULL;
}

static void move_to_host(standin_block *block, uint32_t cause)
{
    if (atomic_exchange(&block->on_gpu, false))
        record(COUNTER(BYTES_TRANSFER_DTOH), block->address, block->bytes, cause);
}

static void move_to_gpu(standin_block *block, uint32_t cause)
{
    for (standin_block *victim; (victim = standin_block_to_evict(block));)
        move_to_host(victim, CAUSE(EVICTION));
    if (!atomic_exchange(&block->on_gpu, true))
        record(COUNTER(BYTES_TRANSFER_HTOD), block->address, block->bytes, cause);
}

void standin_gpu_touch(CUdeviceptr address)
{
    standin_block *block = find_managed(address);
    if (!block || block->on_gpu)
        return;
    record(COUNTER(GPU_PAGE_FAULT), block->address, FAULT_GROUPS,
           CUPTI_ACTIVITY_UNIFIED_MEMORY_ACCESS_TYPE_WRITE);
    move_to_gpu(block, CAUSE(COHERENCE));
}

void standin_cpu_touch(const void *address, const void *instruction)
{
    standin_block *block = find_managed((CUdeviceptr)address);
    if (!block)
        standin_abort("touched memory that is not managed");
    record(COUNTER(CPU_PAGE_FAULT_COUNT), (CUdeviceptr)address, (uint64_t)instruction,
           CUPTI_ACTIVITY_UNIFIED_MEMORY_ACCESS_TYPE_WRITE);
    move_to_host(block, CAUSE(COHERENCE));
}

void standin_thrash(const void *address)
{
    record(COUNTER(THRASHING), (CUdeviceptr)address, PAGE_BYTES, 0);
    record(COUNTER(THROTTLING), (CUdeviceptr)address, 0, 0);
    record(COUNTER(REMOTE_MAP), (CUdeviceptr)address, PAGE_BYTES,
           CUPTI_ACTIVITY_UNIFIED_MEMORY_REMOTE_MAP_CAUSE_THRASHING);
}

static CUresult prefetch(CUdeviceptr address, CUmemLocation location)
{
    standin_block *block = find_managed(address);
    if (!block)
        return CUDA_ERROR_INVALID_VALUE;
    if (location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        move_to_gpu(block, CAUSE(USER));
    else
        move_to_host(block, CAUSE(USER));
    return CUDA_SUCCESS;
}

/* clang-format off */
TWINS(cuMemPrefetchAsync_v2, _ptsz,
      (CUdeviceptr devPtr, size_t count, CUmemLocation location, unsigned flags, CUstream hStream),
      (devPtr, count, location, flags, hStream), prefetch(devPtr, location))
API(cuMemAdvise_v2, (CUdeviceptr devPtr, size_t count, CUmem_advise advice, CUmemLocation location),
    (devPtr, count, advice, location),
    find_managed(devPtr) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE)
/* clang-format on */
