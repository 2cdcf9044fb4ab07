/* Advice on which copies a program makes, and in what order. */
#include "report/advice/advice.h"

static const char deciding_caution[] =
    "This works only if the loop does not decide anything by these values.";
static const char chain_caution[] =
    "Until a copy is done, its buffer must not be written, read or freed. If the host touches one "
    "before that synchronise, record an event after its copy and wait for the event first.";
static const char kernels_caution[] = "This works only if the host needs none of the data, and no "
                                      "kernel in between overwrites the device's copy.";

const mt_advice mt_copy_advice[] = {

    /* small-copies */
    {"copy-whole-range", MT_NATIVE, "Merge the copies: move the whole range in one call.",
     "The host must have filled the whole range before an upload, and may read none of it before "
     "the download.",
     false},
    {"pack-pieces", MT_CUDA, "Pack the pieces into one buffer, and copy that once.",
     "No piece may depend on an earlier one having arrived.", false},
    {"pack-pieces", MT_THRUST,
     "Do not touch a device_vector element by element: work on a host_vector, and assign the whole "
     "vector once.",
     NULL, false},
    {"pack-pieces", MT_TORCH,
     "Join the tensors with torch.stack or torch.cat, and move them once; call .tolist() once "
     "instead of .item() for each element.",
     NULL, false},
    {"pack-pieces", MT_CUPY | MT_JAX,
     "Join the arrays with stack or concatenate, and move them once.", NULL, false},
    {"pack-pieces", MT_NUMBA, "Copy the whole array once, instead of indexing a device array.",
     NULL, false},
    {"move-by-kernel", MT_NATIVE, "Move all the pieces with one kernel.",
     "The pieces must not overlap, since the kernel moves them in no order.", false},
    {"collect-values", MT_NATIVE,
     "Copy the value once, and again only after it has changed. To wait for the GPU, use an event "
     "instead of reading a flag again and again.",
     deciding_caution, false},
    {"collect-on-device", MT_NATIVE,
     "Collect the results in an array on the device, and read that once after the loop.",
     deciding_caution, false},
    {"collect-on-device", MT_TORCH,
     "Keep the values on the GPU in the loop (values.append(loss.detach())), and read them once "
     "after it with torch.stack(values).tolist().",
     deciding_caution, false},
    {"collect-on-device", MT_PYTHON,
     "Keep the values as device arrays in the loop, and read them once after it.", deciding_caution,
     false},
    {"pin-value", MT_CUDA,
     "If every step needs the value at once, read it into memory from cudaMallocHost, allocated "
     "before the loop.",
     "Keep the copy blocking.", false},
    {"pass-as-arguments", MT_CUDA, "Pass the values as kernel arguments.",
     "This works only for values that the kernels read and do not write.", false},
    {"upload-before", MT_ANY,
     "Upload the values of all steps once, before the loop, and give each step its part.",
     "This works only for values that are known beforehand.", false},

    /* duplicate and round-trip */
    {"restore-on-device", MT_ANY,
     "Upload the data once into a second device buffer, and restore it from there with a copy on "
     "the device.",
     "Upload it again whenever the host changes it.", false},
    {"copy-once", MT_ANY, "Copy the data once, and again only when it has changed.",
     "The bytes were the same in this run, and may not be with other input. If a kernel writes to "
     "the device's copy, the copy is needed.",
     false},
    {"keep-on-device", MT_ANY, "Leave the data on the device.", kernels_caution, false},
    {"copy-on-device", MT_ANY,
     "Keep the data on the device: copy it from device to device, or swap the pointers.",
     kernels_caution, false},

    /* blocking-chain */
    {"queue-copies", MT_NATIVE,
     "Queue the copies with cudaMemcpyAsync on one stream, and synchronise it after the last.",
     chain_caution, false},
    {"queue-copies", MT_TORCH,
     "Pass non_blocking=True to each copy, and call torch.cuda.synchronize() after the last.",
     chain_caution, false},
    {"queue-copies", MT_CUPY,
     "Pass blocking=False to each get(out=...), do not synchronise between the copies, and "
     "synchronize() the stream after the last.",
     chain_caution, false},
    {"queue-copies", MT_NUMBA, "Pass one stream= to each copy, and synchronise it after the last.",
     chain_caution, false},

    /* no-overlap */
    {"pipeline", MT_NATIVE,
     "Give alternate pieces a stream and buffers of their own, and use cudaMemcpyAsync, so that "
     "one piece moves while another is computed.",
     "The pieces must be independent. Synchronise a piece's stream before the host refills or "
     "reads its buffer.",
     false},
    {"pipeline", MT_TORCH,
     "Upload the next batch inside `with torch.cuda.stream(side):`, with non_blocking=True, while "
     "this one is computed.",
     "Before you use a batch, call torch.cuda.current_stream().wait_stream(side) and "
     "batch.record_stream(torch.cuda.current_stream()). Call side.synchronize() before the host "
     "refills a pinned tensor.",
     false},
    {"pipeline", MT_CUPY | MT_NUMBA,
     "Give alternate pieces a stream and arrays of their own, and queue each piece's copies and "
     "kernels on its stream.",
     "The pieces must be independent. Synchronise a piece's stream before the host refills or "
     "reads its array.",
     false},

    /* copy-queue */
    {"copy-by-kernel", MT_ANY,
     "Have a kernel move the small buffer instead: it can read and write pinned memory directly, "
     "and needs no copy engine.",
     "Launch it in the copy's stream, and leave the host buffer alone until it has run.", false},
    {"send-in-pieces", MT_ANY,
     "Send the large buffer in pieces of 2 MiB, and synchronise its stream after each, so that "
     "other copies get a turn.",
     "The large copy then takes about a fifth longer.", false},

    /* The others */
    {"contiguous-rows", MT_ANY,
     "Keep these rows next to each other, in an array of their own, and copy that in one piece.",
     NULL, false},
    {"copy-to-device", MT_ANY,
     "Copy the data to device memory once, and give the kernel that copy.",
     "Copy again whenever the CPU changes it, and copy results back.", false},
    {"peer-access", MT_ANY,
     "Call cudaDeviceEnablePeerAccess once on each of the two devices, where "
     "cudaDeviceCanAccessPeer allows it.",
     "Peer access makes later calls of cudaMalloc slower.", false},
    {"bind-to-node", MT_ANY, "Run on the GPU's node: numactl --cpunodebind=NODE --membind=NODE.",
     NULL, true},
    {"check-slot", MT_ANY,
     "Reseat the card, and check its riser and the slot's lane and speed settings in the firmware. "
     "Then run `memtrace calibrate` again.",
     NULL, true},
    {"load-eagerly", MT_NATIVE, "Run with CUDA_MODULE_LOADING=EAGER.",
     "This moves the loading to start-up, unused kernels included. It shortens this stretch, but "
     "not always the whole run.",
     true},
    {0},
};
