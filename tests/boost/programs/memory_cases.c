#include "tests/boost/programs/cases.h"

static void *pinned_block(size_t bytes, unsigned flags)
{
    void *block;
    OK(cuMemHostAlloc(&block, bytes, flags));
    return block;
}

static size_t free_bytes(void)
{
    size_t available, total;
    OK(cuMemGetInfo(&available, &total));
    return available;
}

static void use_pool(size_t bytes)
{
    CUdeviceptr block;
    OK(cuMemAllocAsync(&block, bytes, NULL));
    OK(cuMemFreeAsync(block, NULL));
    OK(cuCtxSynchronize());
}

static cuuint64_t pool_attribute(CUmemPool_attribute which)
{
    CUmemoryPool pool;
    cuuint64_t value;
    OK(cuDeviceGetDefaultMemPool(&pool, 0));
    OK(cuMemPoolGetAttribute(pool, which, &value));
    return value;
}

CASE(churn)
{
    for (int i = 0; i < 10; i++) {
        OK(cuMemFree(device_block(MIB)));
        OK(cuMemFreeHost(pinned_block(MIB, 0)));
    }
}

CASE(unlike_blocks)
{
    OK(cuMemFree(device_block(MIB)));
    OK(cuMemFree(device_block(MIB - 1)));
    OK(cuMemFreeHost(pinned_block(MIB, 0)));
    OK(cuMemFreeHost(pinned_block(MIB, CU_MEMHOSTALLOC_PORTABLE)));
}

CASE(double_free)
{
    CUdeviceptr device = device_block(MIB);
    void *pinned = pinned_block(MIB, 0);
    REQUIRE(cuMemFree(device + 256) == CUDA_ERROR_INVALID_VALUE);
    OK(cuMemFree(device));
    OK(cuMemFreeHost(pinned));
    REQUIRE(cuMemFree(device) == CUDA_ERROR_INVALID_VALUE);
    REQUIRE(cuMemFreeHost(pinned) == CUDA_ERROR_INVALID_VALUE);
    REQUIRE(device_block(MIB) != device_block(MIB));
}

CASE(exported_block)
{
    CUipcMemHandle handle;
    CUdeviceptr device = device_block(4 * MIB);
    OK(cuIpcGetMemHandle(&handle, device));
    OK(cuMemFree(device));
    OK(cuMemFree(device_block(4 * MIB)));
}

CASE(blocks_across_a_reset)
{
    OK(cuMemFree(device_block(4 * MIB)));
    OK(cuMemFreeHost(pinned_block(4 * MIB, 0)));
    OK(cuDevicePrimaryCtxReset(0));
    use_device(0);
    CUdeviceptr device = device_block(4 * MIB);
    void *pinned = pinned_block(4 * MIB, 0);
    fill(pinned, 4 * MIB, 1);
    OK(cuMemcpyHtoD(device, pinned, 4 * MIB));
    require_seed(device, 4 * MIB, 1);
}

/* No other process may use the card meanwhile. */
CASE(free_memory)
{
    use_pool(16 * MIB);
    size_t before = free_bytes();
    OK(cuMemFree(device_block(16 * MIB)));
    use_pool(64 * MIB);
    REQUIRE(free_bytes() == before);
}

CASE(threshold_of_the_program)
{
    CUmemoryPool pool;
    cuuint64_t bytes = 5 * MIB;
    use_pool(MIB);
    REQUIRE(pool_attribute(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) == 0);
    OK(cuDeviceGetDefaultMemPool(&pool, 0));
    OK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &bytes));
    use_pool(MIB);
    REQUIRE(pool_attribute(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) == bytes);
}

/* Needs the library. */
CASE(pool_keeps_memory)
{
    use_pool(MIB);
    REQUIRE(pool_attribute(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT) >= MIB);
}

/* Needs the library: the stand-in's own free does not wait. */
CASE(free_waits)
{
    CUdeviceptr device = device_block(MIB);
    void *pinned = pinned_block(MIB, 0);
    standin()->occupy_gpu(50);
    OK(cuMemFree(device));
    OK(cuStreamQuery(NULL));
    standin()->occupy_gpu(50);
    OK(cuMemFreeHost(pinned));
    OK(cuStreamQuery(NULL));
}

CASE(whole_card)
{
    standin();
    CUdeviceptr block;
    OK(cuMemFree(device_block(16 * MIB)));
    use_pool(16 * MIB);
    device_block(STANDIN_CARD_BYTES);
    REQUIRE(cuMemAlloc(&block, MIB) == CUDA_ERROR_OUT_OF_MEMORY);
}

/* Twice frees ten blocks of 8 MiB, then 300 small ones. */
CASE(more_than_the_cache_holds)
{
    CUdeviceptr blocks[300];
    for (int round = 0; round < 4; round++) {
        int count = round < 2 ? 10 : 300;
        for (int i = 0; i < count; i++)
            blocks[i] = device_block(round < 2 ? 8 * MIB : KIB);
        for (int i = 0; i < count; i++)
            OK(cuMemFree(blocks[i]));
    }
}

CASE(churn_beside_a_second_context)
{
    use_device(1);
    churn();
}

/* Needs the library: the stand-in's own allocations ignore a failed kernel. The driver is asked. */
CASE(allocation_after_a_failed_kernel)
{
    OK(cuMemFree(device_block(MIB)));
    standin()->fail_kernel();
    device_block(MIB);
}

/* Of four allocations, only the first is both on the host and left to the driver to place. */
CASE(managed_arguments)
{
    static const standin_kernel kernel = {.name = "kernel", .parameter_bytes = {4, 24, 8}};
    CUdeviceptr blocks[4];
    standin();
    for (int i = 0; i < 4; i++) {
        OK(cuMemAllocManaged(&blocks[i], MIB, CU_MEM_ATTACH_GLOBAL));
        if (i != 1)
            fill((char *)blocks[i], MIB, 1); /* NOLINT(performance-no-int-to-ptr) */
    }
    CUmemLocation host = {.type = CU_MEM_LOCATION_TYPE_HOST};
    OK(cuMemAdvise_v2(blocks[2], MIB, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, host));
    CUdeviceptr members[] = {blocks[1], blocks[0] + 4096, blocks[2]};
    void *values[] = {&(int){0}, members, &(CUdeviceptr){0}};
    OK(cuLaunchKernel((CUfunction)&kernel, 1, 1, 1, 1, 1, 1, 0, NULL, values, NULL));
}
