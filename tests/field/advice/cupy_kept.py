# One NumPy array is changed and uploaded at every step.
#
# expect rule: pageable
# expect fix: pin-kept-buffer pinned
import cupyx
import numpy as np

from cupy_words import fold, synchronize, total, zeros

COUNT = 1 << 20


def case(run):
    pinned, device, result = run.form_is("pinned"), zeros(COUNT), zeros(COUNT)
    with run.timed():
        host = (cupyx.empty_pinned if pinned else np.empty)(COUNT, np.int32)
        host.fill(1)
        for step in run.steps(180):
            if pinned:
                synchronize()
            host[-1] = step
            device.set(host)  # site: cause
            fold(result, device)
    return total(result)
