// Loops of nothing but CUDA calls, the worst case for any tracer. tools/bench times them.
//
//     loops async-copies | blocking-reads | launches | start-up | on-request
//
// With `on-request` it prints "ready PID", and for each line "NAME N" of its input runs one Nth of
// that loop.
#include "kernels/examples/work.cuh"

#include <unistd.h>

constexpr size_t COPY_BYTES = 4 * KIB;

static __global__ void empty()
{
}

static void copy_async(float *host, float *device)
{
    CHECK(cudaMemcpyAsync(device, host, COPY_BYTES, UP));
}

static void read_blocking(float *, float *device)
{
    float value;
    CHECK(cudaMemcpy(&value, device, sizeof value, DOWN));
}

static void launch(float *, float *)
{
    empty<<<1, 1>>>();
}

static const struct {
    const char *name;
    void (*call)(float *host, float *device);
    int count;
} loops[] = {
    {"async-copies", copy_async, 100000},
    {"blocking-reads", read_blocking, 30000},
    {"launches", launch, 80000},
    {"start-up", copy_async, 1},
};

static bool time_loop(const char *name, int parts, float *host, float *device)
{
    for (const auto &loop : loops) {
        if (strcmp(name, loop.name) != 0 || parts < 1)
            continue;
        loop.call(host, device);
        CHECK(cudaDeviceSynchronize());
        const uint64_t start_ns = mt_clock_ns();
        for (int i = loop.count / parts; i > 0; i--)
            loop.call(host, device);
        CHECK(cudaDeviceSynchronize());
        printf("%s %.3f ms\n", loop.name, double(mt_clock_ns() - start_ns) / 1e6);
        return true;
    }
    return false;
}

static bool serve(float *host, float *device)
{
    setvbuf(stdout, nullptr, _IOLBF, 0);
    printf("ready %d\n", getpid());
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        char *space = strchr(line, ' ');
        if (!space)
            return false;
        *space = '\0';
        if (!time_loop(line, int(strtol(space + 1, nullptr, 10)), host, device))
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    if (argc == 2) {
        PinnedBuffer host(COPY_BYTES);
        DeviceBuffer device(COPY_BYTES);
        if (strcmp(argv[1], "on-request") == 0 ? serve(host, device)
                                               : time_loop(argv[1], 1, host, device))
            return 0;
    }
    fprintf(stderr, "usage: %s async-copies | blocking-reads | launches | start-up | on-request\n",
            argv[0]);
    return 2;
}
