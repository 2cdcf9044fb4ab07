// Every step makes a device_vector, and counts on its being zeroed.
//
// expect rule: alloc-churn
// expect fix: stream-ordered ordered
// expect fix: allocate-once once
#include "tests/field/words.cuh"

#include <thrust/device_malloc_allocator.h>
#include <thrust/device_vector.h>

constexpr size_t BYTES = 4 * MIB, COUNT = BYTES / sizeof(Word);
constexpr int STEPS = 600;

struct StreamOrdered : thrust::device_malloc_allocator<Word> {
    pointer allocate(size_type count)
    {
        Word *block;
        CHECK(cudaMallocAsync(&block, count * sizeof(Word), 0));
        return pointer(block);
    }
    void deallocate(pointer block, size_type) noexcept
    {
        CHECK(cudaFreeAsync(block.get(), 0));
    }
};

static void use(Word *scratch, Word *result)
{
    stir<<<512, 256>>>(scratch, BYTES);
    fold<<<512, 256>>>(result, scratch, BYTES);
}

uint64_t run_case()
{
    const bool once = form_is("once"), ordered = form_is("ordered");
    DeviceWords result(BYTES);
    reset_pool(ordered ? 64 * MIB : 0);

    start_clock();
    if (once) {
        thrust::device_vector<Word> scratch(COUNT);
        for (int step = 0; step < STEPS; step++) {
            thrust::fill(scratch.begin(), scratch.end(), 0);
            use(scratch.data().get(), result);
        }
    } else if (ordered) {
        for (int step = 0; step < STEPS; step++) {
            thrust::device_vector<Word, StreamOrdered> scratch(COUNT);
            use(scratch.data().get(), result);
        }
    } else {
        for (int step = 0; step < STEPS; step++) {
            thrust::device_vector<Word> scratch(COUNT); // site: cause
            use(scratch.data().get(), result);
        }
    }
    stop_clock();
    return device_checksum(result, BYTES);
}
