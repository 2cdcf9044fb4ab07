// Independent chunks are uploaded and processed on the default stream, so the link and the GPU
// take turns. The fix gives alternate chunks a stream and a buffer each.
#include "kernels/examples/work.cuh"

constexpr int ROUNDS = 2000;

static void slow(size_t bytes, int count)
{
    PinnedBuffer chunk(bytes);
    DeviceBuffer device(bytes);
    for (int i = 0; i < count; i++) {
        CHECK(cudaMemcpyAsync(device, chunk, bytes, UP)); // site: no-overlap
        transform<<<blocks(bytes), THREADS>>>(device, device, bytes, ROUNDS);
    }
}

static void fixed(size_t bytes, int count)
{
    PinnedBuffer chunk(bytes);
    DeviceBuffer even(bytes), odd(bytes);
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreate(&stream));
    for (int i = 0; i < count; i++) {
        float *device = i % 2 ? odd.data : even.data;
        CHECK(cudaMemcpyAsync(device, chunk, bytes, UP, streams[i % 2]));
        transform<<<blocks(bytes), THREADS, 0, streams[i % 2]>>>(device, device, bytes, ROUNDS);
    }
    for (cudaStream_t stream : streams)
        CHECK(cudaStreamDestroy(stream));
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {4 * MIB, 120, slow, fixed, nullptr});
}
