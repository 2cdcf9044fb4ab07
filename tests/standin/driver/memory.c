/* The table of live allocations. Nothing is backed by real pages until it is touched. */
#include "tests/standin/driver/driver.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

enum {
    MAX_BLOCKS = 8192,
    GRANULE_BYTES = 65536,
};

static standin_block blocks[MAX_BLOCKS];
static atomic_size_t block_count;
static atomic_size_t device_bytes;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_on_card(CUpti_ActivityMemoryKind kind)
{
    return kind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE || kind == CUPTI_ACTIVITY_MEMORY_KIND_ARRAY ||
           kind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC;
}

static size_t rounded_bytes(size_t bytes)
{
    return (bytes / GRANULE_BYTES + 1) * GRANULE_BYTES;
}

static size_t mapped_bytes(size_t bytes, CUpti_ActivityMemoryKind kind)
{
    return rounded_bytes(bytes) * (is_on_card(kind) ? 2 : 1);
}

standin_block *standin_find_block(CUdeviceptr address)
{
    size_t count = atomic_load_explicit(&block_count, memory_order_relaxed);
    for (standin_block *block = blocks; block < blocks + count; block++) {
        CUdeviceptr base = atomic_load_explicit(&block->address, memory_order_relaxed);
        if (base && address - base < atomic_load_explicit(&block->bytes, memory_order_relaxed) &&
            block->address == base)
            return block;
    }
    return NULL;
}

CUpti_ActivityMemoryKind standin_kind_of(CUdeviceptr address)
{
    const standin_block *block = standin_find_block(address);
    return block ? block->kind : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
}

void *standin_backing(CUdeviceptr address)
{
    const standin_block *block = standin_find_block(address);
    if (!block || !is_on_card(block->kind))
        return standin_pointer(address);
    return block->registered ? NULL : standin_pointer(address + rounded_bytes(block->bytes));
}

static CUresult add(CUdeviceptr address, size_t bytes, CUpti_ActivityMemoryKind kind, bool theirs)
{
    static unsigned long long last_id;
    pthread_mutex_lock(&lock);
    standin_block *block = blocks;
    while (block < blocks + block_count && block->address)
        block++;
    if (block == blocks + MAX_BLOCKS)
        standin_abort("too many live allocations");
    block->bytes = bytes;
    block->kind = kind;
    block->device = standin_device_of(standin_context());
    block->registered = theirs;
    block->id = ++last_id;
    block->on_gpu = false;
    block->address = address;
    block_count += block == blocks + block_count;
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

CUresult standin_register(CUdeviceptr address, size_t bytes, CUpti_ActivityMemoryKind kind)
{
    if (standin_find_block(address))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    return add(address, bytes, kind, true);
}

CUresult standin_allocate(CUdeviceptr *address, size_t bytes, CUpti_ActivityMemoryKind kind)
{
    if (!address || bytes == 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (is_on_card(kind) && bytes > standin_free_bytes())
        return CUDA_ERROR_OUT_OF_MEMORY;
    int saved_errno = errno;
    char *base = mmap(NULL, mapped_bytes(bytes, kind), PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    /* Managed memory beyond the card's size is for overcommit, and is never touched. */
    if (base != MAP_FAILED && bytes <= STANDIN_CARD_BYTES)
        mprotect(base + (is_on_card(kind) ? rounded_bytes(bytes) : 0), rounded_bytes(bytes),
                 PROT_READ | PROT_WRITE);
    errno = saved_errno;
    if (base == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (is_on_card(kind))
        device_bytes += bytes;
    *address = (CUdeviceptr)base;
    return add(*address, bytes, kind, false);
}

CUresult standin_release(CUdeviceptr address)
{
    standin_block *block = standin_find_block(address);
    if (!block || block->address != address)
        return address ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    size_t bytes = block->bytes;
    CUpti_ActivityMemoryKind kind = block->kind;
    bool ours = !block->registered;
    block->address = 0;
    if (ours && is_on_card(kind))
        device_bytes -= bytes;
    if (ours)
        munmap(standin_pointer(address), mapped_bytes(bytes, kind));
    return CUDA_SUCCESS;
}

void standin_release_device(int device)
{
    for (const standin_block *block = blocks; block < blocks + block_count; block++) {
        if (block->address && block->device == device &&
            (block->kind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE ||
             block->kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED))
            standin_release(block->address);
    }
}

size_t standin_free_bytes(void)
{
    return STANDIN_CARD_BYTES - device_bytes - standin_pool_idle_bytes();
}

standin_block *standin_block_to_evict(const standin_block *keep)
{
    standin_block *victim = NULL;
    size_t bytes = keep->bytes;
    for (standin_block *block = blocks; block < blocks + block_count; block++) {
        if (block != keep && block->address && block->on_gpu) {
            bytes += block->bytes;
            victim = block;
        }
    }
    return bytes > standin_free_bytes() ? victim : NULL;
}
