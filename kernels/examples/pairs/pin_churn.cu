// Each batch gets a pinned buffer of its own, which costs more than the copy.
// The fix reuses one.
#include "kernels/examples/work.cuh"

static void process(float *batch, float *device, size_t bytes)
{
    memset(batch, 1, bytes);
    CHECK(cudaMemcpy(device, batch, bytes, UP));
    transform<<<blocks(bytes), THREADS>>>(device, device, bytes);
}

static void slow(size_t bytes, int count)
{
    DeviceBuffer device(bytes);
    for (int i = 0; i < count; i++) {
        float *batch;
        CHECK(cudaMallocHost(&batch, bytes)); // site: pin-churn
        process(batch, device, bytes);
        CHECK(cudaFreeHost(batch));
    }
}

static void fixed(size_t bytes, int count)
{
    DeviceBuffer device(bytes);
    float *batch;
    CHECK(cudaMallocHost(&batch, bytes));
    for (int i = 0; i < count; i++)
        process(batch, device, bytes);
    CHECK(cudaFreeHost(batch));
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {MIB, 15, slow, fixed, nullptr});
}
