# Every step uploads 16 pinned arrays with blocking copies, and then writes to them again.
#
# expect rule: blocking-chain
# expect fix: queue-copies queued
import numpy as np
from numba import cuda

from numba_words import Ends

STEPS = 50

host = cuda.pinned_array((16, 512 << 10), np.int32)
pairs = [(cuda.device_array_like(field), field) for field in host]
own_stream = cuda.stream()


def case(run):
    queued, ends = run.form_is("queued"), Ends(STEPS)
    stream = own_stream if queued else 0
    with run.timed():
        for step in run.steps(STEPS):
            host[:, -1] = step
            for device, field in pairs:
                device.copy_to_device(field, stream=stream)  # site: cause
            if queued:
                stream.synchronize()
            ends.keep(step, device)
    return ends.checksum()
