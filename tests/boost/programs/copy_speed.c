/* Times copies three ways in one process: pageable through the driver, pageable through the
 * preloaded boost library, and pinned.
 *
 *     boost-copy-speed BYTES[xROWS]...
 *
 * prints "SIZE up|down DRIVER_US BOOST_US PINNED_US", each a median. Every copy is waited for.
 * Large ones follow a pause, so the library's workers start asleep. */
#include "kernels/check.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

#define OK(call) REQUIRE((call) == CUDA_SUCCESS)
#define MAX_BYTES (128 * MIB)

enum {
    ROUNDS = 5,
    MAX_REPEATS = 200,
    PAUSE_NS = 500000,
    WAYS = 3,
    SETTLING_COPIES = 24, /* the library tries its routes on the first downloads of a size */
};

typedef struct {
    __typeof__(cuMemcpyHtoD) *up;
    __typeof__(cuMemcpyDtoH) *down;
    __typeof__(cuMemcpy2D) *rows;
    char *host;
} way;

static CUdeviceptr device;

static void copy(const way *by, size_t width, size_t rows, bool up)
{
    size_t pitch = (width + 511) / 512 * 512;
    CUDA_MEMCPY2D box = {.srcHost = by->host,
                         .dstHost = by->host,
                         .srcDevice = device,
                         .dstDevice = device,
                         .WidthInBytes = width,
                         .Height = rows};
    box.srcMemoryType = up ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    box.dstMemoryType = up ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    box.srcPitch = up ? width : pitch;
    box.dstPitch = up ? pitch : width;
    if (rows > 1)
        OK(by->rows(&box));
    else
        OK(up ? by->up(device, by->host, width) : by->down(by->host, device, width));
    OK(cuCtxSynchronize());
}

static double time_us(const way *by, size_t width, size_t rows, bool up)
{
    uint64_t start_ns = mt_clock_ns() + (width * rows >= MIB ? PAUSE_NS : 0);
    while (mt_clock_ns() < start_ns)
        continue;
    copy(by, width, rows, up);
    return (double)(mt_clock_ns() - start_ns) / 1e3;
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Each way's turn begins with an untimed copy, which leaves the CPU's caches as that way does. */
static void compare(const way *ways, const char *size, bool up)
{
    char *rest;
    size_t width = strtoul(size, &rest, 10), rows = *rest ? strtoul(rest + 1, NULL, 10) : 1;
    REQUIRE(width && rows && width <= MAX_BYTES && rows <= MAX_BYTES / ((width + 511) / 512 * 512));
    size_t repeats = 2 + 24 * MIB / (width * rows + 48 * MIB / MAX_REPEATS);
    double times[WAYS][ROUNDS * MAX_REPEATS];
    for (int i = 0; i < SETTLING_COPIES && !up; i++)
        time_us(&ways[1], width, rows, up);
    for (size_t round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < WAYS; i++) {
            copy(&ways[i], width, rows, up);
            for (size_t repeat = 0; repeat < repeats; repeat++)
                times[i][round * repeats + repeat] = time_us(&ways[i], width, rows, up);
        }
    }
    printf("%s %s", size, up ? "up" : "down");
    for (int i = 0; i < WAYS; i++) {
        qsort(times[i], ROUNDS * repeats, sizeof(double), by_value);
        printf(" %.2f", times[i][ROUNDS * repeats / 2]);
    }
    printf("\n");
}

/* libc's own dlsym gives the driver's functions, not the library's wrappers. */
static way past_the_library(char *host)
{
    void *(*look_up)(void *, const char *) =
        dlvsym(dlopen("libc.so.6", RTLD_NOW), "dlsym", "GLIBC_2.34");
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    REQUIRE(look_up && driver);
    return (way){look_up(driver, "cuMemcpyHtoD_v2"), look_up(driver, "cuMemcpyDtoH_v2"),
                 look_up(driver, "cuMemcpy2D_v2"), host};
}

int main(int argc, char **argv)
{
    CUcontext context;
    void *pinned;
    char *pageable = malloc(MAX_BYTES);
    REQUIRE(argc > 1 && pageable);
    memset(pageable, 1, MAX_BYTES);
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    OK(cuMemAlloc(&device, MAX_BYTES));
    OK(cuMemAllocHost(&pinned, MAX_BYTES));
    const way ways[WAYS] = {past_the_library(pageable),
                            {cuMemcpyHtoD, cuMemcpyDtoH, cuMemcpy2D, pageable},
                            past_the_library(pinned)};
    copy(&ways[1], MAX_BYTES, 1, true); /* starts staging */
    for (int i = 1; i < argc; i++) {
        compare(ways, argv[i], true);
        compare(ways, argv[i], false);
    }
    free(pageable);
    return 0;
}
