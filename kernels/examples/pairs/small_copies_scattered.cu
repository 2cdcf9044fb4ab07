// Each step uploads records that lie all over a table, one at a time.
// The fix gathers them on the host and uploads them in one copy.
#include "kernels/examples/work.cuh"

constexpr int STEPS = 10, TABLE_RECORDS = 1000;

static const float *pick(const float *table, size_t bytes, size_t i)
{
    return table + i * i % TABLE_RECORDS * (bytes / sizeof(float));
}

static void slow(size_t bytes, int count)
{
    const size_t total = bytes * count;
    PageableBuffer table(bytes * TABLE_RECORDS);
    DeviceBuffer device(total);
    for (int step = 0; step < STEPS; step++) {
        for (int i = 0; i < count; i++) {
            float *slot = device + i * (bytes / sizeof(float));
            CHECK(cudaMemcpy(slot, pick(table, bytes, step + i), bytes, UP)); // site: small-copies
        }
        transform<<<blocks(total), THREADS>>>(device, device, total);
    }
}

static void fixed(size_t bytes, int count)
{
    const size_t total = bytes * count;
    PageableBuffer table(bytes * TABLE_RECORDS), gathered(total);
    DeviceBuffer device(total);
    for (int step = 0; step < STEPS; step++) {
        for (int i = 0; i < count; i++)
            memcpy(gathered + i * (bytes / sizeof(float)), pick(table, bytes, step + i), bytes);
        CHECK(cudaMemcpy(device, gathered, total, UP));
        transform<<<blocks(total), THREADS>>>(device, device, total);
    }
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {256, 400, slow, fixed, nullptr});
}
