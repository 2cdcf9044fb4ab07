"""Numba: uploads and downloads."""
import numpy
from numba import cuda

batch = numpy.ones(1 << 20, dtype=numpy.float32)
for _ in range(3):
    on_gpu = cuda.to_device(batch)  # site: first
    assert on_gpu.copy_to_host()[0] == 1
