/* Managed and mapped memory. */
#include "tests/capture/programs/scenario.h"

#include <signal.h>
#include <unistd.h>

static const standin_kernel scale_kernel = {"_Z5scalePf", .parameter_bytes = {sizeof(void *)}};

static void *allocate_managed(size_t bytes)
{
    void *managed = NULL;
    CHECK(cudaMallocManaged(&managed, bytes, cudaMemAttachGlobal));
    return managed;
}

static void scale(void *data)
{
    CHECK(launch(&scale_kernel, (void *[]){&data}, NULL));
    CHECK(cudaDeviceSynchronize());
}

/* Prints the offset of the instruction that faults. */
SCENARIO(ping_pong)
{
    extern char __executable_start; /* the linker defines it */
    const char *instruction = (const char *)scale + 1;
    char *managed = allocate_managed(BUFFER_BYTES);
    for (size_t i = 0; i < number_argument(0); i++) {
        scale(managed);
        CONTROLS->touch(managed + 4096, instruction);
    }
    CONTROLS->thrash(managed);
    printf("%zu\n", (size_t)(instruction - &__executable_start));
}

SCENARIO(eviction)
{
    void *first = allocate_managed(STANDIN_CARD_BYTES / 4 * 3);
    void *second = allocate_managed(STANDIN_CARD_BYTES / 2);
    scale(first);
    scale(second);
}

/* Two allocations that do not fit on the card together, used in turn. */
SCENARIO(eviction_in_turn)
{
    void *halves[2];
    for (int i = 0; i < 2; i++)
        halves[i] = allocate_managed(STANDIN_CARD_BYTES / 4 * 3);
    for (int i = 0; i < 4; i++)
        scale(halves[i % 2]);
}

SCENARIO(out_of_memory)
{
    void *kept = NULL;
    void *refused = NULL;
    CHECK(cudaMalloc(&kept, BUFFER_BYTES));
    REQUIRE(cudaMalloc(&refused, 2 * STANDIN_CARD_BYTES) == cudaErrorMemoryAllocation);
}

static size_t ram_bytes(void)
{
    return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
}

/* As the kernel would, when the program touched it all. None of it is ever touched. */
SCENARIO(overcommit)
{
    allocate_managed(4096);
    allocate_managed(ram_bytes());
    (void)raise(SIGKILL);
}

/* Over its life, the program allocates more than the host has; at any one time, far less. */
SCENARIO(managed_turnover)
{
    size_t bytes = (size_t)64 << 20;
    for (size_t i = 0; i <= ram_bytes() / bytes; i++)
        CHECK(cudaFree(allocate_managed(bytes)));
}

SCENARIO(mapped_arguments)
{
    typedef struct {
        int count;
        void *device;
        void *host;
    } view;
    static const standin_kernel view_kernel = {"_Z4viewi4View",
                                               .parameter_bytes = {sizeof(int), sizeof(view)}};
    buffers m = make_buffers();
    char *mapped = NULL;
    CHECK(cudaHostAlloc((void **)&mapped, 8192, cudaHostAllocMapped));
    scale(m.device);
    scale(mapped + 1024);
    CHECK(launch(&view_kernel, (void *[]){&(int){1}, &(view){1, m.device, mapped + 4096}}, NULL));
    CHECK(launch(&view_kernel, (void *[]){&(int){1}, &(view){1, m.device, m.pageable}}, NULL));
    char *flag = NULL;
    CHECK(cudaHostAlloc((void **)&flag, sizeof(int), cudaHostAllocMapped));
    scale(flag);
}
