# The memory pool has been turned off, so each step's scratch array comes from the driver.
#
# expect rule: alloc-churn
# expect fix: allocate-once pool_on
import cupy

from cupy_words import fold, stir, total, zeros

COUNT = 1 << 20


def case(run):
    result = zeros(COUNT)
    cupy.cuda.set_allocator(cupy.get_default_memory_pool().malloc if run.form_is("pool_on")
                            else None)
    with run.timed():
        for _ in run.steps(500):
            scratch = cupy.zeros(COUNT, cupy.int32)  # site: cause
            stir(scratch)
            fold(result, scratch)
            del scratch
    return total(result)
