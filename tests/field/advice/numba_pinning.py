# Every batch is built in a new pinned array.
#
# expect rule: pin-churn
# expect fix: keep-pinned kept
import numpy as np
from numba import cuda

from numba_words import Ends

STEPS, COUNT = 50, 512 << 10

device = cuda.device_array(COUNT, np.int32)


def case(run):
    keeps, ends = run.form_is("kept"), Ends(STEPS)
    with run.timed():
        kept = cuda.pinned_array(COUNT, np.int32) if keeps else None
        for step in run.steps(STEPS):
            batch = kept if keeps else cuda.pinned_array(COUNT, np.int32)  # site: cause
            batch.fill(step)
            device.copy_to_device(batch)
            ends.keep(step, device)
    return ends.checksum()
