#include "kernels/reference/buffers.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The rest of the GPU's free memory, and of the host's, is left to whoever else needs it. */
enum {
    GPU_SHARE = 4,
    HOST_SHARE = 16,
};

#define MIN_CAPACITY_BYTES (32 * MIB)
#define MALLOC_HEADER_BYTES (2 * sizeof(size_t))

char *mt_map_fresh(size_t bytes)
{
    char *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(data != MAP_FAILED);
    return data;
}

mt_fresh_block mt_fresh_block_map(size_t bytes, bool huge)
{
    const size_t header_bytes = huge ? MALLOC_HEADER_BYTES : 0;
    char *mapping = mt_map_fresh(header_bytes + bytes);
    /* A kernel without huge pages refuses. The curve then shows that asking gains nothing here. */
    if (huge)
        (void)madvise(mapping, header_bytes + bytes, MADV_HUGEPAGE);
    return (mt_fresh_block){mapping + header_bytes, mapping, header_bytes + bytes};
}

static size_t affordable_bytes(size_t wanted_bytes, size_t page_bytes)
{
    size_t free_bytes;
    size_t total_bytes;
    CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    const size_t ram_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * page_bytes;
    while (wanted_bytes > free_bytes / GPU_SHARE || wanted_bytes > ram_bytes / HOST_SHARE)
        wanted_bytes /= 2;
    return wanted_bytes;
}

static void fill_host(char *data, size_t bytes)
{
    for (size_t word = 0; word < MT_PATTERN_BYTES / sizeof(uint32_t); word++)
        ((uint32_t *)data)[word] = MT_PATTERN(word);
    for (size_t offset = MT_PATTERN_BYTES; offset < bytes; offset += MT_PATTERN_BYTES)
        memcpy(data + offset, data, MT_PATTERN_BYTES);
}

bool mt_buffers_create(mt_buffers *buffers, int device, size_t wanted_bytes)
{
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    const size_t bytes = affordable_bytes(wanted_bytes, page_bytes);
    if (bytes < MIN_CAPACITY_BYTES)
        return false;
    *buffers = (mt_buffers){
        .device = device, .peer = -1, .capacity_bytes = bytes, .page_bytes = page_bytes};
    char **at = buffers->at;
    at[MT_PAGEABLE] = mt_map_fresh(bytes);
    CHECK(cudaMallocHost((void **)&at[MT_PINNED], bytes));
    /* The counters share the large block: a small one would leave the driver a part-used page to
     * serve small allocations from, and so change what they cost. */
    CHECK(cudaMalloc((void **)&at[MT_DEVICE], bytes + 2 * MIB));
    buffers->mismatches = (uint64_t *)(at[MT_DEVICE] + bytes);
    buffers->absent_ns = buffers->mismatches + 1;
    at[MT_PAGEABLE_UPPER] = at[MT_PAGEABLE] + bytes / 2;
    at[MT_PINNED_UPPER] = at[MT_PINNED] + bytes / 2;
    at[MT_DEVICE_UPPER] = at[MT_DEVICE] + bytes / 2;

    fill_host(at[MT_PAGEABLE], bytes);
    fill_host(at[MT_PINNED], bytes);
    CHECK(cudaMemset(buffers->mismatches, 0, sizeof *buffers->mismatches));
    mt_launch_write((mt_pass){at[MT_DEVICE], bytes, sizeof(uint32_t), false}, false);
    /* Blocking streams would slow every call on the default stream. */
    for (size_t i = 0; i < 2; i++)
        CHECK(cudaStreamCreateWithFlags(&buffers->streams[i], cudaStreamNonBlocking));
    CHECK(cudaDeviceSynchronize());
    return true;
}

bool mt_buffers_add_peer(mt_buffers *buffers)
{
    int count;
    CHECK(cudaGetDeviceCount(&count));
    if (buffers->peer >= 0 || count < 2)
        return buffers->peer >= 0;
    /* The other GPU may be full, or reserved by another process. */
    const int peer = (buffers->device + 1) % count;
    const size_t bytes = buffers->capacity_bytes / 2;
    if (cudaSetDevice(peer) == cudaSuccess &&
        cudaMalloc((void **)&buffers->at[MT_PEER], bytes) == cudaSuccess) {
        CHECK(cudaMemcpy(buffers->at[MT_PEER], buffers->at[MT_PINNED], bytes, cudaMemcpyDefault));
        buffers->peer = peer;
    }
    CHECK(cudaSetDevice(buffers->device));
    (void)cudaGetLastError();
    return buffers->peer >= 0;
}

static size_t host_stride_bytes(const mt_buffers *buffers, size_t stride_bytes)
{
    return stride_bytes > buffers->page_bytes ? stride_bytes : buffers->page_bytes;
}

void mt_spoil(const mt_buffers *buffers, mt_place place, size_t bytes, size_t stride_bytes)
{
    char *data = buffers->at[place];
    if (place >= MT_DEVICE) {
        mt_launch_write((mt_pass){data, bytes, stride_bytes, false}, true);
        CHECK(cudaDeviceSynchronize());
        return;
    }
    for (size_t offset = 0; offset < bytes; offset += host_stride_bytes(buffers, stride_bytes))
        *(uint32_t *)(data + offset) = ~MT_PATTERN(offset / sizeof(uint32_t));
}

void mt_verify_host(const void *data, size_t bytes, size_t stride_bytes)
{
    const uint32_t *words = data;
    for (size_t word = 0; word < bytes / sizeof *words; word += stride_bytes / sizeof *words)
        REQUIRE(words[word] == MT_PATTERN(word));
}

void mt_verify(const mt_buffers *buffers, mt_place place, size_t bytes, size_t stride_bytes)
{
    if (place >= MT_DEVICE)
        mt_launch_read((mt_pass){buffers->at[place], bytes, stride_bytes, false},
                       buffers->mismatches);
    else
        mt_verify_host(buffers->at[place], bytes, host_stride_bytes(buffers, stride_bytes));
}

void mt_verify_reads(const mt_buffers *buffers)
{
    uint64_t wrong_words;
    CHECK(cudaMemcpy(&wrong_words, buffers->mismatches, sizeof wrong_words, cudaMemcpyDefault));
    REQUIRE(wrong_words == 0);
}
