/* The cases that get memory and give it back. */
#include "kernels/reference/cases.h"

#include <sys/mman.h>

typedef struct {
    uint64_t touch_ns;
    uint64_t map_ns;
} page_costs;

static page_costs use_fresh_pages(const mt_trial *trial, unsigned repeats)
{
    page_costs costs = {0};
    for (unsigned i = 0; i < repeats; i++) {
        const uint64_t start_ns = mt_clock_ns();
        const mt_fresh_block fresh = mt_fresh_block_map(trial->bytes, trial->row->huge_pages);
        const uint64_t mapped_ns = mt_clock_ns();
        for (size_t offset = 0; offset < trial->bytes; offset += trial->buffers->page_bytes)
            ((volatile char *)fresh.data)[offset] = 1;
        const uint64_t touch_ns = mt_clock_ns() - mapped_ns;
        munmap(fresh.mapping, fresh.mapping_bytes);
        costs.map_ns += mt_clock_ns() - start_ns - touch_ns;
        costs.touch_ns += touch_ns;
    }
    return costs;
}

double mt_touch_pages(const mt_trial *trial, unsigned repeats)
{
    return (double)use_fresh_pages(trial, repeats).touch_ns;
}

double mt_release_pages(const mt_trial *trial, unsigned repeats)
{
    return (double)use_fresh_pages(trial, repeats).map_ns;
}

double mt_allocate_device(const mt_trial *trial, unsigned repeats)
{
    const uint64_t start_ns = mt_clock_ns();
    for (unsigned i = 0; i < repeats; i++) {
        void *block;
        CHECK(cudaMalloc(&block, trial->bytes));
        CHECK(cudaFree(block));
    }
    return (double)(mt_clock_ns() - start_ns);
}

bool mt_prepare_pool(mt_buffers *buffers)
{
    int supported;
    CHECK(cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, buffers->device));
    if (supported) {
        cudaMemPool_t pool;
        uint64_t keep_bytes = UINT64_MAX;
        CHECK(cudaDeviceGetDefaultMemPool(&pool, buffers->device));
        CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_bytes));
    }
    return supported;
}

double mt_allocate_pooled(const mt_trial *trial, unsigned repeats)
{
    const uint64_t start_ns = mt_clock_ns();
    for (unsigned i = 0; i < repeats; i++) {
        void *block;
        CHECK(cudaMallocAsync(&block, trial->bytes, trial->buffers->streams[0]));
        CHECK(cudaFreeAsync(block, trial->buffers->streams[0]));
    }
    CHECK(cudaDeviceSynchronize());
    return (double)(mt_clock_ns() - start_ns);
}

double mt_allocate_pinned(const mt_trial *trial, unsigned repeats)
{
    const uint64_t start_ns = mt_clock_ns();
    for (unsigned i = 0; i < repeats; i++) {
        void *block;
        CHECK(cudaMallocHost(&block, trial->bytes));
        CHECK(cudaFreeHost(block));
    }
    return (double)(mt_clock_ns() - start_ns);
}

bool mt_prepare_register(mt_buffers *buffers)
{
    int supported;
    CHECK(cudaDeviceGetAttribute(&supported, cudaDevAttrHostRegisterSupported, buffers->device));
    return supported;
}

double mt_register_pages(const mt_trial *trial, unsigned repeats)
{
    const uint64_t start_ns = mt_clock_ns();
    for (unsigned i = 0; i < repeats; i++) {
        CHECK(cudaHostRegister(trial->source, trial->bytes, cudaHostRegisterDefault));
        CHECK(cudaHostUnregister(trial->source));
    }
    return (double)(mt_clock_ns() - start_ns);
}
