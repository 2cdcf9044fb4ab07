# A table is mapped from its file, which is in shared memory, for each of many jobs.
#
# expect rule: cold-pages
# expect fix: keep-file read
import tempfile

import numpy as np

from cupy_words import fold, total, zeros

COUNT = 4 << 20

file = tempfile.NamedTemporaryFile(suffix=".npy", dir="/dev/shm")
np.save(file.name, np.arange(COUNT, dtype=np.int32))


def case(run):
    read, device, result = run.form_is("read"), zeros(COUNT), zeros(COUNT)
    with run.timed():
        table = np.load(file.name) if read else None
        for _ in run.steps(30):
            device.set(table if read else np.load(file.name, mmap_mode="r"))  # site: cause
            fold(result, device)
    return total(result)
