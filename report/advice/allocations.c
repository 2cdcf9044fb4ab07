/* Advice on allocating and pinning in a loop: for alloc-churn and pin-churn. */
#include "report/advice/advice.h"

static const char reused_caution[] =
    "The memory keeps its old content. The free was also a synchronise: keep one where the host, "
    "or another stream, needs it.";
static const char refilled_caution[] =
    "Wait for the buffer's last copy to finish before the host fills or reads it again.";

const mt_advice mt_allocation_advice[] = {

    /* alloc-churn */
    {"allocate-once", MT_CUDA,
     "Allocate once, at the largest size, outside the loop. Give each thread a buffer of its own.",
     reused_caution, false},
    {"allocate-once", MT_THRUST,
     "If the loop makes a device_vector, make it once, outside the loop.",
     "A new device_vector is zeroed; fill the kept one if the loop relies on that. The free was "
     "also a synchronise: keep one where the host, or another stream, needs it.",
     false},
    {"allocate-once", MT_TORCH,
     "PyTorch empties its cache when the card is full. Run with "
     "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or use less memory.",
     NULL, true},
    {"allocate-once", MT_CUPY, "Leave CuPy's memory pool on.", NULL, false},
    {"allocate-once", MT_NUMBA,
     "Make the device array once, outside the loop, and copy_to_device into it.", reused_caution,
     false},
    {"stream-ordered", MT_CUDA,
     "Use cudaMallocAsync and cudaFreeAsync on the stream that uses the memory, and raise the "
     "pool's cudaMemPoolAttrReleaseThreshold once.",
     "The free no longer waits: no other stream may still be using the memory. Keep a synchronise "
     "where the host needs one.",
     false},
    {"stream-ordered", MT_THRUST,
     "Give Thrust an allocator that calls cudaMallocAsync and cudaFreeAsync on its stream: "
     "thrust::cuda::par(allocator).on(stream) for an algorithm, device_vector<T, Allocator> for a "
     "vector. Raise the pool's cudaMemPoolAttrReleaseThreshold once.",
     "The free no longer waits: no other stream may still be using the memory. Keep a synchronise "
     "where the host needs one.",
     false},
    {"keep-pool", MT_ANY,
     "Raise the pool's cudaMemPoolAttrReleaseThreshold, and do not trim it in the loop. At its "
     "default of 0, every synchronise empties the pool.",
     "The process then holds on to that much device memory.", false},
    {"keep-cache", MT_TORCH, "Do not call torch.cuda.empty_cache() in the loop.",
     "The process then holds on to its peak of device memory.", false},
    {"keep-cache", MT_CUPY, "Do not call free_all_blocks() in the loop.",
     "The process then holds on to its peak of device memory.", false},

    /* pin-churn */
    {"keep-pinned", MT_NATIVE,
     "Pin one buffer, at the largest size, outside the loop, and reuse it.", refilled_caution,
     false},
    {"keep-pinned", MT_TORCH,
     "Do not empty the cache of pinned memory in the loop, or make one tensor with pin_memory=True "
     "outside the loop, and reuse it.",
     refilled_caution, false},
    {"keep-pinned", MT_CUPY,
     "Do not empty the pool of pinned memory in the loop, or make one array with "
     "cupyx.empty_pinned outside the loop, and reuse it.",
     refilled_caution, false},
    {"keep-pinned", MT_NUMBA, "Make one cuda.pinned_array outside the loop, and reuse it.",
     refilled_caution, false},
    {"keep-registered", MT_ANY,
     "Register each buffer once, on its first use, and unregister it only after the loop.",
     "A registered buffer must not be freed or resized; if the loop does that, move it out first. "
     "Wait for a buffer's last copy to finish before the host touches it again.",
     false},
    {"stage-through-pinned", MT_ANY,
     "Do not register the buffers. Copy their data through one pinned buffer that you keep.",
     refilled_caution, false},
    {0},
};
