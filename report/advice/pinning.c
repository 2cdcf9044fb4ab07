/* Advice on host buffers: for pageable, cold-pages and host-staging. */
#include "report/advice/advice.h"

static const char registered_caution[] =
    "Registered memory must not be freed or resized in between. A cudaMemcpyAsync of pinned memory "
    "returns at once: synchronise its stream before the host touches the buffer again.";
static const char torch_caution[] =
    "With non_blocking=True the next fill would overwrite a copy in flight. If you use it, record "
    "a torch.cuda.Event after the copy, and synchronize() it before you write to the tensor again.";
static const char cupy_caution[] =
    "Call cupy.cuda.get_current_stream().synchronize() before you write to the array again.";
static const char numba_caution[] =
    "If the copy has stream=, synchronise that stream before the host touches the array again.";
static const char overwritten_caution[] = "Each download overwrites the last. Copy whatever must "
                                          "outlive the step, and keep no view of the buffer.";

const mt_advice mt_pinning_advice[] = {

    /* Buffers that the program keeps. */
    {"pin-kept-buffer", MT_CUDA,
     "Keep the buffer, and pin it: call cudaHostRegister before the first of these copies, and "
     "cudaHostUnregister after the last.",
     registered_caution, false},
    {"pin-kept-buffer", MT_THRUST,
     "Keep the host vector, and pin its data(): call cudaHostRegister before the first of these "
     "copies, and cudaHostUnregister after the last.",
     registered_caution, false},
    {"pin-kept-buffer", MT_TORCH,
     "Make the CPU tensor once, before the loop, with pin_memory=True, and write each step's data "
     "straight into it (out=). Leave the copy blocking.",
     torch_caution, false},
    {"pin-kept-buffer", MT_CUPY,
     "Make the host array once, before the loop, with cupyx.empty_pinned, and write each step's "
     "data straight into it.",
     cupy_caution, false},
    {"pin-kept-buffer", MT_NUMBA,
     "Keep the host array for the whole loop, and wrap the loop in `with cuda.pinned(array):`.",
     numba_caution, false},
    {"pin-each-buffer", MT_NATIVE,
     "Keep the buffers, and pin each: call cudaHostRegister before its first copy, and "
     "cudaHostUnregister after its last.",
     registered_caution, false},
    {"pin-each-buffer", MT_TORCH,
     "Before the loop, replace each of the CPU tensors with its .pin_memory(). Leave the copies "
     "blocking.",
     torch_caution, false},
    {"pin-each-buffer", MT_CUPY,
     "Before the loop, copy each host array into one from cupyx.empty_like_pinned, and use those "
     "instead.",
     cupy_caution, false},
    {"pin-each-buffer", MT_NUMBA,
     "Keep the host arrays for the whole loop, and wrap the loop in `with cuda.pinned(*arrays):`.",
     numba_caution, false},
    {"pin-weights", MT_TORCH,
     "Pin the weights once, while they are on the CPU and before any offloading is set up: `for p "
     "in model.parameters(): p.data = p.data.pin_memory()`.",
     "Pinned memory cannot be swapped out, and PyTorch rounds each block up to a power of two: "
     "leave room for twice the model.",
     false},

    /* Buffers that are made anew for each copy. */
    {"one-pinned-buffer", MT_NATIVE,
     "Allocate one buffer of the largest size with cudaMallocHost before the loop, and use it "
     "instead of allocating in the loop.",
     "Buffers that are alive at the same time each need their own. A cudaMemcpyAsync of pinned "
     "memory returns at once: synchronise its stream before the host touches the buffer again.",
     false},
    {"one-pinned-buffer", MT_TORCH,
     "Make one CPU tensor with pin_memory=True before the loop, and build each batch straight in "
     "it, as with torch.stack(samples, out=batch). Leave the copy blocking. Pinning each batch "
     "after it is built only adds a copy.",
     torch_caution, false},
    {"one-pinned-buffer", MT_CUPY,
     "Make one host array with cupyx.empty_pinned before the loop, and build each batch straight "
     "in it (out=).",
     cupy_caution, false},
    {"one-pinned-buffer", MT_NUMBA,
     "Make one host array with cuda.pinned_array before the loop, and build each batch straight in "
     "it (out=).",
     numba_caution, false},
    {"pin-in-loader", MT_TORCH,
     "Give the DataLoader pin_memory=True, so that its own thread pins each batch.",
     "That thread copies every batch once more. It gains only while it and the workers keep up "
     "with the loop, and the first epochs can be slower while it pins new blocks. With "
     "persistent_workers=True, `del` the loader when you are done, or PyTorch waits 5 s for each "
     "worker at exit.",
     false},
    {"pin-for-graph", MT_NATIVE,
     "Allocate the host buffer with cudaMallocHost before you build the graph.",
     "The launch then returns at once: synchronise its stream before the host touches the buffer.",
     false},
    {"pin-for-graph", MT_PYTHON,
     "Make the host buffer in pinned memory before you capture the graph.",
     "The launch then returns at once: synchronise its stream before the host touches the buffer.",
     false},

    /* Buffers whose life an imported profile does not show. */
    {"pin-if-repeated", MT_NATIVE,
     "If these copies are a loop, allocate their host buffer once, before it, with cudaMallocHost, "
     "and build the data straight in it.",
     "Memory that is copied only once is not worth pinning. A cudaMemcpyAsync of pinned memory "
     "returns at once: synchronise its stream before the host touches the buffer again.",
     false},
    {"pin-if-repeated", MT_TORCH,
     "If a DataLoader makes these tensors, give it pin_memory=True. If the loop does, make one CPU "
     "tensor with pin_memory=True before it, and write each step's data straight into it (out=). "
     "Leave the copy blocking. A tensor that is copied only once is not worth pinning.",
     torch_caution, false},
    {"pin-if-repeated", MT_CUPY,
     "If these copies are a loop, make their host array once, before it, with cupyx.empty_pinned, "
     "and write each step's data straight into it.",
     cupy_caution, false},

    /* Results. */
    {"download-to-pinned", MT_TORCH,
     "Make one torch.empty(..., pin_memory=True) before the loop, and copy_ into it instead of "
     "calling .cpu().",
     "Each download overwrites the last. Call .clone() on whatever must outlive the step; .numpy() "
     "and slices are only views.",
     false},
    {"download-to-pinned", MT_CUPY,
     "Make one array with cupyx.empty_pinned before the loop, and pass it to get(out=...).",
     overwritten_caution, false},
    {"download-to-pinned", MT_NUMBA,
     "Make one cuda.pinned_array before the loop, and pass it to copy_to_host.",
     overwritten_caution, false},
    {"copy-out", MT_TORCH,
     "Make one torch.empty(..., pin_memory=True) before the loop and copy_ into it. Keep "
     "buffer.numpy().copy() of each result: NumPy puts large arrays in huge pages.",
     "Without the .copy(), every kept result is a view of the last one.", false},

    /* Fresh pages. */
    {"reuse-buffer", MT_NATIVE, "Allocate the host buffer once, outside the loop, and reuse it.",
     "Each copy then overwrites the last. Buffers that are alive at the same time each need their "
     "own.",
     false},
    {"reuse-buffer", MT_CUPY, "Make one NumPy array before the loop, and pass it to get(out=...).",
     overwritten_caution, false},
    {"reuse-buffer", MT_NUMBA, "Make one NumPy array before the loop, and pass it to copy_to_host.",
     overwritten_caution, false},
    {"keep-heap", MT_NATIVE,
     "Have malloc keep freed memory: run with "
     "GLIBC_TUNABLES=glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184.",
     "The process then stays at its peak size. It has no effect on memory that does not come from "
     "glibc's malloc.",
     true},
    {"ask-for-huge-pages", MT_NATIVE,
     "Ask for huge pages: allocate the buffer with aligned_alloc at 2 MiB, and call "
     "madvise(buffer, bytes, MADV_HUGEPAGE) before its first use.",
     NULL, false},
    {"huge-heap", MT_NATIVE,
     "Have malloc use huge pages: run with GLIBC_TUNABLES=glibc.malloc.hugetlb=1.",
     "It needs glibc 2.35, and has no effect on memory that does not come from glibc's malloc.",
     true},
    {"huge-heap", MT_TORCH,
     "Have PyTorch use huge pages for large CPU tensors: run with THP_MEM_ALLOC_ENABLE=1.", NULL,
     true},
    {"keep-file", MT_NATIVE, "Map the file once, before the loop, and keep the mapping.",
     "This pays only if the loop maps the same file again and again.", false},
    {"keep-file", MT_PYTHON, "Read the file into memory before the loop, instead of mapping it.",
     "This pays only if the loop maps the file again and again, and the file must fit in memory.",
     false},

    /* A framework's own staging. */
    {"skip-staging", MT_TORCH,
     "Upload the contiguous tensor that the view was taken from, in its own dtype, and slice, "
     "permute or convert it on the GPU.",
     "That sends all of the tensor, so it does not pay for a small part of a large one.", false},
    {"skip-staging", MT_CUPY,
     "Build the data in an array from cupyx.empty_pinned, and upload it with ndarray.set.",
     cupy_caution, false},
    {"upload-once", MT_JAX,
     "Call jax.device_put on each array once, before the loop, and pass the device arrays to the "
     "step.",
     "This works only for data that is known beforehand and fits on the card.", false},
    {0},
};
