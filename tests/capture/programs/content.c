/* What host buffers hold, and what their pages cost. */
#include "tests/capture/programs/scenario.h"

#include <string.h>
#include <sys/mman.h>

#define UP cudaMemcpyHostToDevice
#define DOWN cudaMemcpyDeviceToHost

/* The five copies hold A, A, B, B and B. The last one's bytes arrive after its call returns. */
SCENARIO(repeated_content)
{
    buffers m = make_buffers();
    memset(m.pageable, 'A', 4096);
    upload(&m, 2, 4096);
    memset(m.pageable, 'B', 4096);
    upload(&m, 1, 4096);
    CHECK(cudaMemcpy(m.pageable + 4096, m.device, 4096, DOWN));
    memset(m.pinned, 'A', 4096);
    CONTROLS->occupy_gpu(20);
    CHECK(cudaMemcpyAsync(m.pinned, m.device, 4096, DOWN, m.stream));
    CHECK(cudaStreamSynchronize(m.stream));
    REQUIRE(m.pinned[0] == 'B');
}

/* The buffer of a download is gone before the stream is waited for. */
SCENARIO(freed_before_sync)
{
    buffers m = make_buffers();
    CHECK(cudaMemcpyAsync(m.pinned, m.device, 4096, DOWN, m.stream));
    CHECK(cudaFreeHost(m.pinned));
    CHECK(cudaStreamSynchronize(m.stream));
    CHECK(cudaDeviceSynchronize());
}

/* Uploads a buffer twice, then a little of a second that it has just filled, then all of that. */
SCENARIO(filled_pages)
{
    const size_t bytes = 16 << 20;
    void *device = NULL;
    char *host = mmap(NULL, 2 * bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(host != MAP_FAILED);
    (void)madvise(host, 2 * bytes, MADV_NOHUGEPAGE);
    CHECK(cudaMalloc(&device, bytes));
    memset(host, 1, bytes);
    for (int i = 0; i < 2; i++)
        CHECK(cudaMemcpy(device, host, bytes, UP));
    memset(host + bytes, 1, bytes);
    CHECK(cudaMemcpy(device, host + bytes, 64, UP));
    CHECK(cudaMemcpy(device, host + bytes, bytes, UP));
}

/* Downloads twice into the same fresh pages. */
SCENARIO(fresh_pages)
{
    const size_t bytes = 16 << 20;
    void *device = NULL;
    void *fresh = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(fresh != MAP_FAILED);
    CHECK(cudaMalloc(&device, bytes));
    for (int i = 0; i < 2; i++)
        CHECK(cudaMemcpy(fresh, device, bytes, DOWN));
}
