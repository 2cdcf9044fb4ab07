# Many small arrays are downloaded one by one.
#
# expect rule: small-copies
# expect fix: pack-pieces joined
import cupy
import numpy as np

pieces = list(cupy.asarray(np.arange(4000 * 4, dtype=np.int32).reshape(4000, 4)))


def case(run):
    with run.timed():
        if run.form_is("joined"):
            rows = cupy.concatenate(pieces).get().reshape(len(pieces), -1)
        else:
            rows = [piece.get() for piece in pieces]  # site: cause
    return [sum(i * int(row[-1]) for i, row in enumerate(rows))]
