// Between an upload and a download, each of many kernels is loaded at its first launch.
//
// expect rule: lazy-load
// expect fix: load-eagerly eager
// expect form-settings: slow CUDA_MODULE_LOADING=LAZY
// expect form-settings: eager CUDA_MODULE_LOADING=EAGER
#include "tests/field/words.cuh"

#include <utility>
#include <vector>

constexpr size_t BYTES = 32 * sizeof(Word);

template <Word NUMBER> static __global__ void stage(Word *words)
{
    words[threadIdx.x] = words[threadIdx.x] * 5 + NUMBER;
}

template <Word... NUMBERS>
static std::vector<void (*)(Word *)> list_stages(std::integer_sequence<Word, NUMBERS...>)
{
    return {stage<NUMBERS>...};
}

uint64_t run_case()
{
    form_is("eager"); // Only its setting differs.
    const auto stages = list_stages(std::make_integer_sequence<Word, 1024>());
    PageableWords host(BYTES);
    DeviceWords device(BYTES);
    void *arguments[] = {&device.data};

    start_clock();
    CHECK(cudaMemcpy(device, host, BYTES, UP));
    for (auto kernel : stages)
        CHECK(cudaLaunchKernel(kernel, 1, 32, arguments, 0, 0)); // site: cause
    CHECK(cudaMemcpy(host, device, BYTES, DOWN));
    stop_clock();
    return host_checksum(host, BYTES);
}
