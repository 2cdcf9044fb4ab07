# Every batch is a new NumPy array of another length.
#
# expect rule: pageable
# expect fix: one-pinned-buffer pinned
import numpy as np
from numba import cuda

from numba_words import Ends

STEPS, MOST = 200, 512 << 10

samples = np.arange(MOST, dtype=np.int32)
device = cuda.device_array_like(samples)
parts = [device[:MOST - i * 64] for i in range(7)]


def case(run):
    pinned, ends = run.form_is("pinned"), Ends(STEPS)
    with run.timed():
        buffer = cuda.pinned_array(MOST, np.int32) if pinned else None
        for step in run.steps(STEPS):
            part = parts[step % len(parts)]
            batch = np.add(samples[:part.size], step, out=buffer[:part.size] if pinned else None)
            part.copy_to_device(batch)  # site: cause
            ends.keep(step, part)
            del batch
    return ends.checksum()
