/* The cases in which a kernel, or the CPU, passes over memory where it lies. */
#include "kernels/reference/cases.h"

#include <string.h>

/* The driver notices that pages thrash at their third return, and treats them differently then. */
#define SETTLING_ROUNDS 4

static mt_pass pass_over(const mt_trial *trial, void *data)
{
    return (mt_pass){data, trial->bytes, mt_stride_bytes(trial),
                     trial->row->layout == MT_SCATTERED};
}

static void read_on_gpu(const mt_trial *trial, char *data)
{
    mt_launch_read(pass_over(trial, data), trial->buffers->mismatches);
    CHECK(cudaDeviceSynchronize());
}

double mt_synchronize_idle(const mt_trial *trial, unsigned repeats)
{
    const uint64_t start_ns = mt_clock_ns();
    for (unsigned i = 0; i < repeats; i++)
        CHECK(cudaStreamSynchronize(trial->buffers->streams[0]));
    return (double)(mt_clock_ns() - start_ns);
}

double mt_launch_many(const mt_trial *trial, unsigned repeats)
{
    (void)trial;
    const uint64_t start_ns = mt_clock_ns();
    for (unsigned i = 0; i < repeats; i++)
        mt_launch_empty();
    CHECK(cudaDeviceSynchronize());
    return (double)(mt_clock_ns() - start_ns);
}

double mt_read_again(const mt_trial *trial, unsigned repeats)
{
    const uint64_t start_ns = mt_clock_ns();
    for (unsigned i = 0; i < repeats; i++)
        read_on_gpu(trial, trial->source);
    return (double)(mt_clock_ns() - start_ns);
}

/* Each pass takes the next window of the buffer, so that no cache holds its data. */
double mt_read_afresh(const mt_trial *trial, unsigned repeats)
{
    static size_t passes;
    const size_t window_bytes = trial->bytes > MT_PATTERN_BYTES ? trial->bytes : MT_PATTERN_BYTES;
    const size_t windows = trial->buffers->capacity_bytes / window_bytes;
    const uint64_t start_ns = mt_clock_ns();
    for (unsigned i = 0; i < repeats; i++)
        read_on_gpu(trial, trial->source + passes++ % windows * window_bytes);
    return (double)(mt_clock_ns() - start_ns);
}

double mt_write_again(const mt_trial *trial, unsigned repeats)
{
    const uint64_t start_ns = mt_clock_ns();
    for (unsigned i = 0; i < repeats; i++) {
        mt_launch_write(pass_over(trial, trial->target), false);
        CHECK(cudaDeviceSynchronize());
    }
    return (double)(mt_clock_ns() - start_ns);
}

/* Without concurrent access there are no GPU faults and no prefetches to measure. */
bool mt_prepare_managed(mt_buffers *buffers)
{
    int supported;
    CHECK(cudaDeviceGetAttribute(&supported, cudaDevAttrConcurrentManagedAccess, buffers->device));
    return supported;
}

static void prefetch_and_read_on_gpu(const mt_trial *trial, char *managed)
{
    CHECK(mt_prefetch(managed, trial->bytes, trial->buffers->device));
    read_on_gpu(trial, managed);
}

static void read_on_host(const mt_trial *trial, char *managed)
{
    mt_verify_host(managed, trial->bytes, trial->buffers->page_bytes);
}

static void prefetch_and_read_on_host(const mt_trial *trial, char *managed)
{
    CHECK(mt_prefetch(managed, trial->bytes, cudaCpuDeviceId));
    CHECK(cudaDeviceSynchronize());
    read_on_host(trial, managed);
}

/* Each repeat has a new allocation that the CPU filled. Pages that went back and forth would set
 * off the driver's defences against thrashing, and then move differently. */
static double time_managed(const mt_trial *trial, unsigned repeats, bool starts_on_gpu,
                           void (*use)(const mt_trial *, char *))
{
    uint64_t total_ns = 0;
    for (unsigned i = 0; i < repeats; i++) {
        char *managed;
        CHECK(cudaMallocManaged((void **)&managed, trial->bytes, cudaMemAttachGlobal));
        memcpy(managed, trial->buffers->at[MT_PAGEABLE], trial->bytes);
        if (starts_on_gpu)
            prefetch_and_read_on_gpu(trial, managed);
        const uint64_t start_ns = mt_clock_ns();
        use(trial, managed);
        total_ns += mt_clock_ns() - start_ns;
        CHECK(cudaFree(managed));
    }
    return (double)total_ns;
}

double mt_managed_demand(const mt_trial *trial, unsigned repeats)
{
    return time_managed(trial, repeats, false, read_on_gpu);
}

double mt_managed_prefetch(const mt_trial *trial, unsigned repeats)
{
    return time_managed(trial, repeats, false, prefetch_and_read_on_gpu);
}

double mt_managed_resident(const mt_trial *trial, unsigned repeats)
{
    return time_managed(trial, repeats, true, read_on_gpu);
}

double mt_managed_host_demand(const mt_trial *trial, unsigned repeats)
{
    return time_managed(trial, repeats, true, read_on_host);
}

double mt_managed_host_prefetch(const mt_trial *trial, unsigned repeats)
{
    return time_managed(trial, repeats, true, prefetch_and_read_on_host);
}

/* A kernel writes the pattern, and the CPU spoils one word of each page. An exchange lets the CPU
 * check the kernel's word without a read, which could fault on its own. */
static void play_round(const mt_trial *trial, char *managed, bool prefetch)
{
    if (prefetch)
        CHECK(mt_prefetch(managed, trial->bytes, trial->buffers->device));
    mt_launch_write(pass_over(trial, managed), false);
    if (prefetch)
        CHECK(mt_prefetch(managed, trial->bytes, cudaCpuDeviceId));
    CHECK(cudaDeviceSynchronize());
    uint32_t *words = (uint32_t *)managed;
    const size_t page_words = trial->buffers->page_bytes / sizeof *words;
    for (size_t word = 0; word < trial->bytes / sizeof *words; word += page_words)
        REQUIRE(__atomic_exchange_n(&words[word], ~MT_PATTERN(word), __ATOMIC_RELAXED) ==
                MT_PATTERN(word));
}

/* All samples of a point share one allocation, so that together they are one long loop, as a
 * program's is. The last allocation stays until the process ends. */
static double time_rounds(const mt_trial *trial, unsigned repeats, bool prefetch)
{
    static char *managed;
    static mt_trial owner;
    if (owner.row != trial->row || owner.bytes != trial->bytes) {
        owner = *trial;
        CHECK(cudaFree(managed));
        CHECK(cudaMallocManaged((void **)&managed, trial->bytes, cudaMemAttachGlobal));
        for (unsigned i = 0; i < SETTLING_ROUNDS; i++)
            play_round(trial, managed, prefetch);
    }
    const uint64_t start_ns = mt_clock_ns();
    for (unsigned i = 0; i < repeats; i++)
        play_round(trial, managed, prefetch);
    return (double)(mt_clock_ns() - start_ns);
}

double mt_managed_round_demand(const mt_trial *trial, unsigned repeats)
{
    return time_rounds(trial, repeats, false);
}

double mt_managed_round_prefetch(const mt_trial *trial, unsigned repeats)
{
    return time_rounds(trial, repeats, true);
}
