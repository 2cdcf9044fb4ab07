# The memory pool is emptied at every step.
#
# expect rule: alloc-churn
# expect fix: keep-cache kept
import cupy

from cupy_words import fold, stir, total, zeros

COUNT = 1 << 20


def case(run):
    result = zeros(COUNT)
    with run.timed():
        for _ in run.steps(500):
            scratch = zeros(COUNT)
            stir(scratch)
            fold(result, scratch)
            del scratch
            if not run.form_is("kept"):
                cupy.get_default_memory_pool().free_all_blocks()  # site: cause
    return total(result)
