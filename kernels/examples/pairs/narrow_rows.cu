// Each step uploads one narrow column of a table with a 2D copy, which moves a row at a time.
// The fix packs the column on the host and uploads it in one piece.
#include "kernels/examples/work.cuh"

constexpr size_t ROWS = 32768, PITCH = 256;

static void slow(size_t width, int count)
{
    PinnedBuffer table(ROWS * PITCH);
    DeviceBuffer column(ROWS * width);
    for (int i = 0; i < count; i++) {
        CHECK(cudaMemcpy2D(column, width, table, PITCH, width, ROWS, UP)); // site: narrow-rows
        transform<<<blocks(ROWS * width), THREADS>>>(column, column, ROWS * width);
    }
}

static void fixed(size_t width, int count)
{
    REQUIRE(width <= PITCH);
    PinnedBuffer table(ROWS * PITCH), packed(ROWS * width);
    DeviceBuffer column(ROWS * width);
    for (int i = 0; i < count; i++) {
        for (size_t row = 0; row < ROWS; row++)
            memcpy(packed + row * width / sizeof(float), table + row * PITCH / sizeof(float),
                   width);
        CHECK(cudaMemcpy(column, packed, ROWS * width, UP));
        transform<<<blocks(ROWS * width), THREADS>>>(column, column, ROWS * width);
    }
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {4, 50, slow, fixed, nullptr});
}
