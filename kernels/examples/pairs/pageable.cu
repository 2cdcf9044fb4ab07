// One pageable buffer is uploaded again and again. The fix registers it once.
#include "kernels/examples/work.cuh"

static void process_frames(float *frame, size_t bytes, int count)
{
    DeviceBuffer device(bytes);
    for (int i = 0; i < count; i++) {
        frame[0] = i;
        CHECK(cudaMemcpy(device, frame, bytes, UP)); // site: pageable
        transform<<<blocks(bytes), THREADS>>>(device, device, bytes);
    }
}

static void slow(size_t bytes, int count)
{
    PageableBuffer frame(bytes);
    process_frames(frame, bytes, count);
}

static void fixed(size_t bytes, int count)
{
    PageableBuffer frame(bytes);
    CHECK(cudaHostRegister(frame, bytes, cudaHostRegisterDefault));
    process_frames(frame, bytes, count);
    CHECK(cudaHostUnregister(frame));
}

int main(int argc, char **argv)
{
    return mt_example_main(argc, argv, {4 * MIB, 50, slow, fixed, nullptr});
}
