/* What programs do to their own process: children, descriptors, folders and signals. */
#include "tests/capture/programs/scenario.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void wait_for_success(pid_t child)
{
    int status = 0;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void exec_uploads(const char *count)
{
    execl("/proc/self/exe", "scenarios", "uploads", count, (char *)NULL);
    REQUIRE(false);
}

/* Children that leave by exit and by _exit, as loader workers do. CUDA refuses their calls. */
SCENARIO(forked_workers)
{
    buffers m = make_buffers();
    upload(&m, 5, 64);
    for (int i = 0; i < 4; i++) {
        pid_t child = fork();
        if (child == 0 && i >= 2)
            REQUIRE(cudaMemcpy(m.device, m.pageable, 1, cudaMemcpyHostToDevice) != cudaSuccess);
        if (child == 0)
            (i % 2 ? exit : _exit)(0);
        wait_for_success(child);
    }
    upload(&m, 5, 64);
}

/* COUNT children start CUDA for themselves, all at once. Child N makes N copies. */
SCENARIO(fork_then_cuda)
{
    for (size_t i = 1; i <= number_argument(0); i++) {
        if (fork() == 0) {
            buffers m = make_buffers();
            upload(&m, i, 64);
            exit(0);
        }
    }
    for (int status = 0; wait(&status) > 0;)
        REQUIRE(status == 0);
}

static int stop_at_first(struct dl_phdr_info *module, size_t size_bytes, void *unused)
{
    (void)module;
    (void)size_bytes;
    (void)unused;
    return 1;
}

/* Each path gives another stack. */
static __attribute__((noinline)) void upload_by_path(const buffers *m, unsigned path, size_t bytes)
{
    volatile int after_call = 0;
    if (path <= 1) {
        upload(m, 1, bytes);
    } else if (path % 2) {
        upload_by_path(m, path / 2, bytes);
        after_call = 1;
    } else {
        upload_by_path(m, path / 2, bytes);
        __asm__ volatile("nop");
    }
    (void)after_call;
}

/* COUNT copies by four stacks of one depth, in an irregular order. A copy's size is its path. */
SCENARIO(look_alike_stacks)
{
    buffers m = make_buffers();
    for (unsigned i = 0; i < number_argument(0); i++) {
        unsigned path = 4 + (i * 2654435761U >> 30);
        upload_by_path(&m, path, path);
    }
}

static atomic_bool forks_are_done;

static void *upload_by_new_paths(void *memory)
{
    for (unsigned path = 1; !forks_are_done; path++)
        upload_by_path(memory, path, 64);
    return NULL;
}

/* A child inherits the loader's lock as it is. If the tracer held it on another thread, the child's
 * first dlopen never returns. */
SCENARIO(fork_while_copying)
{
    buffers m = make_buffers();
    pthread_t thread;
    upload(&m, 1, 64);
    CHECK(pthread_create(&thread, NULL, upload_by_new_paths, &m));
    for (size_t i = 0; i < number_argument(0); i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(10);
            _exit(!dl_iterate_phdr(stop_at_first, NULL));
        }
        wait_for_success(child);
    }
    forks_are_done = true;
    CHECK(pthread_join(thread, NULL));
}

SCENARIO(spawn)
{
    buffers m = make_buffers();
    upload(&m, 1, 64);
    pid_t child = fork();
    if (child == 0)
        exec_uploads("2");
    wait_for_success(child);
}

/* The second program has the pid of the first. */
SCENARIO(replace_self)
{
    buffers m = make_buffers();
    upload(&m, 1, 64);
    exec_uploads("2");
}

/* A stack that the unwinder has not seen, on pages that it has not checked. */
static __attribute__((noinline)) void upload_from_depth(const buffers *m, int depth)
{
    volatile char frame[8192];
    frame[0] = 0;
    if (depth > 0)
        upload_from_depth(m, depth - 1);
    upload(m, 1, 64 + (size_t)frame[0]);
}

/* Makes 1 + 20 + COUNT copies, and checks that its own files are as it left them. */
SCENARIO(close_descriptors)
{
    enum {
        FILES = 32
    };
    static const char text[] = "the program's own data";
    buffers m = make_buffers();
    upload(&m, 1, 64);
    for (int fd = 3; fd < 4096; fd++)
        close(fd);
    int files[FILES];
    for (int i = 0; i < FILES; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "own-%d", i);
        files[i] = open(name, O_RDWR | O_CREAT, 0600);
        REQUIRE(pwrite(files[i], text, sizeof text, 0) == sizeof text);
    }
    upload_from_depth(&m, 19);
    upload(&m, number_argument(0), 64);
    for (int i = 0; i < FILES; i++) {
        char found[2 * sizeof text];
        REQUIRE(lseek(files[i], 0, SEEK_CUR) == 0);
        REQUIRE(read(files[i], found, sizeof found) == sizeof text && strcmp(found, text) == 0);
    }
}

/* A daemon's standard streams are closed before CUDA starts, and opened again after. */
SCENARIO(closed_standard_streams)
{
    int saved_stdout = fcntl(STDOUT_FILENO, F_DUPFD, 100);
    for (int fd = 0; fd < 3; fd++)
        close(fd);
    buffers m = make_buffers();
    upload(&m, 5, 64);
    for (int fd = 0; fd < 3; fd++)
        (void)!pwrite(fd, "damage, if this is the trace", 28, 0);
    REQUIRE(dup2(saved_stdout, STDOUT_FILENO) == STDOUT_FILENO);
}

SCENARIO(change_folder)
{
    buffers m = make_buffers();
    upload(&m, 1, 64);
    REQUIRE(mkdir("elsewhere", 0700) == 0 && chdir("elsewhere") == 0);
    upload(&m, number_argument(0), 64);
}

/* A thread of the tracer that left the signal unblocked would die of it, and the process too. */
SCENARIO(awaited_signal)
{
    buffers m = make_buffers();
    upload(&m, 1, 64);
    sigset_t set;
    int received = 0;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    CHECK(pthread_sigmask(SIG_BLOCK, &set, NULL));
    CHECK(kill(getpid(), SIGTERM));
    REQUIRE(sigwait(&set, &received) == 0 && received == SIGTERM);
}

static size_t mapped_trace_bytes(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    REQUIRE(maps != NULL);
    size_t bytes = 0;
    for (char line[4096]; fgets(line, sizeof line, maps);) {
        char *dash = NULL;
        size_t start = strtoull(line, &dash, 16);
        bytes += strstr(line, ".mtrace") ? strtoull(dash + 1, NULL, 16) - start : 0;
    }
    (void)fclose(maps);
    return bytes;
}

/* COUNT: prints how much of the trace is mapped after that many copies. A child has none of it. */
SCENARIO(mappings)
{
    buffers m = make_buffers();
    upload(&m, number_argument(0), 64);
    printf("%zu\n", mapped_trace_bytes());
    pid_t child = fork();
    if (child == 0)
        _exit(mapped_trace_bytes() != 0);
    wait_for_success(child);
}

SCENARIO(no_cuda)
{
    pid_t child = fork();
    if (child == 0)
        exit(0);
    wait_for_success(child);
}

/* Prints the error of its first call, which is how programs find out that there is no GPU. */
SCENARIO(probe_for_gpu)
{
    void *device = NULL;
    printf("%d\n", (int)cudaMalloc(&device, 64));
}
