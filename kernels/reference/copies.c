/* The cases that copy. */
#include "kernels/reference/cases.h"

#include <string.h>
#include <sys/mman.h>

static enum cudaMemcpyKind direction(const mt_trial *trial)
{
    if (trial->row->from < MT_DEVICE)
        return cudaMemcpyHostToDevice;
    return trial->row->to < MT_DEVICE ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
}

static double until_idle_ns(uint64_t start_ns)
{
    CHECK(cudaDeviceSynchronize());
    return (double)(mt_clock_ns() - start_ns);
}

double mt_copy_blocking(const mt_trial *trial, unsigned repeats)
{
    const uint64_t start_ns = mt_clock_ns();
    for (unsigned i = 0; i < repeats; i++)
        CHECK(cudaMemcpy(trial->target, trial->source, trial->bytes, direction(trial)));
    return until_idle_ns(start_ns);
}

/* The CPU writes the source of an upload, or reads the target of a download, before each copy. */
double mt_copy_in_use(const mt_trial *trial, unsigned repeats)
{
    const size_t cache_line_bytes = 64;
    const bool uploads = direction(trial) == cudaMemcpyHostToDevice;
    volatile char *host = uploads ? trial->source : trial->target;
    uint64_t total_ns = 0;
    for (unsigned i = 0; i < repeats; i++) {
        for (size_t at = 0; at < trial->bytes; at += cache_line_bytes) {
            const char value = host[at];
            if (uploads)
                host[at] = value;
        }
        const uint64_t start_ns = mt_clock_ns();
        CHECK(cudaMemcpy(trial->target, trial->source, trial->bytes, direction(trial)));
        total_ns += mt_clock_ns() - start_ns;
    }
    return (double)total_ns;
}

static void issue(const mt_trial *trial, unsigned repeats)
{
    for (unsigned i = 0; i < repeats; i++)
        CHECK(cudaMemcpyAsync(trial->target, trial->source, trial->bytes, direction(trial),
                              trial->buffers->streams[0]));
}

double mt_copy_async(const mt_trial *trial, unsigned repeats)
{
    const uint64_t start_ns = mt_clock_ns();
    issue(trial, repeats);
    return until_idle_ns(start_ns);
}

/* The GPU's own clock leaves out the first call and the last wait, and a hiccup of the link spoils
 * one sample, not the mean of several. */
void mt_time_each_copy(const mt_trial *trial, double *times_ns, size_t count)
{
    cudaEvent_t *ends = calloc(count + 1, sizeof(cudaEvent_t));
    REQUIRE(ends != NULL);
    for (size_t i = 0; i <= count; i++) {
        CHECK(cudaEventCreate(&ends[i]));
        issue(trial, 1);
        CHECK(cudaEventRecord(ends[i], trial->buffers->streams[0]));
    }
    CHECK(cudaDeviceSynchronize());
    for (size_t i = 0; i < count; i++) {
        float elapsed_ms;
        CHECK(cudaEventElapsedTime(&elapsed_ms, ends[i], ends[i + 1]));
        times_ns[i] = 1e6 * elapsed_ms;
    }
    for (size_t i = 0; i <= count; i++)
        CHECK(cudaEventDestroy(ends[i]));
    free(ends);
}

double mt_copy_issue(const mt_trial *trial, unsigned repeats)
{
    const uint64_t start_ns = mt_clock_ns();
    issue(trial, repeats);
    const uint64_t issued_ns = mt_clock_ns() - start_ns;
    CHECK(cudaDeviceSynchronize());
    return (double)issued_ns;
}

double mt_copy_both_ways(const mt_trial *trial, unsigned repeats)
{
    const mt_buffers *buffers = trial->buffers;
    const uint64_t start_ns = mt_clock_ns();
    for (unsigned i = 0; i < repeats; i++) {
        issue(trial, 1);
        CHECK(cudaMemcpyAsync(buffers->at[MT_PINNED], buffers->at[MT_DEVICE], trial->bytes,
                              cudaMemcpyDeviceToHost, buffers->streams[1]));
    }
    return until_idle_ns(start_ns);
}

