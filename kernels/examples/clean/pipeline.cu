// A double-buffered pipeline: one slot uploads and downloads while the other computes.
#include "kernels/examples/work.cuh"

constexpr int ROUNDS = 8000;

struct Slot {
    PinnedBuffer in, out;
    DeviceBuffer device;
    cudaStream_t stream;

    Slot(size_t bytes) : in(bytes), out(bytes), device(bytes)
    {
        CHECK(cudaStreamCreate(&stream));
    }
    ~Slot()
    {
        CHECK(cudaStreamSynchronize(stream));
        CHECK(cudaStreamDestroy(stream));
    }
};

static void run(size_t bytes, int count)
{
    Slot slots[2] = {{bytes}, {bytes}};
    for (int i = 0; i < count; i++) {
        Slot &slot = slots[i % 2];
        CHECK(cudaStreamSynchronize(slot.stream));
        slot.in[0] = i;
        CHECK(cudaMemcpyAsync(slot.device, slot.in, bytes, UP, slot.stream));
        transform<<<blocks(bytes), THREADS, 0, slot.stream>>>(slot.device, slot.device, bytes,
                                                              ROUNDS);
        CHECK(cudaMemcpyAsync(slot.out, slot.device, bytes, DOWN, slot.stream));
    }
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {4 * MIB, 300, nullptr, run, nullptr});
}
