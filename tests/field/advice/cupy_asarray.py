# asarray copies a NumPy array into a pinned buffer of CuPy's own before each upload.
#
# expect rule: host-staging
# expect fix: skip-staging pinned
import cupy
import cupyx
import numpy as np

from cupy_words import fold, synchronize, total, zeros

COUNT = 4 << 20


def case(run):
    pinned, device, result = run.form_is("pinned"), zeros(COUNT), zeros(COUNT)
    with run.timed():
        host = (cupyx.empty_pinned if pinned else np.empty)(COUNT, np.int32)
        host.fill(1)
        for step in run.steps(40):
            if pinned:
                synchronize()
            host[-1] = step
            if pinned:
                device.set(host)
            else:
                device = cupy.asarray(host)  # site: cause
            fold(result, device)
    return total(result)