bool mt_prepare_direct_peer(mt_buffers *buffers)
{
    int possible = 0;
    if (mt_buffers_add_peer(buffers))
        CHECK(cudaDeviceCanAccessPeer(&possible, buffers->device, buffers->peer));
    if (possible)
        CHECK(cudaDeviceEnablePeerAccess(buffers->peer, 0));
    return possible;
}

double mt_copy_peer(const mt_trial *trial, unsigned repeats)
{
    const mt_buffers *buffers = trial->buffers;
    const uint64_t start_ns = mt_clock_ns();
    for (unsigned i = 0; i < repeats; i++)
        CHECK(cudaMemcpyPeerAsync(trial->target, buffers->device, trial->source, buffers->peer,
                                  trial->bytes, buffers->streams[0]));
    return until_idle_ns(start_ns);
}

double mt_copy_rows(const mt_trial *trial, unsigned repeats)
{
    const size_t pitch = mt_stride_bytes(trial);
    const size_t rows = mt_span_bytes(trial) / pitch;
    const uint64_t start_ns = mt_clock_ns();
    for (unsigned i = 0; i < repeats; i++)
        CHECK(cudaMemcpy2D(trial->target, pitch, trial->source, pitch, trial->bytes, rows,
                           direction(trial)));
    return until_idle_ns(start_ns) / (double)rows;
}

/* Keeps the compiler from dropping or merging writes that nothing reads. */
static void keep(const void *data)
{
    __asm__ volatile("" : : "r"(data) : "memory");
}

double mt_pack_rows(const mt_trial *trial, unsigned repeats)
{
    const size_t width = trial->bytes;
    const size_t pitch = mt_stride_bytes(trial);
    const size_t rows = mt_span_bytes(trial) / pitch;
    const char *source = trial->source;
    /* Packed rows are not the pattern, so they borrow the pinned buffer and put it back. */
    char *packed = trial->buffers->at[MT_PINNED];
    const uint64_t start_ns = mt_clock_ns();
    for (unsigned i = 0; i < repeats; i++) {
        for (size_t row = 0; row < rows; row++)
            memcpy(packed + row * width, source + row * pitch, width);
        keep(packed);
    }
    const uint64_t elapsed_ns = mt_clock_ns() - start_ns;
    memcpy(packed, source, rows * width);
    return (double)elapsed_ns / (double)rows;
}

double mt_copy_host(const mt_trial *trial, unsigned repeats)
{
    const uint64_t start_ns = mt_clock_ns();
    for (unsigned i = 0; i < repeats; i++)
        keep(memcpy(trial->target, trial->source, trial->bytes));
    return (double)(mt_clock_ns() - start_ns);
}

double mt_copy_host_to_fresh(const mt_trial *trial, unsigned repeats)
{
    const uint64_t start_ns = mt_clock_ns();
    for (unsigned i = 0; i < repeats; i++) {
        const mt_fresh_block fresh = mt_fresh_block_map(trial->bytes, trial->row->huge_pages);
        keep(memcpy(fresh.data, trial->source, trial->bytes));
        munmap(fresh.mapping, fresh.mapping_bytes);
    }
    return (double)(mt_clock_ns() - start_ns);
}

double mt_copy_cold(const mt_trial *trial, unsigned repeats)
{
    uint64_t total_ns = 0;
    for (unsigned i = 0; i < repeats; i++) {
        const mt_fresh_block fresh = mt_fresh_block_map(trial->bytes, trial->row->huge_pages);
        const uint64_t start_ns = mt_clock_ns();
        CHECK(cudaMemcpy(fresh.data, trial->source, trial->bytes, cudaMemcpyDeviceToHost));
        total_ns += mt_clock_ns() - start_ns;
        mt_verify_host(fresh.data, trial->bytes, trial->buffers->page_bytes);
        munmap(fresh.mapping, fresh.mapping_bytes);
    }
    return (double)total_ns;
}
