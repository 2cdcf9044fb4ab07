# One NumPy array is changed and uploaded at every step.
#
# expect rule: pageable
# expect fix: pin-kept-buffer pinned
import contextlib

import numpy as np
from numba import cuda

from numba_words import Ends

STEPS = 150

host = np.ones(1 << 20, np.int32)
device = cuda.device_array_like(host)


def case(run):
    ends = Ends(STEPS)
    with run.timed(), cuda.pinned(host) if run.form_is("pinned") else contextlib.nullcontext():
        for step in run.steps(STEPS):
            host[-1] = step
            device.copy_to_device(host)  # site: cause
            ends.keep(step, device)
    return ends.checksum()
