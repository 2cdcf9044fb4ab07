# Six NumPy arrays are changed and uploaded in every round.
#
# expect rule: pageable
# expect fix: pin-each-buffer pinned
import cupyx
import numpy as np

from cupy_words import fold, synchronize, total, zeros

COUNT = 1 << 20


def pinned_copy(table):
    copy = cupyx.empty_like_pinned(table)
    copy[:] = table
    return copy


def case(run):
    pinned, device, result = run.form_is("pinned"), zeros(COUNT), zeros(COUNT)
    tables = [np.full(COUNT, i, np.int32) for i in range(6)]
    with run.timed():
        if pinned:
            tables = [pinned_copy(table) for table in tables]
        for step in run.steps(40):
            if pinned:
                synchronize()
            for table in tables:
                table[-1] = step
                device.set(table)  # site: cause
                fold(result, device)
    return total(result)
