# to_device makes a new device array for every batch.
#
# expect rule: alloc-churn
# expect fix: allocate-once once
import numpy as np
from numba import cuda

from numba_words import Ends

STEPS = 250

host = cuda.pinned_array(512 << 10, np.int32)


def case(run):
    once, ends = run.form_is("once"), Ends(STEPS)
    with run.timed():
        device = cuda.device_array_like(host) if once else None
        for step in run.steps(STEPS):
            host[-1] = step
            if once:
                device.copy_to_device(host)
            else:
                device = cuda.to_device(host)  # site: cause
            ends.keep(step, device)
    return ends.checksum()
