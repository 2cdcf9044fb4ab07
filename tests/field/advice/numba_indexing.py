# The host reads a device array element by element.
#
# expect rule: small-copies
# expect fix: pack-pieces whole
import numpy as np
from numba import cuda

COUNT = 1500

device = cuda.to_device(np.arange(COUNT, dtype=np.int32) * 7)


def case(run):
    total = 0
    with run.timed():
        values = device.copy_to_host() if run.form_is("whole") else device
        for i in run.steps(COUNT):
            total += i * int(values[i])  # site: cause
    return [total]
