// Each step downloads one value for a log. That waits for the kernel, so the GPU idles while the
// host prepares the next step. The fix queues the downloads, and reads the log after the loop.
#include "kernels/examples/work.cuh"

constexpr int ROUNDS = 2000;
// The host's part of a step grows with the data, as the kernel's does.
constexpr size_t PREPARED_BYTES_PER_NS = 16;

static void train(size_t bytes, int count, bool reads_later)
{
    DeviceBuffer state(bytes);
    PinnedBuffer log(count * sizeof(float));
    for (int i = 0; i < count; i++) {
        const uint64_t prepared_ns = mt_clock_ns() + bytes / PREPARED_BYTES_PER_NS;
        while (mt_clock_ns() < prepared_ns) {
        }
        transform<<<blocks(bytes), THREADS>>>(state, state, bytes, ROUNDS);
        if (reads_later)
            CHECK(cudaMemcpyAsync(log + i, state, sizeof(float), DOWN));
        else
            CHECK(cudaMemcpy(log + i, state, sizeof(float), DOWN)); // site: hidden-sync
    }
    CHECK(cudaStreamSynchronize(0));
    REQUIRE(log[count - 1] > 0);
}

static void slow(size_t bytes, int count)
{
    train(bytes, count, false);
}

static void fixed(size_t bytes, int count)
{
    train(bytes, count, true);
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {4 * MIB, 30, slow, fixed, nullptr});
}
