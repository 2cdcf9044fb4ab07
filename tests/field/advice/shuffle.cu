// Rows are reordered on the device with a copy for each. No two have the same destination.
//
// expect rule: small-copies
// expect fix: move-by-kernel by_kernel
#include "tests/field/words.cuh"

constexpr size_t ROWS = 256, WORDS = 128, ROW_BYTES = WORDS * sizeof(Word);
constexpr size_t BYTES = ROWS * ROW_BYTES;

static __host__ __device__ size_t source_of(size_t row, int step)
{
    return (row * 37 + step) % ROWS * WORDS;
}

static __global__ void move_rows(Word *to, const Word *from, int step)
{
    to[blockIdx.x * WORDS + threadIdx.x] = from[source_of(blockIdx.x, step) + threadIdx.x];
}

uint64_t run_case()
{
    const bool by_kernel = form_is("by_kernel");
    constexpr cudaMemcpyKind WITHIN = cudaMemcpyDeviceToDevice;
    DeviceWords table(BYTES), shuffled(BYTES);

    start_clock();
    for (int step = 0; step < 80; step++) {
        if (by_kernel) {
            move_rows<<<ROWS, WORDS>>>(shuffled, table, step);
        } else {
            for (size_t row = 0; row < ROWS; row++) {
                const Word *from = table + source_of(row, step);
                CHECK(cudaMemcpy(shuffled + row * WORDS, from, ROW_BYTES, WITHIN)); // site: cause
            }
        }
        fold<<<64, 256>>>(table, shuffled, BYTES);
    }
    stop_clock();
    return device_checksum(table, BYTES);
}
