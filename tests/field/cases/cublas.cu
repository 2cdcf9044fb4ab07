// A control. Kernels are loaded lazily between the uploads, but the program links cuBLAS, as
// NVIDIA's conjugateGradient sample does. Loading all of that eagerly costs far more than it saves.
//
// expect never-advises: CUDA_MODULE_LOADING=EAGER
#include "tests/field/words.cuh"

#include <cublas_v2.h>

constexpr int COUNT = 1 << 20;
constexpr size_t BYTES = COUNT * sizeof(float);

uint64_t run_case()
{
    float *host, *x, *y;
    CHECK(cudaMallocHost(&host, BYTES));
    CHECK(cudaMalloc(&x, BYTES));
    CHECK(cudaMalloc(&y, BYTES));
    for (int i = 0; i < COUNT; i++)
        host[i] = float(i % 7);
    cublasHandle_t blas;
    REQUIRE(cublasCreate(&blas) == CUBLAS_STATUS_SUCCESS);
    const float half = 0.5f;
    float product = 0;

    start_clock();
    CHECK(cudaMemcpy(y, host, BYTES, UP));
    for (int step = 0; step < 8; step++) {
        CHECK(cudaMemcpy(x, host, BYTES, UP));
        REQUIRE(cublasSscal(blas, COUNT, &half, y, 1) == CUBLAS_STATUS_SUCCESS);
        REQUIRE(cublasSaxpy(blas, COUNT, &half, x, 1, y, 1) == CUBLAS_STATUS_SUCCESS);
        REQUIRE(cublasSdot(blas, COUNT, x, 1, y, 1, &product) == CUBLAS_STATUS_SUCCESS);
        host[step] = product / COUNT;
    }
    stop_clock();

    const uint64_t checksum = device_checksum(reinterpret_cast<Word *>(y), BYTES);
    REQUIRE(cublasDestroy(blas) == CUBLAS_STATUS_SUCCESS);
    CHECK(cudaFree(x));
    CHECK(cudaFree(y));
    CHECK(cudaFreeHost(host));
    return checksum;
}
