# Six NumPy arrays are changed and uploaded in every round.
#
# expect rule: pageable
# expect fix: pin-each-buffer pinned
import contextlib

import numpy as np
from numba import cuda

from numba_words import Ends

STEPS, COUNT = 150, 1 << 20

# The gaps keep two arrays off one page, which could not be registered twice.
tables = list(np.ones((6, COUNT + 2048), np.int32)[:, :COUNT])
device = cuda.device_array(COUNT, np.int32)


def case(run):
    ends = Ends(STEPS)
    with run.timed(), cuda.pinned(*tables) if run.form_is("pinned") else contextlib.nullcontext():
        for step in run.steps(STEPS):
            table = tables[step % len(tables)]
            table[-1] = step
            device.copy_to_device(table)  # site: cause
            ends.keep(step, device)
    return ends.checksum()
