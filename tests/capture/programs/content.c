/* What host buffers hold, and what their pages cost. */
#include "tests/capture/programs/scenario.h"
#include "tests/standin/changed.h"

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

/* Copy 1 downloads the bytes of copy 0, into a buffer that the argument's call then changes. */
SCENARIO(overwritten_download)
{
    buffers m = make_buffers();
    memset(m.pageable, 'A', 4096);
    upload(&m, 1, 4096);
    memset(m.pageable, 'B', 4096);
    CHECK(cudaMemcpyAsync(m.pinned, m.device, 4096, DOWN, m.stream));
    void *dst = m.pinned + 64;
    void *src = m.pageable;
    size_t bytes = 64;
    if (strcmp(argument(0), "copy") == 0)
        CHECK(cudaMemcpyAsync(dst, src, bytes, cudaMemcpyHostToHost, m.stream));
    else if (strcmp(argument(0), "memset") == 0)
        CHECK(cudaMemset(dst, 0, bytes));
    else if (strcmp(argument(0), "async-memset") == 0)
        CHECK(cudaMemsetAsync(dst, 0, bytes, m.stream));
#if STANDIN_ABI >= 13
    else if (strcmp(argument(0), "batch") == 0)
        CHECK(changed_batch(&dst, &src, &bytes, 1, NULL, NULL, 0, m.stream));
#endif
    CHECK(cudaStreamSynchronize(m.stream));
}

/* The same download is over when the argument's call returns, so the program reuses its buffer. */
SCENARIO(download_ended_on_the_host)
{
    buffers m = make_buffers();
    memset(m.pageable, 'A', 4096);
    upload(&m, 1, 4096);
    CHECK(cudaMemcpyAsync(m.pinned, m.device, 4096, DOWN, NULL));
    if (strcmp(argument(0), "copy") == 0)
        CHECK(cudaMemcpyAsync(m.pinned + 8192, m.pinned, 64, cudaMemcpyHostToHost, NULL));
    else
        CHECK(cudaMemset(m.pinned + 8192, 0, 64));
    memset(m.pinned, 'B', 4096);
    CHECK(cudaDeviceSynchronize());
}

/* The same download is still under way when the argument's wait on the other device returns. The
 * stand-in has one engine, so the program itself makes the bytes arrive late. */
SCENARIO(download_on_another_device)
{
    buffers m = make_buffers();
    memset(m.pageable, 'A', 4096);
    upload(&m, 1, 4096);
    CHECK(cudaMemcpyAsync(m.pinned, m.device, 4096, DOWN, NULL));
    memset(m.pinned, 'B', 4096);
    CHECK(cudaSetDevice(1));
    bool is_whole = strcmp(argument(0), "device") == 0;
    CHECK(is_whole ? cudaDeviceSynchronize() : cudaStreamSynchronize(NULL));
    CHECK(cudaSetDevice(0));
    memset(m.pinned, 'A', 4096);
    CHECK(cudaDeviceSynchronize());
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
