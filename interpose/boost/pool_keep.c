#include "interpose/boost/pool_keep.h"

#include "interpose/boost/capture.h"
#include "interpose/boost/context.h"
#include "interpose/boost/process.h"

#include <pthread.h>

#define MAX_DEVICES 64
#define THRESHOLD CU_MEMPOOL_ATTR_RELEASE_THRESHOLD

typedef struct {
    _Atomic unsigned long long seen_in; /* one more than the id of the context that last came by */
    CUmemoryPool pool;                  /* NULL unless the threshold is ours */
} device_pool;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static device_pool pools[MAX_DEVICES];
static bool program_sets_thresholds;

static bool is_on(void)
{
    return boost_is_on(MT_BOOST_BIT(POOL_KEEP));
}

static cuuint64_t attribute_of(CUmemoryPool pool, CUmemPool_attribute which)
{
    cuuint64_t value;
    return DRIVER(cuMemPoolGetAttribute)(pool, which, &value) == CUDA_SUCCESS ? value : 0;
}

static void raise_threshold(CUdevice device)
{
    CUmemoryPool pool;
    cuuint64_t bytes = boost_max_held_bytes(device);
    if (DRIVER(cuDeviceGetDefaultMemPool)(&pool, device) == CUDA_SUCCESS &&
        attribute_of(pool, THRESHOLD) == 0 &&
        DRIVER(cuMemPoolSetAttribute)(pool, THRESHOLD, &bytes) == CUDA_SUCCESS) {
        pools[device].pool = pool;
        boost_count(MT_BOOST_POOL_KEEP, 0);
    }
}

void boost_pool_keep(void)
{
    boost_context context;
    if (!is_on() || boost_any_capture() || !boost_current_context(&context) ||
        context.device >= MAX_DEVICES || pools[context.device].seen_in == context.id + 1)
        return;
    pthread_mutex_lock(&lock);
    pools[context.device].seen_in = context.id + 1;
    if (!program_sets_thresholds)
        raise_threshold(context.device);
    pthread_mutex_unlock(&lock);
}

void boost_pool_yield(CUmemoryPool pool, CUmemPool_attribute which)
{
    if (which != THRESHOLD || !is_on())
        return;
    pthread_mutex_lock(&lock);
    program_sets_thresholds = true;
    for (device_pool *each = pools; each < pools + MAX_DEVICES; each++)
        if (each->pool == pool)
            each->pool = NULL;
    pthread_mutex_unlock(&lock);
}

void boost_pool_hide(CUmemoryPool pool, CUmemPool_attribute which, void *value)
{
    if (which != THRESHOLD || !pool || !is_on())
        return;
    pthread_mutex_lock(&lock);
    for (const device_pool *each = pools; each < pools + MAX_DEVICES; each++)
        if (each->pool == pool)
            *(cuuint64_t *)value = 0;
    pthread_mutex_unlock(&lock);
}

void boost_pool_trim(void)
{
    pthread_mutex_lock(&lock);
    for (const device_pool *each = pools; each < pools + MAX_DEVICES; each++)
        if (each->pool)
            DRIVER(cuMemPoolTrimTo)(each->pool, 0);
    pthread_mutex_unlock(&lock);
}

size_t boost_pool_idle_bytes(CUdevice device)
{
    pthread_mutex_lock(&lock);
    CUmemoryPool pool = device < MAX_DEVICES ? pools[device].pool : NULL;
    cuuint64_t reserved = pool ? attribute_of(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT) : 0;
    cuuint64_t used = pool ? attribute_of(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT) : 0;
    pthread_mutex_unlock(&lock);
    return reserved > used ? reserved - used : 0;
}
