/* A plug-in's constructor runs under the loader's lock. This one waits for a thread that uploads a
 * table. Built twice: as the plug-in, and as a program that starts CUDA and loads it. */
#include "kernels/check.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

static void *upload(void *unused)
{
    static char table[64];
    void *device;
    CHECK(cudaMalloc(&device, sizeof table));
    CHECK(cudaMemcpy(device, table, sizeof table, cudaMemcpyHostToDevice)); // site: table
    CHECK(cudaFree(device));
    return unused;
}

#ifdef PLUGIN
/* Small enough that the tracer moves to its spare stack. */
#define STACK_BYTES (120 << 10)

__attribute__((constructor)) static void load(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    REQUIRE(pthread_attr_init(&attributes) == 0 &&
            pthread_attr_setstacksize(&attributes, STACK_BYTES) == 0 &&
            pthread_create(&thread, &attributes, upload, NULL) == 0 &&
            pthread_join(thread, NULL) == 0);
}
#else
#define DEADLOCK_SECONDS 10

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    upload(NULL);
    alarm(DEADLOCK_SECONDS);
    REQUIRE(dlopen(argv[1], RTLD_NOW) != NULL);
    return 0;
}
#endif
