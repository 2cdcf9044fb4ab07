"""What the Numba cases share. Most launch no kernel, since compiling one outlasts the case."""
import numpy as np
from numba import cuda


class Ends:
    """Keeps the last word of each upload, on the device. A copy reaches that word last, so it
    shows a host that refills its array too early."""

    def __init__(self, count):
        self.words = cuda.to_device(np.zeros(count, np.int32))

    def keep(self, slot, uploaded):
        source = uploaded[uploaded.size - 1:]
        self.words[slot:slot + 1].copy_to_device(source)

    def checksum(self):
        return self.words.copy_to_host().tolist()
