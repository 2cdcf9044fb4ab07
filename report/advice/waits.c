/* Advice on memory calls that make the host wait for the GPU: for hidden-sync. */
#include "report/advice/advice.h"

static const char deciding_caution[] =
    "This works only if the loop does not decide anything by these values.";
static const char late_caution[] = "The loop sees each value one step late, so a stop comes one "
                                   "step later. Read the last value after the loop.";
static const char relied_caution[] = "If the host relied on this call to wait for other work, keep "
                                     "a synchronise before it uses that work's results.";

const mt_advice mt_wait_advice[] = {

    /* Downloads */
    {"read-later", MT_NATIVE,
     "Read the values after the loop: give each step a slot in one pinned array, copy into it with "
     "cudaMemcpyAsync, and synchronise once at the end.",
     "This works only if the loop does not decide anything by these values. Read no slot before "
     "that synchronise.",
     false},
    {"read-later", MT_TORCH,
     "Do not read the value in the loop: keep the tensor (values.append(loss.detach())), and call "
     ".item() after the loop.",
     "This works only if the loop does not decide anything by these values. Keep a .clone() of a "
     "tensor that is later changed in place.",
     false},
    {"read-later", MT_CUPY | MT_JAX,
     "Do not read the value in the loop: keep the device array, and convert it after the loop. "
     "float(), print() and `if` all wait.",
     "This works only if the loop does not decide anything by these values. Keep a copy of an "
     "array that is later changed in place.",
     false},
    {"read-later", MT_NUMBA,
     "Write each step's value to its own slot of a device array, and call copy_to_host after the "
     "loop.",
     deciding_caution, false},
    {"read-one-step-late", MT_NATIVE,
     "Read each value one step late: copy it with cudaMemcpyAsync into one of two pinned slots and "
     "record an event. After queueing the next step, wait for that event and read the slot.",
     late_caution, false},
    {"read-one-step-late", MT_TORCH,
     "Read each value one step late: copy_ it with non_blocking=True into one of two pinned "
     "tensors and record a torch.cuda.Event. After queueing the next step, synchronize() that "
     "event and read the tensor.",
     late_caution, false},
    {"test-less-often", MT_ANY,
     "If the value only decides when to stop or what to print, read it every 10th step.",
     "The loop may run up to 9 steps longer, which must do no harm.", false},
    {"fixed-shape", MT_PYTHON,
     "The result's size depends on the data, so the host has to ask the GPU for it. Use a form of "
     "fixed size instead, such as where(mask, x, 0) for x[mask].",
     "Sums stay the same; means and counts need the mask's own sum.", false},
    {"library-reads", MT_PYTHON,
     "The library reads single values from the GPU at this line. Give it those values on the CPU, "
     "downloaded once, or replace the function with one that reads them all at once.",
     "Check the library's results afterwards: it may decide what to do next by these values.",
     false},

    /* Uploads */
    {"queue-upload", MT_NATIVE,
     "Use cudaMemcpyAsync, in the stream of the kernels that need the data. The driver takes a "
     "pageable buffer this small along at once.",
     "If you ever pin the buffer, the host must wait before it refills it. If the host relied on "
     "this call to wait for other work, keep a synchronise before it uses that work's results.",
     false},
    {"queue-upload", MT_TORCH,
     "Pass non_blocking=True. The driver takes a pageable tensor this small along at once.",
     "If you ever pin the tensor, the host must wait before it refills it. If the host relied on "
     "this call to wait for other work, keep a synchronise before it uses that work's results.",
     false},
    {"make-on-host", MT_TORCH,
     "Make the tensor on the CPU and move it without waiting: torch.tensor(values).to(\"cuda\", "
     "non_blocking=True). For an index, pass such a tensor instead of a list.",
     relied_caution, false},
    {"queue-through-pinned", MT_NATIVE,
     "Copy the data into one of two pinned buffers in turn, upload it with cudaMemcpyAsync in the "
     "kernels' stream, and record an event.",
     "Wait for a buffer's event before you fill it again. If the host relied on this call to wait "
     "for other work, keep a synchronise before it uses that work's results.",
     false},
    {"queue-through-pinned", MT_TORCH,
     "Move it with tensor.pin_memory().to(\"cuda\", non_blocking=True). PyTorch keeps that pinned "
     "copy until the upload is done.",
     relied_caution, false},
    {"queue-pinned-upload", MT_NATIVE,
     "Use two pinned buffers in turn. Upload with cudaMemcpyAsync in the kernels' stream, and "
     "record an event.",
     "Wait for a buffer's event before you fill it again. If the host relied on this call to wait "
     "for other work, keep a synchronise before it uses that work's results.",
     false},
    {"queue-pinned-upload", MT_TORCH, "Pass non_blocking=True.",
     "If you write to the pinned tensor again, record a torch.cuda.Event after the copy and "
     "synchronize() it first. If the host relied on this call to wait for other work, keep a "
     "synchronise before it uses that work's results.",
     false},

    /* Calls that never leave the host */
    {"copy-on-cpu", MT_NATIVE, "Both buffers are on the host, so use memcpy.",
     "memcpy waits for nothing. If a copy or a kernel may still be using either buffer, "
     "synchronise its stream first.",
     false},
    {"set-on-cpu", MT_NATIVE, "The buffer is on the host, so use memset.",
     "memset waits for nothing. If a copy or a kernel may still be using the buffer, synchronise "
     "its stream first.",
     false},
    {0},
};
