// The first use of a symbol loads its module, in the middle of the uploads. The fix is a setting
// that loads modules with the context, which moves the cost to start-up.
#include "kernels/examples/work.cuh"

__device__ float lookup_table[16 * MIB / sizeof(float)] = {1};
__constant__ float coefficients[256];

static void run(size_t bytes, int count)
{
    PinnedBuffer host(bytes + sizeof coefficients);
    DeviceBuffer device(bytes);
    for (int i = 0; i < count; i++)
        CHECK(cudaMemcpyAsync(device, host, bytes, UP));
    CHECK(cudaMemcpyToSymbolAsync(coefficients, host, sizeof coefficients)); // site: lazy-load
    transform<<<blocks(bytes), THREADS>>>(device, device, bytes);
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {MIB, 4, run, run, "CUDA_MODULE_LOADING=EAGER"});
}
