/* The stand-in's kernels compute nothing, so a copy within the buffer changes the bytes. */
#include "tests/boost/programs/stir.h"

#include "tests/standin/standin.h"

cudaError_t stir(char *data, size_t bytes, unsigned salt, cudaStream_t stream)
{
    static const standin_kernel kernel = {.name = "stir", .parameter_bytes = {sizeof data}};
    dim3 one = {1, 1, 1};
    size_t moved = salt % (bytes / 2);
    CHECK(cudaLaunchKernel(&kernel, one, one, (void *[]){&data}, 0, stream));
    return cudaMemcpyAsync(data, data + bytes - moved, moved, cudaMemcpyDeviceToDevice, stream);
}
