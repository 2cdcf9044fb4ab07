# Every step downloads into a new array. It is over 32 MiB, so malloc always maps fresh pages.
#
# expect rule: cold-pages
# expect fix: reuse-buffer reused
# expect fix: download-to-pinned pinned
import numpy as np
from numba import cuda

COUNT = 9 << 20

state = cuda.to_device(np.ones(COUNT, np.int32))
last_word = state[COUNT - 1:]


def case(run):
    buffer, ends = None, []
    with run.timed():
        if run.form_is("reused"):
            buffer = np.empty(COUNT, np.int32)
        if run.form_is("pinned"):
            buffer = cuda.pinned_array(COUNT, np.int32)
        for step in run.steps(9):
            last_word.copy_to_device(np.array([step], np.int32))
            ends.append(state.copy_to_host(buffer)[-4:].copy())  # site: cause
    return np.concatenate(ends).tolist()
