/* Many calls from many threads, for tests of exact counts and for tools/bench-scale. */
#include "tests/capture/programs/scenario.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/resource.h>
#include <time.h>

enum {
    MAX_THREADS = 64,
    COPY_BYTES = 4096,
    COPIES_PER_SYNC = 1000,
};

static size_t copies_per_thread;
static void (*throw_around)(void (*work)(void *), void *argument);
static _Atomic uint64_t thread_cpu_ns;

static void copy_once(void *argument)
{
    const buffers *m = argument;
    CHECK(cudaMemcpyAsync(m->device, m->pinned, COPY_BYTES, cudaMemcpyHostToDevice, m->stream));
}

static uint64_t cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void *copy_many(void *argument)
{
    const buffers *m = argument;
    uint64_t start_ns = cpu_ns();
    for (size_t i = 1; i <= copies_per_thread; i++) {
        if (throw_around)
            throw_around(copy_once, argument);
        else
            copy_once(argument);
        if (i % COPIES_PER_SYNC == 0)
            CHECK(cudaStreamSynchronize(m->stream));
    }
    thread_cpu_ns += cpu_ns() - start_ns;
    return NULL;
}

static void print_usage(size_t copies)
{
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage));
    printf("ns_per_copy %.0f\npeak_kib %ld\n", (double)thread_cpu_ns / (double)copies,
           usage.ru_maxrss);
}

/* COPIES THREADS WAVES: each wave starts THREADS new threads, and each thread makes COPIES. */
SCENARIO(threads)
{
    size_t thread_count = number_argument(1);
    size_t wave_count = number_argument(2);
    copies_per_thread = number_argument(0);
    REQUIRE(copies_per_thread && wave_count && thread_count && thread_count <= MAX_THREADS);
    buffers memory[MAX_THREADS];
    pthread_t workers[MAX_THREADS];
    for (size_t i = 0; i < thread_count; i++)
        memory[i] = make_buffers();
    for (size_t wave = 0; wave < wave_count; wave++) {
        for (size_t i = 0; i < thread_count; i++)
            CHECK(pthread_create(&workers[i], NULL, copy_many, &memory[i]));
        for (size_t i = 0; i < thread_count; i++)
            CHECK(pthread_join(workers[i], NULL));
    }
    print_usage(copies_per_thread * thread_count * wave_count);
}

/* As `threads`, with an exception thrown after each copy, by C++ that is loaded late. */
SCENARIO(throwing_threads)
{
    buffers m = make_buffers();
    CHECK(cudaMemset(m.device, 0, 1));
    void *plugin = dlopen("libthrowing_plugin.so", RTLD_NOW | RTLD_LOCAL);
    REQUIRE(plugin != NULL);
    throw_around = (__typeof__(throw_around))dlsym(plugin, "throw_around");
    threads();
}

/* COUNT blocking reads of 4 bytes. */
SCENARIO(small_reads)
{
    buffers m = make_buffers();
    for (size_t i = 0; i < number_argument(0); i++)
        CHECK(cudaMemcpy(m.pageable, m.device, 4, cudaMemcpyDeviceToHost));
}

static void *allocate_many(void *unused)
{
    static const standin_kernel kernel = {"_Z4fillPf", .parameter_bytes = {sizeof(void *)}};
    for (size_t i = 0; i < number_argument(0); i++) {
        void *pinned = NULL;
        CHECK(cudaMallocHost(&pinned, COPY_BYTES));
        CHECK(cudaFreeHost(pinned));
        CHECK(launch(&kernel, (void *[]){&unused}, NULL));
    }
    return unused;
}

/* COUNT THREADS: the threads race to make the first CUDA call, then allocate and launch. */
SCENARIO(racing_start)
{
    pthread_t workers[MAX_THREADS];
    size_t thread_count = number_argument(1);
    REQUIRE(thread_count <= MAX_THREADS);
    for (size_t i = 0; i < thread_count; i++)
        CHECK(pthread_create(&workers[i], NULL, allocate_many, NULL));
    for (size_t i = 0; i < thread_count; i++)
        CHECK(pthread_join(workers[i], NULL));
}
