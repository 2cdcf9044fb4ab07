#include "kernels/reference/machine.h"

#include <dlfcn.h>
#include <string.h>

enum {
    /* An idle link carries well under 1 MB/s; this is 1% of a slow one. */
    BUSY_LINK_KB_PER_S = 100000,
    /* About 20 ms of copies on a fast link: it has left its idle state, and stays loaded. */
    LOAD_COPIES = 32,
};

#define LOAD_BYTES (32 * MIB)

/* NVML comes with the driver, but its header does not come with every toolkit. */
typedef struct {
    void *library;
    void *device;
} nvml;

static nvml open_nvml(int device)
{
    nvml opened = {dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL), NULL};
    if (!opened.library)
        return opened;
    int (*start)(void) = dlsym(opened.library, "nvmlInit_v2");
    int (*find)(const char *, void **) = dlsym(opened.library, "nvmlDeviceGetHandleByPciBusId_v2");
    char bus[32];
    if (!start || !find || cudaDeviceGetPCIBusId(bus, sizeof bus, device) != cudaSuccess ||
        start() != 0 || find(bus, &opened.device) != 0)
        opened.device = NULL;
    (void)cudaGetLastError();
    return opened;
}

static void print_link_figure(nvml from, const char *key, const char *function)
{
    int (*query)(void *, unsigned *) = dlsym(from.library, function);
    unsigned value;
    if (query && query(from.device, &value) == 0)
        printf("number %s %u\n", key, value);
}

static bool link_is_busy(nvml from)
{
    int (*query)(void *, int, unsigned *) = dlsym(from.library, "nvmlDeviceGetPcieThroughput");
    for (int direction = 0; query && direction < 2; direction++) {
        unsigned kb_per_s;
        if (query(from.device, direction, &kb_per_s) == 0 && kb_per_s > BUSY_LINK_KB_PER_S)
            return true;
    }
    return false;
}

static void describe_link(const mt_buffers *buffers)
{
    const nvml from = open_nvml(buffers->device);
    if (!from.device)
        return;
    if (link_is_busy(from))
        puts("busy");
    print_link_figure(from, "max_link_generation", "nvmlDeviceGetMaxPcieLinkGeneration");
    print_link_figure(from, "max_link_width", "nvmlDeviceGetMaxPcieLinkWidth");

    /* An idle GPU drops its link to generation 1. */
    for (int i = 0; i < 2 * LOAD_COPIES; i++) {
        CHECK(cudaMemcpyAsync(buffers->at[MT_DEVICE], buffers->at[MT_PINNED], LOAD_BYTES,
                              cudaMemcpyHostToDevice, buffers->streams[0]));
        if (i == LOAD_COPIES)
            CHECK(cudaDeviceSynchronize());
    }
    print_link_figure(from, "link_generation", "nvmlDeviceGetCurrPcieLinkGeneration");
    print_link_figure(from, "link_width", "nvmlDeviceGetCurrPcieLinkWidth");
    CHECK(cudaDeviceSynchronize());
}

static void describe_cpu(void)
{
    char line[256];
    char model[sizeof line] = "";
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (file) {
        while (fgets(line, sizeof line, file) && sscanf(line, "model name : %255[^\n]", model) != 1)
            continue;
        fclose(file);
    }
    printf("text cpu %s\n", model);
}

void mt_describe_machine(const mt_buffers *buffers)
{
    struct cudaDeviceProp gpu;
    int driver_version;
    CHECK(cudaGetDeviceProperties(&gpu, buffers->device));
    CHECK(cudaDriverGetVersion(&driver_version));
    printf("text gpu %s\n", gpu.name);
    describe_cpu();
    printf("number driver_version %d\n", driver_version);
    printf("flag shared_memory %d\n", gpu.integrated || gpu.pageableMemoryAccessUsesHostPageTables);
    describe_link(buffers);
}

double mt_share_of_others(const mt_buffers *buffers, uint64_t duration_ns)
{
    uint64_t absent_ns;
    mt_launch_watch(duration_ns, buffers->absent_ns);
    CHECK(cudaMemcpy(&absent_ns, buffers->absent_ns, sizeof absent_ns, cudaMemcpyDeviceToHost));
    return (double)absent_ns / (double)duration_ns;
}
