/* Advice on managed memory. */
#include "report/advice/advice.h"

static const char prefetch_caution[] =
    "Prefetch to the GPU after the CPU's last write, or the pages come back. Synchronise after the "
    "prefetch to the host, before the CPU reads.";

const mt_advice mt_managed_advice[] = {
    {"prefetch", MT_NATIVE,
     "Call cudaMemPrefetchAsync on the range before the kernel, in its stream, and to the host "
     "before the CPU reads it.",
     prefetch_caution, false},
    {"unmanaged-memory", MT_CUPY,
     "Use CuPy's default allocator instead of malloc_managed, and move the data with set() and "
     "get().",
     "The arrays must then fit on the card, and the CPU cannot touch them.", false},
    {"unmanaged-memory", MT_NUMBA,
     "Use cuda.to_device and copy_to_host instead of cuda.managed_array.",
     "The arrays must then fit on the card, and the CPU cannot touch them.", false},
    {"unmanaged-memory", MT_PYTHON,
     "Use ordinary device memory instead of managed memory, and copy the data.",
     "The arrays must then fit on the card, and the CPU cannot touch them.", false},
    {"prefetch-each-way", MT_NATIVE,
     "At every step, call cudaMemPrefetchAsync on the range: to the GPU before the kernels, and to "
     "the host after them, in their stream.",
     "Synchronise after the prefetch to the host, before the CPU touches the range.", false},
    {"keep-pages-on-gpu", MT_ANY,
     "Keep the pages on the GPU: do the CPU's step in a kernel, or copy the few values that it "
     "needs instead of touching them.",
     NULL, false},
    {"allocate-per-gpu", MT_ANY,
     "Give each GPU its own allocation, and exchange only what the other needs.", NULL, false},
    {"work-in-pieces", MT_ANY,
     "Work in pieces that fit on the card, and finish each before the next. Free what is no longer "
     "needed.",
     NULL, false},
    {"allocate-less", MT_ANY,
     "Allocate no more than the host can hold, and work through the data in pieces. Or give the "
     "job more memory.",
     NULL, false},
    {0},
};
