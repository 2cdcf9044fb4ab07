// Every launch reads the same table from mapped host memory, across the bus each time.
// The fix copies it to the GPU once.
#include "kernels/examples/work.cuh"

static void slow(size_t bytes, int count)
{
    PinnedBuffer table(bytes);
    DeviceBuffer result(bytes);
    for (int i = 0; i < count; i++)
        transform<<<blocks(bytes), THREADS>>>(result, table, bytes); // site: zero-copy
}

static void fixed(size_t bytes, int count)
{
    PinnedBuffer table(bytes);
    DeviceBuffer result(bytes), copy(bytes);
    CHECK(cudaMemcpy(copy, table, bytes, UP));
    for (int i = 0; i < count; i++)
        transform<<<blocks(bytes), THREADS>>>(result, copy, bytes);
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {4 * MIB, 150, slow, fixed, nullptr});
}
