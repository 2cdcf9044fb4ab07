// An upload, a kernel and a download, captured once and launched many times. The captured calls are
// not transfers; each launch makes two, whose sites are the lines that captured them.
#include "kernels/check.h"
#include "tests/gpu/programs/tally.h"

#include <string.h>

constexpr int LAUNCHES = 10;
constexpr size_t BYTES = MIB;

__global__ void increment(int *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x]++;
}

int main()
{
    int *host, *device;
    cudaStream_t stream;
    CHECK(cudaMallocHost(&host, BYTES));
    CHECK(cudaMalloc(&device, BYTES));
    CHECK(cudaStreamCreate(&stream));
    memset(host, 0, BYTES);

    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaMemcpyAsync(device, host, BYTES, cudaMemcpyHostToDevice, stream)); // site: first
    increment<<<BYTES / sizeof(int) / 256, 256, 0, stream>>>(device);
    CHECK(cudaMemcpyAsync(host, device, BYTES, cudaMemcpyDeviceToHost, stream));
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));

    for (int i = 0; i < LAUNCHES; i++) {
        CHECK(cudaGraphLaunch(executable, stream));
        tally("h2d pinned device", BYTES);
        tally("d2h device pinned", BYTES);
    }
    CHECK(cudaStreamSynchronize(stream));
    REQUIRE(host[0] == LAUNCHES);
    return 0;
}
