#include "interpose/boost/cache.h"

#include "interpose/boost/capture.h"
#include "interpose/boost/context.h"
#include "interpose/boost/process.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

/* Pinned memory cannot be swapped out, and the program's own malloc cannot make us give it back. */
#define MAX_PINNED_BYTES ((size_t)512 << 20)
/* Few enough to search one by one. */
#define MAX_KEPT_BLOCKS 256
#define CACHES (MT_BOOST_BIT(DEVICE_CACHE) | MT_BOOST_BIT(PINNED_CACHE))

typedef struct {
    CUdeviceptr address;
    size_t bytes;
    unsigned flags;
    boost_block_kind kind;
    unsigned long long id;
    boost_context context;
} block;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *in_use; /* a tsearch tree of the blocks that the program has, by address */
static block kept[MAX_KEPT_BLOCKS]; /* the oldest first */
static size_t kept_count;

/* Held from choosing blocks to release until they are freed. A thread that has run out of memory
 * thus waits for memory that is on its way back. Take it before `lock`. */
static pthread_mutex_t release_lock = PTHREAD_MUTEX_INITIALIZER;

static mt_boost_remedy remedy_of(boost_block_kind kind)
{
    return kind == BOOST_DEVICE_BLOCK ? MT_BOOST_DEVICE_CACHE : MT_BOOST_PINNED_CACHE;
}

static int by_address(const void *left, const void *right)
{
    CUdeviceptr a = ((const block *)left)->address, b = ((const block *)right)->address;
    return (a > b) - (a < b);
}

/* False once the block has gone with its context, or by a free that we did not see. */
static bool exists(const block *known)
{
    boost_allocation now;
    return boost_find_allocation(known->address, &now) && now.type && now.id == known->id;
}

static void release(const block *old)
{
    if (!exists(old))
        return;
    if (old->kind == BOOST_DEVICE_BLOCK)
        DRIVER(cuMemFree_v2)(old->address);
    else
        DRIVER(cuMemFreeHost)(boost_pointer(old->address));
}

/* Without the memory to note it, the block is simply never kept. */
static void add_in_use(const block *given)
{
    block *copy = malloc(sizeof *copy);
    if (!copy)
        return;
    *copy = *given;
    pthread_mutex_lock(&lock);
    block **node = tsearch(copy, &in_use, by_address);
    bool added = node && *node == copy;
    if (node && !added)
        **node = *given;
    pthread_mutex_unlock(&lock);
    if (!added)
        free(copy);
}

static bool remove_in_use(CUdeviceptr address, block *removed)
{
    pthread_mutex_lock(&lock);
    block **node = tfind(&(block){.address = address}, &in_use, by_address);
    block *found = node ? *node : NULL;
    if (found) {
        *removed = *found;
        tdelete(found, &in_use, by_address);
    }
    pthread_mutex_unlock(&lock);
    bool was_there = found != NULL;
    free(found);
    return was_there;
}

/* Needs `lock`. */
static block remove_kept(size_t index)
{
    block removed = kept[index];
    memmove(&kept[index], &kept[index + 1], (--kept_count - index) * sizeof *kept);
    return removed;
}

static bool is_kept(const boost_allocation *allocation)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < kept_count && !found; i++)
        found = kept[i].address == allocation->start && kept[i].id == allocation->id;
    pthread_mutex_unlock(&lock);
    return found;
}

static bool remove_match(const block *wanted, block *match)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    for (size_t i = kept_count; i-- > 0 && !found;) {
        found = kept[i].kind == wanted->kind && kept[i].bytes == wanted->bytes &&
                kept[i].flags == wanted->flags && kept[i].context.id == wanted->context.id;
        if (found)
            *match = remove_kept(i);
    }
    pthread_mutex_unlock(&lock);
    return found;
}

/* After a kernel has failed, the driver's allocations return its error. */
static bool context_has_failed(void)
{
    CUstreamCaptureMode mode = boost_relax_capture();
    CUresult result = DRIVER(cuStreamQuery)(CU_STREAM_PER_THREAD);
    boost_restore_capture(mode);
    return result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY;
}

