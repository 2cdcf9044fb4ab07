# Every batch is built in a new pinned array, and the pool of those is emptied at each step.
#
# expect rule: pin-churn
# expect fix: keep-pinned kept
import cupy
import cupyx

from cupy_words import fold, synchronize, total, zeros

COUNT = 1 << 20


def case(run):
    keeps, device, result = run.form_is("kept"), zeros(COUNT), zeros(COUNT)
    with run.timed():
        kept = cupyx.empty_pinned(COUNT, cupy.int32) if keeps else None
        for step in run.steps(40):
            batch = kept if keeps else cupyx.empty_pinned(COUNT, cupy.int32)  # site: cause
            batch.fill(step)
            device.set(batch)
            fold(result, device)
            synchronize()
            del batch
            cupy.get_default_pinned_memory_pool().free_all_blocks()
    return total(result)
