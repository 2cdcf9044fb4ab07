# A residual is read at every step, and the log takes that of every 10th.
#
# expect rule: hidden-sync
# expect fix: read-later later
# expect fix: test-less-often less_often
import numpy as np
from numba import cuda

STEPS = 50

# Numba's compiler still names a function that newer NumPy has dropped.
np.row_stack = np.vstack


@cuda.jit
def solve(residuals, slot, step):
    """A long chain of dependent operations stands in for a solver's work."""
    value = step
    for _ in range(50000):
        value = (value * value + (value >> 7) + 1) & 0x7FFFFFFF
    residuals[slot] = value


def case(run):
    later, less_often, values = run.form_is("later"), run.form_is("less_often"), {}
    residuals = cuda.device_array(STEPS if later else 1, np.int64)
    with run.timed():
        for step in run.steps(STEPS):
            run.host_work(400e-6)
            solve[1, 1](residuals, step if later else 0, step)
            if not later and (not less_often or step % 10 == 9):
                values[step] = residuals.copy_to_host()[0]  # site: cause
        if later:
            values = dict(enumerate(residuals.copy_to_host()))
    return [int(value) for step, value in values.items() if step % 10 == 9]
