# Every batch is a new NumPy array of another length.
#
# expect rule: pageable
# expect fix: one-pinned-buffer pinned
import cupyx
import numpy as np

from cupy_words import fold, synchronize, total, zeros

MOST = 512 << 10

samples = np.arange(MOST, dtype=np.int32)


def case(run):
    pinned, device, result = run.form_is("pinned"), zeros(MOST), zeros(MOST)
    with run.timed():
        buffer = cupyx.empty_pinned(MOST, np.int32) if pinned else None
        for step in run.steps(250):
            count = MOST - step % 7 * 64
            if pinned:
                synchronize()
            batch = np.add(samples[:count], step, out=buffer[:count] if pinned else None)
            device[:count].set(batch)  # site: cause
            fold(result, device)
            del batch
    return total(result)
