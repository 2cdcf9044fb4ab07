// A graph downloads into pageable memory at every launch, as NVIDIA's jacobiCudaGraphs sample
// does. The finding belongs at the line that was captured.
//
// expect rule: pageable
// expect gain: pinned
// expect fix: pin-for-graph pinned
#include "tests/field/words.cuh"

constexpr size_t BYTES = 256 * KIB;

uint64_t run_case()
{
    const bool pinned = form_is("pinned");
    DeviceWords state(BYTES);
    PageableWords pageable(BYTES);
    Word *result = pageable;
    Stream stream;
    cudaGraph_t graph;
    cudaGraphExec_t iteration;
    uint64_t checksum = 0;

    start_clock();
    if (pinned)
        CHECK(cudaMallocHost(&result, BYTES));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    stir<<<64, 256, 0, stream>>>(state, BYTES);
    CHECK(cudaMemcpyAsync(result, state, BYTES, DOWN, stream)); // site: cause
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&iteration, graph));
    for (int step = 0; step < 2000; step++) {
        CHECK(cudaGraphLaunch(iteration, stream));
        CHECK(cudaStreamSynchronize(stream));
        checksum = chain(checksum, result[step * 32]);
    }
    stop_clock();

    CHECK(cudaGraphExecDestroy(iteration));
    CHECK(cudaGraphDestroy(graph));
    if (pinned)
        CHECK(cudaFreeHost(result));
    return checksum;
}
