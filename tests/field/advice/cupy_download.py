# Every step downloads into a new array. It is over 32 MiB, so malloc always maps fresh pages.
#
# expect rule: cold-pages
# expect fix: reuse-buffer reused
# expect fix: download-to-pinned pinned
import cupyx
import numpy as np

from cupy_words import stir, zeros

COUNT = 9 << 20


def case(run):
    state, buffer, ends = zeros(COUNT), None, []
    with run.timed():
        if run.form_is("reused"):
            buffer = np.empty(COUNT, np.int32)
        if run.form_is("pinned"):
            buffer = cupyx.empty_pinned(COUNT, np.int32)
        for _ in run.steps(9):
            stir(state)
            ends.append(state.get(out=buffer)[-4:].copy())  # site: cause
    return np.concatenate(ends).tolist()
