/* cases NAME runs one case. */
#include "tests/boost/programs/cases.h"

#include <dlfcn.h>

enum {
    MAX_CASES = 64,
    MAX_BUFFERS = 64,
};

static struct {
    const char *name;
    void (*run)(void);
} cases[MAX_CASES];
static size_t case_count;
static char *buffers[MAX_BUFFERS];
static size_t buffer_count;

void add_case(const char *name, void (*run)(void))
{
    REQUIRE(case_count < MAX_CASES);
    cases[case_count].name = name;
    cases[case_count++].run = run;
}

void use_device(CUdevice device)
{
    CUcontext context;
    OK(cuDevicePrimaryCtxRetain(&context, device));
    OK(cuCtxSetCurrent(context));
}

CUdeviceptr device_block(size_t bytes)
{
    CUdeviceptr address;
    OK(cuMemAlloc(&address, bytes));
    return address;
}

char *seeded(size_t bytes, uint64_t seed)
{
    char *data = malloc(bytes);
    REQUIRE(data && buffer_count < MAX_BUFFERS);
    fill(data, bytes, seed);
    return buffers[buffer_count++] = data;
}

void require_seed(CUdeviceptr device, size_t bytes, uint64_t seed)
{
    char *got = seeded(bytes, ~seed);
    OK(cuMemcpyDtoH(got, device, bytes));
    REQUIRE(memcmp(got, seeded(bytes, seed), bytes) == 0);
}

void round_trip(void)
{
    CUdeviceptr device = device_block(LARGE_BYTES);
    OK(cuMemcpyHtoD(device, seeded(LARGE_BYTES, buffer_count), LARGE_BYTES));
    require_seed(device, LARGE_BYTES, buffer_count - 1);
    OK(cuMemFree(device));
}

const standin_controls *standin(void)
{
    const standin_controls *(*get)(void) = dlsym(RTLD_DEFAULT, "standin_get_controls");
    REQUIRE(get != NULL);
    return get();
}

CASE(load_plugin)
{
    const char *path = getenv("PLUGIN");
    REQUIRE(path && dlopen(path, RTLD_NOW));
}

int main(int argc, char **argv)
{
    size_t chosen = 0;
    while (argc == 2 && chosen < case_count && strcmp(cases[chosen].name, argv[1]) != 0)
        chosen++;
    REQUIRE(argc == 2 && chosen < case_count);
    OK(cuInit(0));
    use_device(0);
    cases[chosen].run();
    while (buffer_count)
        free(buffers[--buffer_count]);
    return 0;
}
