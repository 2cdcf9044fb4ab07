/* The ways a program can end. */
#include "tests/capture/programs/scenario.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* COUNT [ENDING] */
SCENARIO(uploads)
{
    buffers m = make_buffers();
    upload(&m, number_argument(0), 64);
    const char *ending = argument(1);
    if (strcmp(ending, "kill") == 0)
        (void)raise(SIGKILL);
    if (strcmp(ending, "crash") == 0 && signal(SIGSEGV, SIG_DFL) != SIG_ERR)
        (void)raise(SIGSEGV);
    if (strcmp(ending, "abort") == 0)
        abort();
    if (strcmp(ending, "_exit") == 0)
        _exit(3);
    if (strcmp(ending, "exit") == 0)
        exit(3);
    if (strcmp(ending, "wait") == 0) {
        wait_for_test();
        upload(&m, number_argument(0), 64);
    }
}

/* Copies until it is killed, and keeps count of the calls that returned in the file "returned". */
SCENARIO(endless)
{
    int fd = open("returned", O_RDWR | O_CREAT, 0600);
    REQUIRE(fd >= 0 && ftruncate(fd, sizeof(size_t)) == 0);
    volatile size_t *returned = mmap(NULL, sizeof(size_t), PROT_WRITE, MAP_SHARED, fd, 0);
    REQUIRE(returned != MAP_FAILED);
    buffers m = make_buffers();
    wait_for_test();
    for (;; ++*returned)
        upload(&m, 1, 1 + *returned % 1000);
}

/* MILLISECONDS: how long the GPU is still busy when main returns. */
SCENARIO(in_flight)
{
    buffers m = make_buffers();
    upload(&m, 2, 64);
    CONTROLS->occupy_gpu(number_argument(0));
    for (int i = 0; i < 3; i++)
        CHECK(cudaMemcpyAsync(m.device, m.pinned, 128, cudaMemcpyHostToDevice, m.stream));
}

/* A long kernel is running while the tracer flushes, and the program then waits for it. */
SCENARIO(long_kernel)
{
    in_flight();
    CHECK(cudaDeviceSynchronize());
}

/* The same, but the kernel fails, so the copies behind it will never run. */
SCENARIO(failed_kernel)
{
    in_flight();
    CONTROLS->fail_kernel();
    for (int i = 0; i < 2; i++)
        REQUIRE(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
}

SCENARIO(dropped_records)
{
    buffers m = make_buffers();
    upload(&m, 10, 64);
    CONTROLS->drop_records(7);
    upload(&m, 10, 64);
}

static buffers late;

static void upload_late(void)
{
    upload(&late, 1, 64);
}

/* A handler that was registered before CUDA started runs after any that the tracer added since. */
SCENARIO(copy_at_exit)
{
    REQUIRE(atexit(upload_late) == 0);
    late = make_buffers();
    upload(&late, 1, 64);
}

static void *upload_forever(void *started)
{
    upload(&late, 100, 64);
    pthread_barrier_wait(started);
    for (;;)
        upload(&late, 1, 64);
    return NULL;
}

SCENARIO(exit_while_copying)
{
    static pthread_barrier_t started;
    pthread_t thread;
    late = make_buffers();
    pthread_barrier_init(&started, NULL, 2);
    CHECK(pthread_create(&thread, NULL, upload_forever, &started));
    pthread_detach(thread);
    pthread_barrier_wait(&started);
}

static void exit_on_signal(int number)
{
    exit(number); /* NOLINT(bugprone-signal-handler,cert-sig30-c): programs do */
}

/* A batch system's signal arrives during a copy that will never end. */
SCENARIO(exit_from_a_handler)
{
    buffers m = make_buffers();
    upload(&m, 2, 64);
    CONTROLS->occupy_gpu(3600000);
    REQUIRE(signal(SIGALRM, exit_on_signal) != SIG_ERR);
    ualarm(50000, 0);
    upload(&m, 1, 64);
}
