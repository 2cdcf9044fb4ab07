/* Programs that leave the tracer short of something: the loader, stack, descriptors or rights. */
#include "tests/capture/programs/scenario.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    UNTOUCHED = 0x5a,
    NOBODY = 65534,
    DEADLOCK_S = 60,
};

/* PLUGIN: makes one copy, and loads it. */
SCENARIO(load_plugin)
{
    buffers m = make_buffers();
    upload(&m, 1, 64);
    CHECK(cudaFree(m.device));
    alarm(DEADLOCK_S);
    REQUIRE(dlopen(argument(0), RTLD_NOW | RTLD_LOCAL) != NULL);
}

/* One copy of 64 bytes, among calls that take the tracer's slower ways. */
static void use_cuda(void)
{
    static char host[64];
    void *device = NULL;
    void *managed = NULL;
    CHECK(cudaMalloc(&device, sizeof host));
    CHECK(cudaMallocManaged(&managed, sizeof host, cudaMemAttachGlobal));
    CHECK(cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice));
    CHECK(cudaFree(device));
}

static void copy_with_no_address_space(void)
{
    static char host[2][32];
    struct rlimit usual;
    CHECK(getrlimit(RLIMIT_AS, &usual));
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){0, usual.rlim_max}));
    CHECK(cudaMemcpy(host[0], host[1], sizeof *host, cudaMemcpyHostToHost));
    CHECK(setrlimit(RLIMIT_AS, &usual));
}

static void *use_cuda_and_exit(void *unused)
{
    (void)unused;
    use_cuda();
    exit(puts("done") < 0);
}

/* BYTES: all use of CUDA, and the exit, are on a thread with such a stack. */
SCENARIO(small_thread)
{
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes));
    CHECK(pthread_attr_setstacksize(&attributes, number_argument(0)));
    CHECK(pthread_create(&thread, &attributes, use_cuda_and_exit, NULL));
    CHECK(pthread_join(thread, NULL));
}

/* BYTES [warm [full]]: uses CUDA in a coroutine with such a stack, and prints how much of it that
 * took. With `warm`, CUDA has started before. With `full`, it only copies, with no address space
 * left. */
SCENARIO(coroutine)
{
    static ucontext_t outer;
    static ucontext_t inner;
    size_t size_bytes = number_argument(0);
    char *guard = mmap(NULL, BUFFER_BYTES + size_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    char *stack = guard + BUFFER_BYTES;
    CHECK(mprotect(stack, size_bytes, PROT_READ | PROT_WRITE));
    memset(stack, UNTOUCHED, size_bytes);
    if (*argument(1))
        use_cuda();
    CHECK(getcontext(&inner));
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size_bytes};
    inner.uc_link = &outer;
    makecontext(&inner, *argument(2) ? copy_with_no_address_space : use_cuda, 0);
    CHECK(swapcontext(&outer, &inner));
    size_t untouched_bytes = 0;
    while (stack[untouched_bytes] == UNTOUCHED)
        untouched_bytes++;
    printf("stack_bytes %zu\n", size_bytes - untouched_bytes);
}

static pthread_barrier_t all_have_copied;
static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;

static void *copy_and_stay(void *memory)
{
    pthread_mutex_lock(&one_at_a_time);
    upload(memory, 10, 64);
    pthread_mutex_unlock(&one_at_a_time);
    pthread_barrier_wait(&all_have_copied);
    pthread_barrier_wait(&all_have_copied);
    return NULL;
}

static size_t resident_kib(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    REQUIRE(file && fgets(text, sizeof text, file) && fclose(file) == 0);
    return strtoull(strchr(text, ' '), NULL, 10) * (size_t)getpagesize() / 1024;
}

/* COUNT threads make 10 copies each, at one site, and stay. Prints the memory that each added. */
SCENARIO(live_threads)
{
    size_t count = number_argument(0);
    buffers m = make_buffers();
    upload(&m, 1, 1);
    pthread_t *threads = calloc(count, sizeof *threads);
    REQUIRE(threads && count);
    CHECK(pthread_barrier_init(&all_have_copied, NULL, (unsigned)count + 1));
    size_t before_kib = resident_kib();
    for (size_t i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, copy_and_stay, &m));
    pthread_barrier_wait(&all_have_copied);
    printf("kib_per_thread %zu\n", (resident_kib() - before_kib) / count);
    pthread_barrier_wait(&all_have_copied);
    for (size_t i = 0; i < count; i++)
        CHECK(pthread_join(threads[i], NULL));
    free(threads);
}

static void close_unknown_descriptors(void)
{
    for (int fd = STDERR_FILENO + 1; fd < 1024; fd++)
        close(fd);
}

/* COUNT [close]: makes 1 copy, COUNT with no descriptor free, and COUNT afterwards. */
SCENARIO(no_descriptors)
{
    buffers m = make_buffers();
    upload(&m, 1, 64);
    struct rlimit usual;
    CHECK(getrlimit(RLIMIT_NOFILE, &usual));
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}));
    if (*argument(1))
        close_unknown_descriptors();
    upload(&m, number_argument(0), 64);
    CHECK(setrlimit(RLIMIT_NOFILE, &usual));
    upload(&m, number_argument(0), 64);
}

/* COUNT [close]: makes 1 copy, gives up the right to open its trace, and makes COUNT more. */
SCENARIO(drop_rights)
{
    buffers m = make_buffers();
    upload(&m, 1, 64);
    char folder[PATH_MAX];
    REQUIRE(getcwd(folder, sizeof folder) != NULL);
    bool is_root = getuid() == 0;
    CHECK(is_root ? setuid(NOBODY) : chmod(folder, 0));
    if (*argument(1))
        close_unknown_descriptors();
    upload(&m, number_argument(0), 64);
    if (!is_root)
        CHECK(chmod(folder, 0700));
}
