/* One pool, which keeps freed memory up to its release threshold. */
#include "tests/standin/driver/driver.h"

#include <pthread.h>
#include <sys/param.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_size_t threshold;
static atomic_size_t idle_bytes;

size_t standin_pool_idle_bytes(void)
{
    return idle_bytes;
}

static CUresult allocate(CUdeviceptr *address, size_t bytes)
{
    pthread_mutex_lock(&lock);
    idle_bytes -= MIN(idle_bytes, bytes);
    pthread_mutex_unlock(&lock);
    return standin_allocate(address, bytes, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE);
}

static CUresult release(CUdeviceptr address)
{
    const standin_block *block = standin_find_block(address);
    size_t bytes = block ? block->bytes : 0;
    CUresult result = standin_release(address);
    pthread_mutex_lock(&lock);
    idle_bytes = MIN(threshold, idle_bytes + bytes);
    pthread_mutex_unlock(&lock);
    return result;
}

static CUresult get_attribute(CUmemPool_attribute which, cuuint64_t *value)
{
    if (which == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        *value = threshold;
    else /* only the difference between reserved and used memory is modelled */
        *value = which == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT ? idle_bytes : 0;
    return CUDA_SUCCESS;
}

static CUresult set(atomic_size_t *field, size_t bytes)
{
    *field = bytes;
    return CUDA_SUCCESS;
}

/* clang-format off */
TWINS(cuMemAllocAsync, _ptsz, (CUdeviceptr *dptr, size_t bytesize, CUstream hStream),
      (dptr, bytesize, hStream), allocate(dptr, bytesize))
TWINS(cuMemAllocFromPoolAsync, _ptsz,
      (CUdeviceptr *dptr, size_t bytesize, CUmemoryPool pool, CUstream hStream),
      (dptr, bytesize, pool, hStream), allocate(dptr, bytesize))
TWINS(cuMemFreeAsync, _ptsz, (CUdeviceptr dptr, CUstream hStream), (dptr, hStream), release(dptr))
API(cuMemPoolTrimTo, (CUmemoryPool pool, size_t minBytesToKeep), (pool, minBytesToKeep),
    set(&idle_bytes, MIN(idle_bytes, minBytesToKeep)))
API(cuDeviceGetDefaultMemPool, (CUmemoryPool *pool_out, CUdevice dev), (pool_out, dev),
    (*pool_out = (CUmemoryPool)&lock, CUDA_SUCCESS))
API(cuMemPoolGetAttribute, (CUmemoryPool pool, CUmemPool_attribute attr, void *value),
    (pool, attr, value), get_attribute(attr, value))
API(cuMemPoolSetAttribute, (CUmemoryPool pool, CUmemPool_attribute attr, void *value),
    (pool, attr, value), set(&threshold, *(cuuint64_t *)value))
/* clang-format on */
