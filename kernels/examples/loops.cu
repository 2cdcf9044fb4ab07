// Loops of nothing but CUDA calls, the worst case for any tracer. tools/bench times them.
//
//     loops async-copies | blocking-reads | launches | start-up
#include "kernels/examples/work.cuh"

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

int main(int argc, char **argv)
{
    for (const auto &loop : loops) {
        if (argc != 2 || strcmp(argv[1], loop.name) != 0)
            continue;
        PinnedBuffer host(COPY_BYTES);
        DeviceBuffer device(COPY_BYTES);
        loop.call(host, device);
        CHECK(cudaDeviceSynchronize());
        const uint64_t start_ns = mt_clock_ns();
        for (int i = 0; i < loop.count; i++)
            loop.call(host, device);
        CHECK(cudaDeviceSynchronize());
        printf("%s %.3f ms\n", loop.name, double(mt_clock_ns() - start_ns) / 1e6);
        return 0;
    }
    fprintf(stderr, "usage: %s async-copies | blocking-reads | launches | start-up\n", argv[0]);
    return 2;
}