bool boost_cache_take(boost_block_kind kind, CUdeviceptr *address, size_t bytes, unsigned flags)
{
    block wanted = {.kind = kind, .bytes = bytes, .flags = flags}, match;
    if (!address || !boost_is_on(1U << remedy_of(kind)) || boost_any_capture() ||
        !boost_current_context(&wanted.context) || !remove_match(&wanted, &match) ||
        !exists(&match) || context_has_failed())
        return false;
    add_in_use(&match);
    boost_count(remedy_of(kind), bytes);
    *address = match.address;
    return true;
}

void boost_cache_follow(boost_block_kind kind, CUdeviceptr address, size_t bytes, unsigned flags)
{
    block given = {.address = address, .bytes = bytes, .flags = flags, .kind = kind};
    boost_allocation allocation;
    if (!boost_is_on(1U << remedy_of(kind)) || !boost_current_context(&given.context) ||
        !boost_find_allocation(address, &allocation) || !allocation.id)
        return;
    given.id = allocation.id;
    add_in_use(&given);
}

/* Keeps the block if it fits. If not, it takes out an old block, which the caller must release. */
static bool add_or_evict(const block *freed, size_t max_bytes, block *evicted)
{
    pthread_mutex_lock(&lock);
    size_t bytes = freed->bytes, oldest = 0;
    for (size_t i = kept_count; i-- > 0;) {
        if (kept[i].kind == freed->kind) {
            bytes += kept[i].bytes;
            oldest = i;
        }
    }
    bool fits = bytes <= max_bytes && kept_count < MAX_KEPT_BLOCKS;
    if (fits)
        kept[kept_count++] = *freed;
    else
        *evicted = remove_kept(bytes > max_bytes ? oldest : 0);
    pthread_mutex_unlock(&lock);
    return fits;
}

/* The driver's free waits for every context that can reach the block. We can only wait for ours. */
static bool wait_as_free_does(const block *freed)
{
    boost_context context;
    return !boost_any_capture() && boost_current_context(&context) &&
           context.id == freed->context.id && boost_has_one_context() &&
           DRIVER(cuCtxSynchronize)() == CUDA_SUCCESS;
}

bool boost_cache_keep(boost_block_kind kind, CUdeviceptr address, CUresult *result)
{
    block freed, evicted;
    if (!address || !boost_is_on(CACHES))
        return false;
    if (!remove_in_use(address, &freed)) {
        boost_allocation allocation;
        *result = CUDA_ERROR_INVALID_VALUE;
        return boost_find_allocation(address, &allocation) && is_kept(&allocation);
    }
    size_t max_bytes =
        kind == BOOST_DEVICE_BLOCK ? boost_max_held_bytes(freed.context.device) : MAX_PINNED_BYTES;
    if (freed.kind != kind || freed.bytes > max_bytes || !exists(&freed) ||
        !wait_as_free_does(&freed))
        return false;
    pthread_mutex_lock(&release_lock);
    while (!add_or_evict(&freed, max_bytes, &evicted))
        release(&evicted);
    pthread_mutex_unlock(&release_lock);
    *result = CUDA_SUCCESS;
    return true;
}

bool boost_cache_forget(CUdeviceptr address, CUresult *result)
{
    boost_allocation allocation;
    block forgotten;
    if (!boost_is_on(CACHES) || !boost_find_allocation(address, &allocation) ||
        remove_in_use(allocation.start, &forgotten))
        return false;
    *result = CUDA_ERROR_INVALID_VALUE;
    return is_kept(&allocation);
}

void boost_cache_empty(void)
{
    pthread_mutex_lock(&release_lock);
    pthread_mutex_lock(&lock);
    while (kept_count) {
        block old = remove_kept(kept_count - 1);
        pthread_mutex_unlock(&lock);
        release(&old);
        pthread_mutex_lock(&lock);
    }
    pthread_mutex_unlock(&lock);
    pthread_mutex_unlock(&release_lock);
}

size_t boost_cache_bytes(CUdevice device)
{
    size_t bytes = 0;
    pthread_mutex_lock(&lock);
    for (const block *each = kept; each < kept + kept_count; each++)
        if (each->kind == BOOST_DEVICE_BLOCK && each->context.device == device && exists(each))
            bytes += each->bytes;
    pthread_mutex_unlock(&lock);
    return bytes;
}
